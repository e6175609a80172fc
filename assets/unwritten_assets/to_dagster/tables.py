"""Tables for the UI as records, not Markdown, so that users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence

import dagster as dg

_LISTED_VALUES = 3


def record_table(
    names: Sequence[str], rows: Iterable[Mapping[str, object]], cell_chars: int = 1000
) -> dg.TableMetadataValue:
    records = [
        dg.TableRecord({name: shortened(_cell(row[name]), cell_chars) for name in names})
        for row in rows
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(n) for n in names]))


def shortened(text: str, most_chars: int) -> str:
    return text if len(text) <= most_chars else f"{text[: most_chars - 1]}…"


def _cell(value: object) -> str:
    if isinstance(value, list):
        more = ", …" if len(value) > _LISTED_VALUES else ""
        return f"[{', '.join(map(_cell, value[:_LISTED_VALUES]))}{more}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else str(value)
