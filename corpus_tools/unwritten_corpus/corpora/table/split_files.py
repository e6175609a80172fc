"""Splits that are files of their own: whole tables, or lists of a table's rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from unwritten_corpus.corpora.account import Account
from unwritten_corpus.corpora.rows import Row
from unwritten_corpus.corpora.table.column_roles import SPLIT_NAMES
from unwritten_corpus.errors import InputError
from unwritten_corpus.records import SPLITS
from unwritten_corpus.storage.listing import EntryKind, entries, relative_name
from unwritten_corpus.tables.grids import TABLE_SUFFIXES
from unwritten_corpus.tables.workbooks import is_workbook, read_sheets
from unwritten_corpus.text import fold

_LIST_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".ids", ".lst", ".list")


def split_in_name(path: Path) -> str:
    """The split that a file is named for, as `how2sign_val.csv` is. Or empty."""
    words = re.findall(r"[a-z]+", path.stem.lower())
    splits = {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else ""


def named_for_splits(folder: Path) -> dict[str, list[Path]]:
    """The tables and lists in a folder that are named for each split."""
    found: dict[str, list[Path]] = {split: [] for split in SPLITS}
    for entry in entries(folder):
        is_list = entry.kind is EntryKind.FILE and entry.path.suffix.lower() in _LIST_SUFFIXES
        if is_list and (split := split_in_name(entry.path)):
            found[split].append(entry.path)
    return {split: paths for split, paths in found.items() if paths}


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
                if key := next(keys, None):
                    self._splits.setdefault(key, set()).add(split)
                elif k:  # The first may be a header.
                    account.set_aside(f"{account.name(path)}, line {number}", "names no row")
        self._has_train = "train" in files

    def is_part_of(self, rows: Sequence[Row]) -> bool:
        """Whether they list some of these rows, and not all."""
        return 0 < sum(any(key in self._splits for key in _keys(row)) for row in rows) < len(rows)

    def split_of(self, row: Row) -> str:
        """Where no file lists the training rows, they are all the others."""
        splits = next((self._splits[key] for key in _keys(row) if key in self._splits), set())
        if len(splits) > 1:
            # What is held out stays so.
            return max(splits, key=SPLITS.index)
        if not splits and self._has_train:
            raise InputError("is in none of the split_files. Add it to one.")
        return next(iter(splits), "train")


def _lines(path: Path, account: Account) -> list[tuple[int, list[str]]]:
    if is_workbook(path):
        return [row for rows in read_sheets(path).values() for row in rows]
    lines = enumerate(account.read_text(path).split("\n"), start=1)
    return [
        (number, [line, *re.split(r"[\t;|,]", line), *line.split()[:1]])
        for number, line in lines
        if line.strip("\t;|, ")
    ]


def _keys(row: Row) -> list[str]:
    media = _spellings(row["video"] or row["audio"])
    return [key for key in (fold(row["id"]), *media, PurePosixPath(media[-1]).name) if key]


def _spellings(cell: str) -> list[str]:
    """With and without an extension."""
    name = fold(cell.strip().strip('"').replace("\\", "/"))
    return [name, re.sub(r"\.[a-z0-9]{2,4}$", "", name) if not name[-2:].isdigit() else name]
