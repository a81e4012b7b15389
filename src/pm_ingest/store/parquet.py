"""Rows to Parquet.

Columns are built from buffers because `pyarrow.array` imports pandas. That takes 0.2 s, and so
slows the ingest of a trial of 94 leaves by more than a tenth.
"""

import itertools
import typing
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_ROWS_AT_ONCE = 50_000
_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    list[str]: pa.list_(pa.string()),
}


def schema_of(row_type: type, extra_columns: Mapping[str, type] | None = None) -> pa.Schema:
    """The Arrow schema of a row type of `records`."""
    fields = []
    for name, hint in typing.get_type_hints(row_type).items():
        nullable = type(None) in typing.get_args(hint)
        kind = typing.get_args(hint)[0] if nullable else hint
        fields.append(pa.field(name, _ARROW_TYPES[kind], nullable=nullable))
    fields += [pa.field(name, _ARROW_TYPES[kind]) for name, kind in (extra_columns or {}).items()]
    return pa.schema(fields)


def write_rows(path: Path, schema: pa.Schema, rows: Iterable[Sequence[Any]]) -> None:
    remaining = iter(rows)
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
            columns = map(_column, zip(*batch, strict=True), schema.types)
            writer.write_table(pa.Table.from_arrays(list(columns), schema=schema))


def _column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    validity = None
    if None in values:
        present = np.fromiter((value is not None for value in values), bool, len(values))
        validity = pa.py_buffer(np.packbits(present, bitorder="little"))
        blank = "" if kind == pa.string() else 0
        values = [blank if value is None else value for value in values]
    children = None
    if kind == pa.string():
        encoded = [text.encode() for text in values]
        buffers = [_offsets(encoded), pa.py_buffer(b"".join(encoded))]
    elif pa.types.is_list(kind):
        buffers = [_offsets(values)]
        children = [_column([item for items in values for item in items], kind.value_type)]
    else:
        buffers = [pa.py_buffer(np.array(values, np.int64 if kind == pa.int64() else np.float64))]
    return pa.Array.from_buffers(kind, len(values), [validity, *buffers], children=children)


def _offsets(items: Sequence[Sequence[Any]]) -> pa.Buffer:
    return pa.py_buffer(np.cumsum([0, *map(len, items)], dtype=np.int32))
