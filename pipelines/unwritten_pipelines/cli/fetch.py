"""Downloading the public corpora, each at the commit that the documented figures come from."""

import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.downloads import download
from unwritten_pipelines.project_file import FILE_NAME

ARCHIVES = "https://codeload.github.com"

_GRIKO = "antonisa/griko-italian-parallel-corpus"


@dataclass(frozen=True)
class Snapshot:
    """`parts` are the top-level folders that are kept, with the README and the licence."""

    repository: str
    commit: str
    parts: tuple[str, ...]


_SNAPSHOTS = {
    "griko": {
        "griko": Snapshot(
            _GRIKO, "6afc7a82ac7d92751031c33ed935372be72f38e1", ("all", "train", "dev")
        ),
        "griko-2018": Snapshot(
            _GRIKO, "43de1ce40368e1e514bb3b741971b3e00e51f4ba", ("pseudo-phones", "ZRC")
        ),
    },
    "mboshi": {
        "mboshi": Snapshot(
            "besacier/mboshi-french-parallel-corpus",
            "254e5d161dae4906244c7aeb74ffa0591ddf2299",
            ("full_corpus_newsplit",),
        ),
    },
}


def fetch_corpus(corpus: str, folder: Path) -> Path:
    """Returns the project file. Nothing that is already in `folder` is replaced."""
    for name, snapshot in _SNAPSHOTS[corpus].items():
        if not (folder / name).exists():
            _unpack(snapshot, folder / name)
    text = f'[corpora.{corpus}]\nformat = "{corpus}"\npath = "{corpus}"\n'
    if corpus == "griko":
        text += 'paper_data = "griko-2018"\n'
    else:
        # With no annotated times, word discovery is scored only on request.
        text += 'words.systems = "best"\n'
    for path in (folder / FILE_NAME, folder / f"{corpus}.toml"):
        if not path.exists():
            path.write_text(text, encoding="utf-8")
        if f"[corpora.{corpus}]".encode() in path.read_bytes():
            return path
    raise InputError(f"{folder}: has other project files. Add this to one of them:\n\n{text}")


def _unpack(snapshot: Snapshot, target: Path) -> None:
    """GitHub does not keep its archives' bytes stable, so they have no checksum to pin.

    Instead an archive must name the pinned commit, and each file must pass its CRC.
    """
    url = f"{ARCHIVES}/{snapshot.repository}/zip/{snapshot.commit}"
    mend = f"Clone {snapshot.repository} at commit {snapshot.commit} into {target} yourself."
    archive = download(url, None, f"{snapshot.commit}.zip", mend)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            zipfile.ZipFile(archive) as file,
            tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch,
        ):
            if file.comment != snapshot.commit.encode():
                raise zipfile.BadZipFile("it is not of the pinned commit")
            tops = {name: name.partition("/")[2].partition("/")[0] for name in file.namelist()}
            if missing := {*snapshot.parts} - {*tops.values()}:
                raise zipfile.BadZipFile(f"it has no {min(missing)}")
            wanted = [
                n
                for n, top in tops.items()
                if top in snapshot.parts or top.startswith(("README", "LICEN"))
            ]
            file.extractall(scratch, wanted)
            next(Path(scratch).iterdir()).rename(target)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{url}: a bad download ({error}). Try again.") from error
    finally:
        archive.unlink()
