"""transformers, which is an extra, and slow to import."""

import os
from typing import Any

from unwritten_corpus.errors import InputError


def import_transformers() -> Any:
    """Quiet, and with the hub's telemetry off."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        import transformers
    except ImportError as error:
        raise InputError(
            'This model needs an extra: pip install ".[hub]" in the checkout.'
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
