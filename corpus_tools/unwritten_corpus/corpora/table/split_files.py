"""Splits that are files of their own: whole tables, or lists of a table's rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from unwritten_corpus.corpora.account import Account
from unwritten_corpus.corpora.rows import Row
from unwritten_corpus.corpora.table.items import media_cell
from unwritten_corpus.errors import InputError
from unwritten_corpus.records import SPLITS
from unwritten_corpus.splits.names import split_named
from unwritten_corpus.storage.listing import EntryKind, entries, files_under, relative_name
from unwritten_corpus.tables.grids import TABLE_SUFFIXES
from unwritten_corpus.tables.workbooks import is_workbook, read_sheets
from unwritten_corpus.text import fold

ALL = "all"
"""Stands for a split's name where one file gives each row's split."""

_LIST_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".ids", ".lst", ".list")
_FOLDERS_LOOKED_IN = 30


def named_for_splits(folder: Path) -> dict[str, list[Path]]:
    """The tables and lists in a folder that are named for each split."""
    lists = _lists_in(folder)
    named = {split: [p for p in lists if split_named(p.stem) == split] for split in SPLITS}
    return {split: paths for split, paths in named.items() if paths}


def lists_near(folder: Path) -> dict[str, list[Path]]:
    """Those in a folder or one level down that may give its table's splits, the nearest last."""
    below = [entry.path for entry in entries(folder) if entry.kind is EntryKind.FOLDER]
    below.sort(key=lambda path: "split" not in path.name.lower())
    near: dict[str, list[Path]] = {}
    for parent in [*below[:_FOLDERS_LOOKED_IN], folder]:
        for path in _lists_in(parent):
            is_general = re.search("split|partition", path.stem.lower())
            if split := split_named(path.stem) or (ALL if is_general else ""):
                near.setdefault(split, []).append(path)
    return {split: near[split] for split in (*SPLITS, ALL) if split in near}


def _lists_in(folder: Path) -> list[Path]:
    files = files_under(folder, strict=False, depth=1)
    return [path for path in files if path.suffix.lower() in _LIST_SUFFIXES]


def split_files_line(files: Mapping[str, Path], folder: Path) -> str:
    """For a project file that lies in `folder`."""
    pairs = (f'{split} = "{relative_name(path, folder)}"' for split, path in files.items())
    return f"split_files = {{ {', '.join(pairs)} }}"


class SplitLists:
    """Files in which the first cell of each line that names a row, by id or by media, puts it."""

    def __init__(self, files: Mapping[str, Path], rows: Iterable[Row], account: Account) -> None:
        known = {key for row in rows for key in _keys(row)}
        self._splits: dict[str, set[str]] = {}
        for split, path in files.items():
            for k, (number, cells) in enumerate(_lines(path, account)):
                keys = (key for cell in cells for key in _spellings(cell) if key in known)
                key, own_split = next(keys, None), _split_on_line(cells) if split == ALL else split
                if key and own_split:
                    self._splits.setdefault(key, set()).add(own_split)
                elif k:  # The first may be a header.
                    account.set_aside(
                        f"{account.name(path)}, line {number}", "names no row, or no split"
                    )
        self._has_train = "train" in files or ALL in files

    def divides(self, rows: Sequence[Row]) -> bool:
        """Whether they treat some of these rows otherwise than the rest."""
        return len({frozenset(self._listed(row)) for row in rows}) > 1

    def _listed(self, row: Row) -> set[str]:
        return next((self._splits[key] for key in _keys(row) if key in self._splits), set())

    def split_of(self, row: Row) -> str:
        """Where no file lists the training rows, they are all the others."""
        splits = self._listed(row)
        if len(splits) > 1:
            # What is held out stays so.
            return max(splits, key=SPLITS.index)
        if not splits and self._has_train:
            raise InputError("is in none of the split_files. Add it to one.")
        return next(iter(splits), "train")


def _split_on_line(cells: Sequence[str]) -> str:
    """That of its shortest cell which names one, since an id may do so too."""
    return next(filter(None, map(split_named, sorted(cells, key=len))), "")


def _lines(path: Path, account: Account) -> list[tuple[int, list[str]]]:
    if is_workbook(path):
        return [row for rows in read_sheets(path).values() for row in rows]
    lines = enumerate(account.read_text(path).split("\n"), start=1)
    return [
        (number, [line, *re.split(r"[\t;|,]", line), *line.split()[:1], *line.split()[-1:]])
        for number, line in lines
        if line.strip("\t;|, ")
    ]


def _keys(row: Row) -> list[str]:
    media = _spellings(media_cell(row))
    return [key for key in (fold(row["id"]), *media, PurePosixPath(media[-1]).name) if key]


def _spellings(cell: str) -> list[str]:
    """With and without an extension."""
    name = fold(cell.strip().strip('"').replace("\\", "/"))
    return [name, re.sub(r"\.[a-z0-9]{2,4}$", "", name) if not name[-2:].isdigit() else name]
