"""The output folder. It alone says what is up to date, whatever Dagster's history holds.

A result is written beside its folder and swapped in whole, so a failure leaves the last good one.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unwritten_assets.provenance import FORMAT, PICTURE, Listing, Provenance, list_files, software
from unwritten_assets.settings import CorpusSettings
from unwritten_assets.stage import Outcome, Stage, Step, plain
from unwritten_corpus.digests import digest_of, fingerprint
from unwritten_corpus.errors import InputError
from unwritten_corpus.files import exchange
from unwritten_corpus.progress import log

_MARKER = ".unwritten"
_FULL_BYTES = 1 << 16
KEPT = "_kept"


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def folder(self, key: str) -> Path:
        return self.root / key

    def cache(self, corpus: str) -> Path:
        return self.root / ".cache" / corpus

    def lock(self, name: str) -> FileLock:
        """The system frees it when its process dies."""
        return FileLock(self.root / ".locks" / f"{name.replace('/', '.')}.lock", thread_local=False)

    def provenance(self, key: str) -> Provenance | None:
        made = Provenance.read(self.folder(key))
        return made and made.seen_from(self.root)

    def why_stale(
        self, stage: Stage, watched: str, provenance: Callable[[str], Provenance | None]
    ) -> str | None:
        """Why the stored result is not what the stage would make from its inputs as they are."""
        made = provenance(stage.key)
        if made is None:
            return "it has not been made"
        if made.code_version != stage.code_version:
            names = ", ".join(_differences(plain(stage.settings), made.settings))
            return f"its settings changed ({names})" if names else "its recipe changed"
        if made.watched != watched:
            return "the files that it reads changed"
        if stage.recipe.absolute_paths and made.output != str(self.root):
            return "the output folder has moved"
        for key in stage.input_keys.values():
            if (source := provenance(key)) is None or source.data_version != made.inputs.get(key):
                return f"{key} changed"
        if name := made.damaged_file(self.folder(stage.key)):
            return f"its file {name} is missing or altered"
        return None

    def update(self, stage: Stage) -> tuple[Provenance, bool]:
        """Bring one stage up to date with its inputs. Also says whether that took computing."""
        self._claim(stage.corpus)
        lock = self.lock(stage.key)
        acquire(lock, f"which is making {stage.key}")
        try:
            self._recover(stage)
            while True:
                inputs = self._inputs(stage)
                watched, made = scan(stage), self.provenance(stage.key)
                known = {stage.key: made, **inputs}
                if made and not self.why_stale(stage, watched, known.get):
                    return made, False
                # An unplugged disk leaves its mount point behind, as an empty folder.
                if made and stage.place and made.watched != watched == fingerprint([]):
                    raise InputError(
                        f"{stage.place}: all its files have gone. If its disk is unplugged, plug "
                        "it in. Earlier results are kept."
                    )
                if made := self._make(stage, inputs, watched, made):
                    return made, True
        finally:
            lock.release()

    def _inputs(self, stage: Stage) -> dict[str, Provenance]:
        inputs = {}
        for key in stage.input_keys.values():
            with self.lock(f"{key}.swap"):
                made = self.provenance(key)
            if made is None or made.damaged_file(self.folder(key)):
                raise InputError(f"{key} is missing or altered. Materialize it before {stage.key}.")
            if made.blocked_by:
                raise InputError(f"{key} fails its blocking check {made.blocked_by[0]}.")
            inputs[key] = made
        return inputs

    def _make(
        self, stage: Stage, inputs: dict[str, Provenance], watched: str, before: Provenance | None
    ) -> Provenance | None:
        """None if another run replaced an input meanwhile, so that this result may be a mixture."""
        versions = {key: made.data_version for key, made in inputs.items()}

        def undisturbed() -> bool:
            return all(self.provenance(key) == made for key, made in inputs.items())

        folder, draft = self.folder(stage.key), self._beside(stage, "new")
        draft.mkdir()
        try:
            try:
                outcome = stage.recipe.compute(self._step(stage, draft, versions), **stage.settings)
            except Exception as error:
                # Some libraries report a full disk as "System error", or as a failed assertion.
                if (
                    not isinstance(error, InputError)
                    and shutil.disk_usage(draft).free < _FULL_BYTES
                ):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder)) from error
                if undisturbed():
                    raise
            if not undisturbed():
                return None
            if outcome.picture:
                outcome.picture.savefig(draft / PICTURE, dpi=80)
            files = list_files(draft, folder, before.files if before else {})
            made = _describe(stage, outcome, files, versions, watched, self.root)
            made.write(draft)
            with self.lock(f"{stage.key}.swap"):
                if not folder.exists():
                    draft.rename(folder)
                elif not exchange(draft, folder):
                    folder.rename(self._beside(stage, "old"))
                    draft.rename(folder)
            return made
        finally:
            self._recover(stage)

    def _step(self, stage: Stage, draft: Path, versions: dict[str, str]) -> Step:
        return Step(
            stage.name,
            draft,
            self.folder(stage.key),
            inputs={need: self.folder(key) for need, key in stage.input_keys.items()},
            versions={need: versions[key] for need, key in stage.input_keys.items()},
            cache=self.cache(stage.corpus),
            kept=self.root / stage.corpus / KEPT,
        )

    def _recover(self, stage: Stage) -> None:
        """Clear what an interrupted stage left, and put back a result caught in mid-swap."""
        folder, old = self.folder(stage.key), self._beside(stage, "old")
        if old.exists() and not folder.exists():
            old.rename(folder)
        for leftover in (old, self._beside(stage, "new")):
            if leftover.exists():
                shutil.rmtree(leftover)

    def _beside(self, stage: Stage, role: str) -> Path:
        return self.root / stage.corpus / f".{stage.name}.{role}"

    def _claim(self, corpus: str) -> None:
        """Results replace whole folders, so never use a folder that someone else has filled."""
        folder = self.root / corpus
        folder.mkdir(parents=True, exist_ok=True)
        names = [path.name for path in folder.iterdir()]
        if _MARKER not in names:
            # A copy made with a wildcard loses the marker, and keeps the provenance.
            foreign = [n for n in names if n[0] not in "._" and not Provenance.read(folder / n)]
            if foreign:
                raise InputError(
                    f"{folder}: holds {foreign[0]}, which Unwritten did not write. "
                    "Set output in the project file to a folder of its own."
                )
            (folder / _MARKER).touch()

    def corpora(self) -> list[str]:
        """The corpora that have results here, whether or not the project still names them."""
        return sorted(marker.parent.name for marker in self.root.glob(f"*/{_MARKER}"))


def open_store(output: Path, project_file: Path, corpora: Mapping[str, CorpusSettings]) -> Store:
    """The output folder as one project uses it. Writes nothing."""
    return Store(output)


def acquire(lock: FileLock, holder: str) -> None:
    """Take a lock, and say so if that means waiting."""
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run, %s.", holder)
        lock.acquire()


def scan(stage: Stage) -> str:
    """The fingerprint of the files that a stage watches. Reads no media."""
    return fingerprint(stage.watches(), stage.place or Path()) if stage.watches else ""


def _differences(now: dict[str, Any], then: dict[str, Any]) -> Iterator[str]:
    """The dotted names of the settings that differ."""
    for name in sorted({*now, *then}):
        ours, theirs = now.get(name), then.get(name)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            yield from (f"{name}.{inner}" for inner in _differences(ours, theirs))
        elif ours != theirs:
            yield name


def _describe(
    stage: Stage,
    outcome: Outcome,
    files: Listing,
    inputs: dict[str, str],
    watched: str,
    output: Path,
) -> Provenance:
    blocking = {check.name: check.blocking for check in stage.recipe.checks}
    blocked_by = sorted({p.check for p in outcome.problems if blocking[p.check]})
    content = {name: digest for name, (_, _, digest) in files.items() if name != PICTURE}
    return Provenance(
        format=FORMAT,
        asset=stage.key,
        made_at=datetime.now(UTC).isoformat(timespec="seconds"),
        code_version=stage.code_version,
        data_version=digest_of(content, blocked_by),
        settings=plain(stage.settings),
        inputs=inputs,
        watched=watched,
        software=software(),
        facts=dict(outcome.facts),
        summary=[list(row) for row in outcome.summary],
        problems=[asdict(problem) for problem in outcome.problems],
        blocked_by=blocked_by,
        files=files,
        output=str(output),
    )
