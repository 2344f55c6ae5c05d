"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from earlyvote.files.grid import HEADER_SEARCH_ROWS, Grid, Header, find_header
from earlyvote.files.text import lines, open_text
from earlyvote.models.rows import MAX_ROW_CHARS
from earlyvote.voting.errors import InputError

_SAMPLE_CHARS = 1 << 18
_NO_SEPARATOR = "\x1f"

# Apostrophes already there are matched too, so that taking one off always gives the original.
_FORMULA = re.compile(r"'*\s*[=+@-]")
_SIGNED_NUMBER = re.compile(r"[+-][.,]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?")


class Dialect(NamedTuple):
    separator: str
    spaced: bool
    """Whether a space follows each separator, as in `id, question`."""
    header: Header


def defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def find_dialect(path: Path, encoding: str, wanted: Collection[str], usual: str) -> Dialect:
    """The separator is the one under which the header reads best; the `usual` one wins a tie."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    with open_text(path, encoding) as file:
        sample = file.read(_SAMPLE_CHARS)
    dialects = [_try(separator, sample, wanted) for separator in dict.fromkeys(usual + ",;\t|")]
    return max(dialects, key=lambda each: (each.header.known, each.header.width > 1, -each.header.position))


def read_delimited(path: Path, encoding: str, dialect: Dialect) -> Grid:
    with open_text(path, encoding) as file:
        reader = csv.reader(
            lines(file), delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True
        )
        line = 1
        try:
            for cells in reader:
                if "'" in "".join(cells):
                    cells = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]
                yield f"line {line}", cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"line {line}: a quoted cell is not closed properly ({error}). "
                'Put quotes around the whole cell, and write each " inside it as "".'
            ) from None


def _try(separator: str, sample: str, wanted: Collection[str]) -> Dialect:
    top = _top(sample, separator, spaced=True)
    header = find_header(top, wanted)
    as_written = _top(sample, separator, spaced=False)[header.position :][:1]
    if header.known and all(len(cells) <= 1 for cells in top[: header.position + 1]):
        # With one column there is nothing to separate: a comma is part of the question.
        return Dialect(_NO_SEPARATOR, False, header)
    return Dialect(separator, any(cell.startswith(" ") for row in as_written for cell in row[1:]), header)


def _top(sample: str, separator: str, *, spaced: bool) -> list[list[str]]:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=spaced)
    return list(islice(reader, HEADER_SEARCH_ROWS))
