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


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
