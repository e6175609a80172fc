"""Checked downloads into the user's cache folder."""

from pathlib import Path

import pooch
import requests

from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import log


def download(url: str, sha256: str | None, name: str, mend: str) -> Path:
    """The cached file, fetched if need be. A broken or wrong download is never kept.

    `mend` tells the user how to do without the network.
    """
    folder = Path(pooch.os_cache("unwritten"))
    if not (folder / name).exists():
        log.info("Downloading %s", url)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, sha256 and f"sha256:{sha256}", name, folder))
    except requests.RequestException as error:
        raise InputError(f"Could not download {url} ({type(error).__name__}). {mend}") from error
    except ValueError as error:
        raise InputError(
            f"{url} did not give the expected file (sha256 {sha256}). {mend}"
        ) from error
