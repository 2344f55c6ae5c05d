"""Tables as chunks of bytes, for files and downloads alike."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from earlyvote.files.delimited import defuse
from earlyvote.models.cells import as_data
from earlyvote.voting.errors import InputError

CHUNK_SIZE = 1 << 16

_WRITTEN_AS_THEY_ARE = {str, int, bool, type(None)}


def stream_table(
    columns: Sequence[str], records: Iterable[Mapping[str, Any]], format: str
) -> Iterator[bytes]:
    """The table as UTF-8 `jsonl`, `json`, `csv` or `tsv`, in chunks that end with a row."""
    if format in ("csv", "tsv"):
        return _delimited(columns, records, "," if format == "csv" else "\t")
    if format in ("jsonl", "json"):
        objects = (json_text({name: record.get(name) for name in columns}) for record in records)
        return _json_chunks(_array(objects) if format == "json" else (text + "\n" for text in objects))
    raise InputError(f"The format {format!r} cannot be streamed. Use jsonl, json, csv or tsv.")


def json_text(value: Any) -> str:
    try:
        return to_json(value, inf_nan_mode="null", bytes_mode="base64").decode()
    except (
        PydanticSerializationError,
        UnicodeError,
    ):  # a lone surrogate, which only the slower encoder takes
        return json.dumps(as_data(value), ensure_ascii=False, separators=(",", ":"))


def flat_value(value: Any) -> Any:
    """Text, a number, a boolean or None. Lists and objects become JSON text."""
    if type(value) in _WRITTEN_AS_THEY_ARE:
        return value
    if type(value) is not dict:
        value = as_data(value)
    return json_text(value) if isinstance(value, (dict, list)) else value


def valid_text(text: str) -> str:
    """UTF-8 has no lone surrogates, so they are spelled out, as `\\ud83d`."""
    return text if text.isascii() else _encode(text).decode()


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _array(objects: Iterable[str]) -> Iterator[str]:
    yield "["
    for index, text in enumerate(objects):
        yield (",\n" if index else "\n") + text
    yield "\n]\n"


def _json_chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    buffer = io.StringIO()
    for piece in pieces:
        if not piece.isascii():  # Many readers of JSONL would end the line at these.
            piece = piece.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
        buffer.write(piece)
        if buffer.tell() >= CHUNK_SIZE:
            yield _drain(buffer)
    if buffer.tell():
        yield _drain(buffer)


def _delimited(
    columns: Sequence[str], records: Iterable[Mapping[str, Any]], separator: str
) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)
    writer.writerow(map(defuse, columns))
    for record in records:
        writer.writerow(map(_delimited_cell, map(record.get, columns)))
        if buffer.tell() >= CHUNK_SIZE:
            yield _drain(buffer)
    if buffer.tell():
        yield _drain(buffer)


def _delimited_cell(value: Any) -> Any:
    if type(value) is not str:
        value = flat_value(value)
        if not isinstance(value, str):
            return json_text(value) if type(value) is bool else value
    return defuse(value)


def _drain(buffer: io.StringIO) -> bytes:
    chunk = _encode(buffer.getvalue())
    buffer.seek(0)
    buffer.truncate()
    return chunk
