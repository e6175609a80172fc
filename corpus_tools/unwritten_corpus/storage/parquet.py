"""Records as Parquet tables, a column for each field."""

import dataclasses
import typing
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Record = TypeVar("Record")

_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}

# Parquet holds UTF-8 alone. The other bytes of a file name travel as the last private characters.
_ESCAPE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_UNESCAPE = {private: byte for byte, private in _ESCAPE.items()}
_IS_ESCAPED = b"unwritten.escaped_names"


def write_records(path: Path, kind: type[Record], records: Iterable[Record]) -> None:
    """Write dataclass records. `kind` gives an empty table its columns."""
    schema = _schema(typing.cast(type, kind))
    rows = list(records)
    columns = {name: [getattr(row, name) for row in rows] for name in schema.names}
    try:
        table = pa.table(columns, schema=schema)
    except UnicodeEncodeError:
        columns = {
            name: [_translated(v, _ESCAPE) for v in cells] for name, cells in columns.items()
        }
        table = pa.table(columns, schema=schema.with_metadata({_IS_ESCAPED: b"1"}))
    pq.write_table(table, path)


def read_records(path: Path, kind: type[Record]) -> list[Record]:
    table = pq.ParquetFile(path).read()
    is_escaped = _IS_ESCAPED in (table.schema.metadata or {})
    columns = []
    for column in table.columns:
        cells = column.to_pylist()
        if is_escaped:
            cells = [_translated(cell, _UNESCAPE) for cell in cells]
        if pa.types.is_nested(column.type):
            cells = [tuple(cell) if isinstance(cell, list) else cell for cell in cells]
        columns.append(cells)
    names = table.column_names
    return [kind(**dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True)]


def vector_column(matrix: NDArray[np.float32]) -> pa.FixedSizeListArray:
    """The rows of a `(rows, dim)` matrix as a fixed-size column."""
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.reshape(-1)), matrix.shape[1])


def column_matrix(column: pa.ChunkedArray) -> NDArray[np.float32]:
    """The inverse of `vector_column`."""
    values: NDArray[np.float32] = column.combine_chunks().flatten().to_numpy()
    return values.reshape(-1, column.type.list_size)


def _translated(value: object, characters: dict[int, int]) -> object:
    return value.translate(characters) if isinstance(value, str) else value


@cache
def _schema(kind: type) -> pa.Schema:
    hints = typing.get_type_hints(kind)
    return pa.schema([(f.name, _arrow_type(hints[f.name])) for f in dataclasses.fields(kind)])


def _arrow_type(hint: Any) -> pa.DataType:
    if typing.get_origin(hint) is tuple:
        return pa.list_(_arrow_type(typing.get_args(hint)[0]))
    return _arrow_type(typing.get_args(hint)[0]) if isinstance(hint, UnionType) else _SCALARS[hint]
