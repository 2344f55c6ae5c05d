"""Parquet."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from earlyvote.files.streams import flat_value, json_text, valid_text
from earlyvote.voting.errors import InputError

_READ_ROWS = 1_000
_GROUP_CELLS = 250_000
_GROUP_CHARS = 16_000_000


def read_parquet(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    number = 0
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
            if len(set(names)) < len(names):
                raise InputError("two columns have the same name. Rename one.")
            for batch in table.iter_batches(_batch_rows(table.metadata), use_threads=False):
                for values in zip(*(_values(batch.column(name)) for name in names), strict=True):
                    number += 1
                    yield f"row {number}", dict(zip(names, values, strict=True))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"this is not a readable Parquet file ({error}). Export it again.") from None


def write_parquet(file: IO[bytes], columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """A column's type is known only after its last row, so the rows wait in a scratch file."""
    kinds: list[set[type]] = [set() for _ in columns]
    with tempfile.TemporaryFile() as scratch:
        groups = 0
        for group in _groups(columns, records):
            for seen, values in zip(kinds, group, strict=True):
                seen |= _kinds(values)
            pickle.dump(group, scratch)
            groups += 1
        scratch.seek(0)
        types = [_arrow_type(seen) for seen in kinds]
        schema = pa.schema(zip(map(valid_text, columns), types, strict=True))
        with pq.ParquetWriter(file, schema) as writer:
            for _ in range(groups):
                writer.write_batch(
                    pa.record_batch(list(map(_array, pickle.load(scratch), types)), schema=schema)
                )


def _batch_rows(metadata: Any) -> int:
    """Fewer rows at a time where they are long."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    return min(_READ_ROWS, 1 + _GROUP_CHARS // max(row_bytes, 1))


def _values(column: Any) -> list[Any]:
    # Python's own times stop at microseconds.
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())


def _groups(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Iterator[list[tuple[Any, ...]]]:
    rows: list[list[Any]] = []
    chars = 0
    for record in records:
        row = [flat_value(record.get(name)) for name in columns]
        rows.append(row)
        chars += sum([len(value) for value in row if type(value) is str])
        if chars >= _GROUP_CHARS or len(rows) * len(columns) >= _GROUP_CELLS:
            yield list(zip(*rows, strict=True))
            rows, chars = [], 0
    if rows:
        yield list(zip(*rows, strict=True))


class _LongInt(int):
    """Marks integers that fit in 64 bits, but that a float would round."""


def _kinds(values: Sequence[Any]) -> set[type]:
    kinds = set(map(type, values)) - {type(None)}
    if int in kinds:
        largest = max(abs(value) for value in values if type(value) is int)
        if largest > 2**53:
            kinds.add(_LongInt if largest < 2**63 else str)
    return kinds


def _arrow_type(kinds: set[type]) -> Any:
    if kinds == {bool}:
        return pa.bool_()
    if kinds and kinds <= {int, _LongInt}:
        return pa.int64()
    return pa.float64() if kinds and kinds <= {int, float} else pa.string()


def _array(values: Sequence[Any], arrow_type: Any) -> Any:
    if arrow_type == pa.string():
        values = [
            None if value is None else valid_text(value) if isinstance(value, str) else json_text(value)
            for value in values
        ]
    return pa.array(values, arrow_type)
