"""The cells of an Excel workbook as the text that the spreadsheet shows."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.digests import signature
from unwritten_corpus.text import MAX_TEXT_BYTES, read_bytes

WORKBOOK_SUFFIXES = ".xlsx", ".xlsm"

Sheet = list[tuple[int, list[str]]]
"""The number and the cells of each row that has any."""


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def read_sheets(path: Path) -> dict[str, Sheet]:
    """The visible sheets by name. A workbook is parsed again only once it has changed."""
    return _read(path, signature(path))


@lru_cache(maxsize=4)
def _read(path: Path, _signature: str) -> dict[str, Sheet]:
    import openpyxl

    content = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_TEXT_BYTES:
                limit = MAX_TEXT_BYTES // 10**6
                raise InputError(f"{path}: unpacks to over the limit of {limit} MB. Split it.")
        # openpyxl warns of styles and extensions that it drops, which reading does not need.
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
                for computed in (True, False)
            )
            visible = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: [*_rows(sheet, formulas[sheet.title])] for sheet in visible}
    except (zipfile.BadZipFile, LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: not readable as a workbook. Save it again as .xlsx, with no password."
        ) from error


def _rows(values: Any, formulas: Any) -> Iterator[tuple[int, list[str]]]:
    """Text such as =1+1 that no spreadsheet has computed stays as it was written."""
    values.reset_dimensions()
    formulas.reset_dimensions()
    for number, rows in enumerate(zip(values.rows, formulas.rows, strict=True), start=1):
        cells = [
            _shown(typed if cell.value is None and cell.data_type == "n" else cell)
            for cell, typed in zip(*rows, strict=True)
        ]
        if any(cells):
            yield number, cells


def _shown(cell: Any) -> str:
    value, layout = cell.value, cell.number_format or ""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        # Excel takes a typed 1:23 for hours and minutes, and shows it so. It reads as in a CSV.
        return f"{clock}:{seconds:06.3f}" if seconds or "s" in layout.lower() else clock
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        return str(int(value)).zfill(len(layout) if re.fullmatch("0+", layout) else 0)
    return "" if value is None else str(value).strip()
