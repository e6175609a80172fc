"""The rows of a table, with their cells by role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unwritten_corpus.corpora.account import Account
from unwritten_corpus.errors import InputError
from unwritten_corpus.tables.delimited import Line
from unwritten_corpus.tables.grids import Grid

Places = Mapping[str, int]
"""The place of a table's column for each role that it has."""

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d*[.,]?\d+(?:e[-+]?\d{1,2})?)", re.IGNORECASE)
_SENTENCES = ("translation", "transcription")
_FREE_TEXT = (*_SENTENCES, "signer", "speaker", "gloss")


def parse_time(cell: str) -> float | None:
    """Seconds or clock time. None if it is neither."""
    if not (match := _TIME.fullmatch(cell)):
        return None
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds, 6)


@dataclass(frozen=True)
class Row:
    grid: Grid
    places: Places
    line: Line

    def __getitem__(self, role: str) -> str:
        """Empty where the table or the row has no such cell."""
        place, cells = self.places.get(role), self.line.cells
        return cells[place] if place is not None and place < len(cells) else ""

    def name(self, account: Account) -> str:
        return f"{account.name(self.grid.path)}, line {self.line.number}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.grid.path}, line {self.line.number}: {cause}")

    def seconds(self, role: str, cell: str | None = None) -> float | None:
        """None if the cell is empty."""
        if not (cell := self[role] if cell is None else cell):
            return None
        if (seconds := parse_time(cell)) is None:
            raise self.error(f'the {role} "{cell}" is not a time. Write 83.5, 1:23.5 or 0:01:23.5.')
        return seconds

    def require_whole_cells(self) -> None:
        """A separator inside a sentence must not shift the cells after it."""
        if self.line.fault:
            raise self.error(self.line.fault)
        cells, header = self.line.cells, self.grid.header
        if any(cells[len(header) :]) and not self.grid.is_workbook:
            raise self.error(
                f"{len(cells)} cells under a header of {len(header)}. "
                "Put quotation marks around a cell that holds the separator."
            )
        # A split, a time or a file that is really the rest of a sentence fails a check of its own.
        checked = [place for role, place in self.places.items() if role not in _FREE_TEXT]
        for role in _SENTENCES:
            place = self.places.get(role, -1)
            is_unnoticed = len(cells) > len(header) or all(other < place for other in checked)
            if place in self.line.runs_on and is_unnoticed:
                raise self.error(
                    f'"{cells[place + 1][:60]}" may be the rest of the {role}, or the next cell. '
                    f"Put quotation marks around the whole {role}."
                )


def rows_of(grid: Grid, places: Places) -> list[Row]:
    return [Row(grid, places, line) for line in grid.lines]


def place_of_column(grid: Grid, name: str) -> int:
    places = grid.places(name)
    if not places:
        header = ", ".join(filter(None, grid.header))[:300] or "nothing"
        raise InputError(f'{grid.path}: no column is named "{name}". The header has {header}.')
    if len(places) > 1:
        raise InputError(f'{grid.path}: two columns are named "{name}". Rename one.')
    return places[0]


def fixed_places(grid: Grid, names: Sequence[str]) -> Places:
    """For a table whose columns have set names."""
    return {name: place_of_column(grid, name) for name in names}


def account_for_grid(grid: Grid, places: Places, account: Account) -> None:
    """Names the columns and sheets that are not read."""
    path = grid.path
    account.note_encoding(path, grid.guessed_encoding)
    width = max([len(grid.header), *(len(line.cells) for line in grid.lines if grid.is_workbook)])
    unused = []
    for place in sorted({*range(width)} - {*places.values()}):
        name = grid.header[place] if place < len(grid.header) else ""
        if name or any(grid.column(place)):
            unused.append(f'"{name}"' if name else f"number {place + 1}")
    sheets = [f'"{sheet}"' for sheet in grid.other_sheets]
    for what, names in (("columns", unused), ("sheets", sheets)):
        if names:
            account.remark(path, f"has unused {what}: {', '.join(names)}")
