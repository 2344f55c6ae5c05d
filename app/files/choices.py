"""A file of labels, each with an optional description."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from earlyvote.files.grid import HEADER_SEARCH_ROWS, find_header
from earlyvote.files.source import Source
from earlyvote.models.cells import as_text, is_blank
from earlyvote.models.rows import header_key
from earlyvote.voting.errors import InputError

_LABEL_HEADERS = (
    "label",
    "labels",
    "choice",
    "choices",
    "category",
    "class",
    "intent",
    "标签",
    "类别",
    "name",
    "code",
    "id",
)
_DESCRIPTION_HEADERS = ("description", "descriptions", "definition", "meaning", "desc", "描述", "说明")
_HEADERS = {*_LABEL_HEADERS, *_DESCRIPTION_HEADERS}

# A colon needs its space, so that labels such as "billing:refund" and "10:30" stay whole.
_COLON = re.compile(r": |：|:$")

Entry = tuple[str, Any, Any]


def read_choices(path: Path | str, encoding: str = "utf-8") -> dict[str, str]:
    """Each label and its description ("" where it has none), in the file's order."""
    source = Source(path, _HEADERS, encoding, None, None)
    choices: dict[str, str] = {}
    with source.named_errors():
        for location, given, description in _entries(source):
            if isinstance(given, (list, dict)) or not (label := as_text(given).strip()):
                raise InputError(
                    f"{location}: the label is empty or is not text. Fill it in, or delete the row."
                )
            if label in choices:
                raise InputError(f"{location}: the label {label!r} is listed twice. Delete one.")
            choices[label] = as_text(description).strip()
        if not choices:
            raise InputError("there are no labels. List one a line.")
    return choices


def _entries(source: Source) -> Iterator[Entry]:
    if source.format in ("csv", "tsv", "xlsx"):
        yield from _grid_entries(source)
        return
    records = list(source.records())
    for location, record in records:
        if source.format == "txt":
            label, *rest = record.split("\t", 1) if "\t" in record else _COLON.split(record, 1)
            yield location, label, "".join(rest)
        else:
            yield from _json_entries(location, record, alone=len(records) == 1)


def _json_entries(location: str, value: Any, *, alone: bool) -> Iterator[Entry]:
    if not isinstance(value, dict):
        yield location, value, None
    elif alone and len(value) == 1 and isinstance(inner := next(iter(value.values())), (list, dict)):
        for item in inner if isinstance(inner, list) else [inner]:  # {"labels": ...}
            yield from _json_entries(location, item, alone=item is inner)
    elif alone and not set(map(header_key, value)) <= _HEADERS:
        yield from ((location, label, description) for label, description in value.items())
    else:
        yield _named_entry(location, value)


def _grid_entries(source: Source) -> Iterator[Entry]:
    top = [cells for _, cells in islice(source.grid(_HEADERS), HEADER_SEARCH_ROWS)]
    header = find_header(top, _HEADERS)
    # In the middle of a bare list, "name" or "code" is one of the labels.
    opens_table = header.position == 0 or all(map(is_blank, top[header.position - 1]))
    if header.known > 1 or (header.known and opens_table):
        yield from (_named_entry(*each) for each in source.records())
        return
    for location, cells in source.grid(wanted=()):
        if not all(map(is_blank, cells)):
            yield (
                location,
                cells[0],
                ", ".join(as_text(cell).strip() for cell in cells[1:] if not is_blank(cell)),
            )


def _named_entry(location: str, record: Mapping[str, Any]) -> Entry:
    cells = {header_key(name): value for name, value in record.items()}
    label = cells.pop(next((key for key in (*_LABEL_HEADERS, *cells) if key in cells), ""), None)
    others = [key for key in cells if key != "id"]
    return (
        location,
        label,
        next((cells[key] for key in (*_DESCRIPTION_HEADERS, *others) if key in cells), None),
    )
