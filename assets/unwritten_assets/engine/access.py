"""Keeping what is made from a corpus from anyone who may not read that corpus."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.common.corpus import Corpus
from unwritten_assets.common.settings import CorpusSettings
from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import log
from unwritten_corpus.storage.files import is_picture

_READ, _ENTER = 0o4, 0o1


@dataclass(frozen=True)
class Audience:
    """Who may read, besides the user: everyone, one group, or nobody."""

    everyone: bool = False
    group: int | None = None

    def __and__(self, other: "Audience") -> "Audience":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return self if self == other else NOBODY

    @property
    def denied_bits(self) -> int:
        if self.everyone:
            return 0
        return stat.S_IRWXO | (stat.S_IRWXG if self.group is None else 0)


EVERYONE, NOBODY = Audience(everyone=True), Audience()


def audience_of(settings: CorpusSettings, output: Path) -> Audience:
    """Those who may read every file that a corpus uses, its features and weights among them."""
    if os.name != "posix":
        return EVERYONE
    corpus = [path for path in (settings.source.root, settings.media) if path]
    others = {*settings.source.others} - {settings.path, *corpus}
    files = [file for path in others for file in (path, *path.rglob("*"))]
    # A corpus that cannot be listed is reported by its first asset.
    with suppress(InputError, OSError):
        files += Corpus(settings.format, settings.source).files()
    audience, folders = EVERYONE, {folder for path in corpus for folder in (path, *path.parents)}
    for file in files:
        audience &= _readers_of_item(file)
    for parent in {file.parent for file in files} | _link_targets(files):
        real = parent.resolve()
        folders.update((real, *real.parents))
    # A folder that holds the output as well already guards it.
    for folder in folders - ({output, *output.parents} - {*corpus}):
        is_inside = any(folder.is_relative_to(top) for top in corpus)
        audience &= _readers(folder, _READ | _ENTER if is_inside else _ENTER)
    return audience


def restrict(top: Path, audience: Audience) -> None:
    """Take from a folder, and from all in it, the rights of those outside the audience.

    It never gives rights, and follows no link below `top`.
    """
    if audience.everyone or not top.exists():
        return
    if not _restrict_one(os.path.realpath(top), audience):
        log.warning("%s: its permissions cannot be set, so it is more open than its corpus.", top)
    for parent, folders, files in os.walk(top):
        for name in (*folders, *files):
            _restrict_one(f"{parent}/{name}", audience)


@contextmanager
def creating_for(audience: Audience) -> Iterator[None]:
    """New files are restricted from their first moment, so a kill leaves none open."""
    before = os.umask(current_umask() | audience.denied_bits)
    try:
        yield
    finally:
        os.umask(before)


def current_umask() -> int:
    """It can be read only by setting it."""
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def _restrict_one(path: str, audience: Audience) -> bool:
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return True
        mode = stat.S_IMODE(status.st_mode) & ~audience.denied_bits
        if audience.group is not None and status.st_gid != audience.group:
            # Another group may have it only if everyone had it until now.
            mode &= ~stat.S_IRWXG
            if status.st_mode & stat.S_IROTH:
                with suppress(OSError):
                    os.chown(path, -1, audience.group)
                    mode |= (status.st_mode & stat.S_IRWXO) << 3
        if audience.group is not None and stat.S_ISDIR(status.st_mode) and mode & stat.S_IRWXG:
            mode |= stat.S_ISGID  # So that new files get the group too.
        if mode == stat.S_IMODE(status.st_mode):
            return True
        Path(path).chmod(mode)
        return not os.lstat(path).st_mode & audience.denied_bits
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def _readers_of_item(path: Path) -> Audience:
    """A file, or a folder of frames."""
    audience = _readers(path, _READ)
    with suppress(OSError), os.scandir(path) as entries:
        audience &= _readers(path, _ENTER)
        for entry in entries:
            if is_picture(entry.name):
                audience &= _readers(Path(entry), _READ)
    return audience


def _readers(path: Path, rights: int) -> Audience:
    try:
        status = path.stat()
    except OSError as error:
        return NOBODY if isinstance(error, PermissionError) else EVERYONE
    if (status.st_mode >> 3) & rights != rights:
        return NOBODY
    if status.st_mode & rights == rights:
        return EVERYONE
    is_member = os.geteuid() == 0 or status.st_gid in (os.getegid(), *os.getgroups())
    return Audience(group=status.st_gid) if is_member and not _has_acl(path) else NOBODY


def _has_acl(path: Path) -> bool:
    """With an access control list, the group's bits are those of whoever it names."""
    with suppress(OSError, AttributeError):
        return "system.posix_acl_access" in os.listxattr(path)
    return False


def _link_targets(files: Iterable[Path]) -> set[Path]:
    """The folders that links among the files lead into."""
    return {Path(os.path.realpath(f)).parent for f in files if os.path.islink(f)}  # noqa: PTH114
