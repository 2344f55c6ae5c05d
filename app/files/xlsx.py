"""Excel workbooks."""

import re
import tempfile
import warnings
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import IO, Any

import openpyxl
import xlsxwriter
from openpyxl.utils.escape import unescape
from xlsxwriter.exceptions import FileCreateError

from earlyvote.files.grid import HEADER_SEARCH_ROWS, Grid, find_header
from earlyvote.files.streams import flat_value, valid_text
from earlyvote.voting.errors import InputError

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARS = 32_767
MAX_UNPACKED_BYTES = 2_000_000_000

# Numbers that Excel shows again just as they are written: 15 digits, and no zero at either end to lose.
_EXACT_NUMBER = re.compile(r"(?!-0\Z)(?=.{1,15}\Z)-?(0|[1-9][0-9]*)(\.(?!0000)[0-9]*[1-9])?")
_USE_ANOTHER = "Write .csv, .jsonl or .parquet instead."


def read_sheet(path: Path, wanted: Collection[str], sheet: str | None) -> Grid:
    try:
        with path.open("rb") as file:
            book = _open_book(file)
            yield from _grid(_choose_sheet(book.worksheets, wanted, sheet))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its ZIP and XML parsers raise
        raise InputError(
            f"this is not a readable XLSX workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def write_sheet(file: IO[bytes], columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    if len(columns) > MAX_SHEET_COLUMNS:
        raise InputError(f"Excel holds at most {MAX_SHEET_COLUMNS:,} columns. {_USE_ANOTHER}")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with xlsxwriter.Workbook(
                file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
            ) as book:
                _fill(book, columns, records)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as a full disk


def _fill(book: Any, columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    sheet = book.add_worksheet("results")
    sheet.freeze_panes(1, 0)
    bold = book.add_format({"bold": True})
    for index, name in enumerate(columns):
        sheet.set_column(index, index, min(max(len(name) + 2, 12), 40))
        sheet.write_string(0, index, valid_text(name), bold)
    for row, record in enumerate(records, 1):
        if row >= MAX_SHEET_ROWS:
            raise InputError(f"Excel holds at most {MAX_SHEET_ROWS - 1:,} rows. {_USE_ANOTHER}")
        for index, name in enumerate(columns):
            if (value := flat_value(record.get(name))) not in (None, ""):
                _write_cell(sheet, row, index, name, value)


def _write_cell(sheet: Any, row: int, index: int, name: str, value: str | float) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, index, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        sheet.write_number(row, index, value)
    elif name != "id" and _EXACT_NUMBER.fullmatch(str(value)):
        sheet.write_number(row, index, float(value))
    elif sheet.write_string(row, index, valid_text(str(value))) != 0:
        raise InputError(
            f"Row {row + 1}, column {name!r}: an Excel cell holds at most {MAX_CELL_CHARS:,} characters. "
            + _USE_ANOTHER
        )


def _open_book(file: IO[bytes]) -> Any:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV.")
    # Its warnings are about styles and extensions that would be lost on saving, and nothing is saved.
    warnings.filterwarnings("ignore", module="openpyxl")
    return openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)


def _choose_sheet(sheets: list[Any], wanted: Collection[str], name: str | None) -> Any:
    if name is not None:
        for sheet in sheets:
            if sheet.title.casefold() == name.casefold():
                return sheet
        raise InputError(f"there is no sheet {name!r} (found: {_titles(sheets)}). Check --sheet.")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    tops = [[cells for _, cells in islice(_grid(sheet), HEADER_SEARCH_ROWS)] for sheet in visible]
    headers = [find_header(top, wanted) for top in tops]
    tables = [sheet for sheet, header in zip(visible, headers, strict=True) if header.known]
    if len(tables) > 1:
        raise InputError(f"several sheets could be meant ({_titles(tables)}). Choose one with --sheet.")
    filled = [sheet for sheet, header in zip(visible, headers, strict=True) if header.width]
    return (tables or filled or visible)[0]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _grid(sheet: Any) -> Grid:
    # Some programs state too small a size, and the rows beyond it would be dropped.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > MAX_SHEET_ROWS:
            raise InputError(f"the sheet has more than Excel's {MAX_SHEET_ROWS:,} rows. Save it as CSV.")
        yield f"row {number}", [_value(cell) for cell in cells]


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date()
    if type(value) is int and len(pattern := cell.number_format) > 1 and not pattern.strip("0"):
        return str(value).zfill(len(pattern))  # 7, which the sheet shows as 007
    return value
