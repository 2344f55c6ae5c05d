"""A file or standard input as (location, record) pairs, whatever its format."""

import shutil
import sys
import tempfile
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from earlyvote.files.delimited import find_dialect, read_delimited
from earlyvote.files.formats import INPUT_FORMATS, format_name, is_device, is_standard_stream
from earlyvote.files.grid import Grid, grid_records
from earlyvote.files.json_values import read_json
from earlyvote.files.text import open_text, read_lines
from earlyvote.models.cells import as_data, is_blank
from earlyvote.models.rows import header_key
from earlyvote.voting.errors import InputError

_WRAPPERS = ("questions", "data", "rows", "records", "items", "results")
_NAME_THE_FORMAT = f"name the format with --format ({', '.join(INPUT_FORMATS)})."


class Source:
    """Can be read more than once: a pipe is first copied to a scratch file, which goes with this object."""

    def __init__(
        self, path: Path | str, wanted: set[str], encoding: str, format: str | None, sheet: str | None
    ) -> None:
        self.name = "standard input" if is_standard_stream(path) else str(path)
        self._given, self._wanted, self._encoding, self._sheet = path, wanted, encoding, sheet
        self._stated_format = format_name(path, format)
        self._hint = ""

    @cached_property
    def path(self) -> Path:
        if not is_standard_stream(self._given) and not is_device(self._given):
            Path(self._given).open("rb").close()
            return Path(self._given)
        with (
            nullcontext(sys.stdin.buffer)
            if is_standard_stream(self._given)
            else open(self._given, "rb") as pipe,
            tempfile.NamedTemporaryFile(prefix="earlyvote-", delete=False) as copy,
        ):
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            shutil.copyfileobj(pipe, copy)
        return Path(copy.name)

    @cached_property
    def format(self) -> str:
        path = self.path
        if self._stated_format in INPUT_FORMATS:
            return self._stated_format
        if self._stated_format:
            raise InputError(f"cannot read .{self._stated_format} files. Convert it, or {_NAME_THE_FORMAT}")
        with path.open("rb") as file:
            if binary := {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}.get(file.read(4)):
                return binary
        with open_text(path, self._encoding) as text:
            if text.read(4096).lstrip().startswith(("{", "[")):
                return "jsonl"
        if find_dialect(path, self._encoding, self._wanted, ",").header.known:
            return "csv"
        self._hint = f" It was read as JSONL: if it is something else, {_NAME_THE_FORMAT}"
        return "jsonl"

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}{self._hint}") from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from None

    def records(self) -> Iterator[tuple[str, Any]]:
        if self._sheet is not None and self.format != "xlsx":
            raise InputError("only XLSX files have sheets. Leave out --sheet.")
        if self.format == "txt":
            return read_lines(self.path, self._encoding)
        if self.format == "parquet":
            from earlyvote.files.parquet import read_parquet

            return _not_blank(read_parquet(self.path))
        if self.format in ("json", "jsonl"):
            return _not_blank(self._unwrapped(read_json(self.path, self._encoding)))
        return grid_records(self.grid(self._wanted), self._wanted, ragged=self.format == "xlsx")

    def grid(self, wanted: Collection[str]) -> Grid:
        if self.format == "xlsx":
            from earlyvote.files.xlsx import read_sheet

            return read_sheet(self.path, wanted, self._sheet)
        dialect = find_dialect(self.path, self._encoding, wanted, "\t" if self.format == "tsv" else ",")
        return read_delimited(self.path, self._encoding, dialect)

    def _unwrapped(self, values: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        """The rows of a lone object such as {"questions": [...]}; anything else as it is."""
        first = list(islice(values, 2))
        if len(first) == 1 and isinstance(lone := first[0][1], dict):
            for key in _WRAPPERS:
                if isinstance(lone.get(key), list) and self._wanted.isdisjoint(map(header_key, lone)):
                    return ((f"item {number}", item) for number, item in enumerate(lone[key], 1))
        return chain(first, values)


def read_records(
    path: Path | str,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    wanted: Collection[str] = (),
    sheet: str | None = None,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Any table, as (location, record under the original headers). `wanted` names mark the header row."""
    source = Source(path, {header_key(name) for name in wanted}, encoding, format, sheet)
    with source.named_errors():
        for location, record in source.records():
            if not isinstance(record, dict):
                raise InputError(f"{location}: a row with named columns is needed here, as in CSV or JSONL.")
            yield location, as_data(record)


def _not_blank(records: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Without the rows of nulls that an exported spreadsheet's empty rows become."""
    for location, record in records:
        if type(record) is not dict or len(record) < 2 or not all(map(is_blank, record.values())):
            yield location, record
