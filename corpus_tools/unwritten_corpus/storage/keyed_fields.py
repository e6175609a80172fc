"""Which settings go into the key of a stored result."""

import dataclasses
from typing import Any

EARLIER = "earlier"
"""In a dataclass field's metadata: the value that does what was done before the field existed."""


def keyed_fields(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass that go into a key.

    One that is at its `EARLIER` value is left out, so what was stored without it is still found.
    """
    return {
        field.name: getattr(settings, field.name)
        for field in dataclasses.fields(settings)
        if field.compare
        and getattr(settings, field.name) != field.metadata.get(EARLIER, dataclasses.MISSING)
    }
