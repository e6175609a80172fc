"""The cells of delimited text, and what its quotation marks mean."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from _csv import Reader

_Rule = Callable[[str], bool]
"""Whether a program would put a cell in quotation marks."""

SEPARATORS = "\t;|,"
"""Those that are rarer in sentences come first."""

_LINES_IN_A_ROW = 200


class Line(NamedTuple):
    """`runs_on` has the cells whose separator may be punctuation: see `_running_on`.

    `fault` is why its cells cannot be trusted, if they cannot.
    """

    number: int
    cells: Sequence[str]
    runs_on: Sequence[int] = ()
    fault: str = ""


def first_lines(text: str, separator: str, count: int) -> list[Line]:
    """Each line on its own, so that no quotation mark in a title can hide the header."""
    lines = ((n, line) for n, line in enumerate(io.StringIO(text), start=1) if line.strip())
    return [
        Line(number, next(_reader([line[: csv.field_size_limit()]], separator, strict=False)))
        for number, line in itertools.islice(lines, count)
    ]


def lines_below(text: str, separator: str, header: Line) -> list[Line]:
    """The rows under a header, each with the line that it starts on."""
    typed = text.split("\n")[header.number - 1 :]
    is_literal = separator in "\t|" and not _is_quoted_throughout(typed, separator)
    if is_literal:
        rows = enumerate(typed[1:], start=header.number + 1)
        return [Line(n, [cell.strip() for cell in row.split(separator)]) for n, row in rows]
    return [*_quoted_lines(typed[1:], separator, header)]


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _quoted_lines(typed: list[str], separator: str, header: Line) -> Iterator[Line]:
    """An open quotation mark must not eat the rows after it."""
    first = 0
    while first < len(typed):
        number = header.number + 1 + first
        last = min(first + _LINES_IN_A_ROW, len(typed))
        reader = _reader((f"{typed[k]}\n" for k in range(first, last)), separator)
        try:
            cells = next(reader)
            if _are_rows(typed[first : first + reader.line_num], separator, len(header.cells)):
                raise csv.Error("a quotation mark joins it to the rows below")
        except csv.Error as error:
            fault = (
                f"{error}. A cell that starts with a quotation mark must end with one, and those "
                "inside it must be doubled."
            )
            yield Line(number, typed[first].split(separator), fault=fault)
            first += 1
        else:
            runs_on = _running_on(typed[first], cells, separator)
            yield Line(number, [cell.strip() for cell in cells], runs_on)
            first += reader.line_num


def _are_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether the lines that one row spans look like rows of their own.

    In a sentence, a comma has a space after it.
    """
    filled = [line for line in lines if line.strip()]
    if separator in ",;":
        filled = [line.replace(f"{separator} ", "") for line in filled]
    return len(filled) > 1 and width > 1 and all(s.count(separator) >= width - 1 for s in filled)


def _is_quoted_throughout(typed: list[str], separator: str) -> bool:
    """Whether a program has quoted this file: all its text, or just the cells that need it.

    Otherwise its quotation marks are part of its sentences, as in most tab-separated files.
    """
    if not any('"' in line for line in typed):
        return False
    if typed[0].startswith('"'):
        return True
    reader, done = _reader([f"{line}\n" for line in typed], separator), 0
    rows: list[tuple[str, list[str]]] = []
    try:
        for cells in reader:
            spanned, done = typed[done : reader.line_num], reader.line_num
            if _are_rows(spanned, separator, typed[0].count(separator) + 1):
                return False
            rows.append(("\n".join(spanned), cells))
    except csv.Error:
        return False
    # Excel also quotes a cell that has a comma, and some programs quote all rows but the header.
    rules = [_needs(f'"\n{separator}'), _needs(f'"\n{separator},'), _is_text, lambda cell: True]
    return any(all(_is_written(*row, separator, rule) for row in rows[1:]) for rule in rules)


def _is_written(typed: str, cells: list[str], separator: str, is_quoted: _Rule) -> bool:
    written = ('"{}"'.format(c.replace('"', '""')) if is_quoted(c) else c for c in cells)
    return separator.join(written).replace(" ", "") == typed.replace(" ", "")


def _needs(characters: str) -> _Rule:
    return lambda cell: any(character in cell for character in characters)


def _is_text(cell: str) -> bool:
    return not cell.replace(".", "", 1).isdecimal()


def _running_on(typed: str, cells: list[str], separator: str) -> list[int]:
    """In `7,a.mp4,so, later` the last comma alone has a space after it, as in a sentence."""
    if separator not in ",;" or f"{separator} " not in typed:
        return []
    pairs = [(k, a, b) for k, (a, b) in enumerate(itertools.pairwise(cells)) if a and b]
    # A cell with a space at both ends is only padded.
    spaced = [k for k, a, b in pairs if f"{a}{separator} {b}" in typed and b == b.rstrip()]
    return spaced if any(f"{a}{separator}{b}" in typed for _, a, b in pairs) else []
