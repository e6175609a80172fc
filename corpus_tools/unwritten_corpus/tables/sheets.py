"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path


def write_sheet(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """The byte-order mark tells Excel that it is UTF-8.

    Text is always quoted, so that no spreadsheet starts a new cell at a semicolon inside it.
    """
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_inert, row) for row in rows)


def read_sheet(path: Path) -> list[list[str | float | None]]:
    """What `write_sheet` was given. A word stays text, be it `nan` or `007`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
        return [[_as_given(cell) for cell in row] for row in rows]


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell


def _as_given(cell: str | float) -> str | float | None:
    if isinstance(cell, str) and cell.startswith("'") and _is_formula(cell[1:]):
        return cell[1:]
    return None if cell == "" else cell


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))
