"""What CSV and spreadsheets share: a grid of cells, with a header row somewhere near the top."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from earlyvote.models.cells import as_text, is_blank
from earlyvote.models.rows import header_key
from earlyvote.voting.errors import InputError

Grid = Iterator[tuple[str, Sequence[Any]]]

HEADER_SEARCH_ROWS = 50
_LONGEST_HEADER = 200


class Header(NamedTuple):
    """A candidate for the header row."""

    known: int
    """How many of its cells are wanted headers."""
    width: int
    """How many of its cells are filled."""
    position: int


_NO_HEADER = Header(0, 0, 0)


def find_header(top: Iterable[Sequence[Any]], wanted: Collection[str]) -> Header:
    """The row that names wanted columns; failing that, the first of the widest rows."""
    rows = [_candidate(cells, wanted, position) for position, cells in enumerate(top)]
    found = None
    for above, row in pairwise([_NO_HEADER, *rows]):
        if found is None:
            # A label that happens to be "question", in a row as wide as the one above, is data.
            if row.known > 1 or (row.known and (row.width > above.width or above.width == 1)):
                found = row
        elif row.width > found.width and row.known > (0 if found.width == 1 else found.known):
            found = row  # What came before was a title or a note, such as "Question".
    return found or max(rows, key=lambda row: row.width, default=_NO_HEADER)._replace(known=0)


def _candidate(cells: Sequence[Any], wanted: Collection[str], position: int) -> Header:
    names = [cell for cell in cells if not is_blank(cell)]
    keys = {header_key(name[:_LONGEST_HEADER]) for name in names if isinstance(name, str)}
    return Header(len(keys.intersection(wanted)), len(names), position)


def grid_records(
    grid: Grid, wanted: Collection[str], *, ragged: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The rows below the header. Only a `ragged` grid may have cells to the right of its header."""
    top = list(islice(grid, HEADER_SEARCH_ROWS))
    if not top:
        return
    position = find_header((cells for _, cells in top), wanted).position
    header_location, header = top[position]
    names = _names(header, wanted, header_location)
    width, all_named, blank = len(names), all(names), None if ragged else ""
    for location, cells in chain(top[position + 1 :], grid):
        if all(map(is_blank, cells)) or (cells == header and width > 1):
            continue
        if all_named and len(cells) == width:
            yield location, dict(zip(names, cells, strict=True))
            continue
        if not ragged and not all(map(is_blank, cells[width:])):
            raise InputError(
                f"{location}: there are {len(cells)} cells, but the header has {width}. "
                'Put "double quotes" around a cell that holds the separator.'
            )
        yield location, _uneven_record(names, cells, blank)


def _names(header: Sequence[Any], wanted: Collection[str], location: str) -> list[str]:
    names = ["" if is_blank(cell) else as_text(cell) for cell in header]
    counts: dict[str, int] = {}
    taken = set(names)
    for index, name in enumerate(names):
        counts[name] = counts.get(name, 0) + 1
        if name and counts[name] > 1:
            if header_key(name) in wanted:
                raise InputError(f"{location}: two columns are named {name!r}. Rename one.")
            while f"{name}_{counts[name]}" in taken:
                counts[name] += 1
            names[index] = f"{name}_{counts[name]}"
    return names


def _uneven_record(names: list[str], cells: Sequence[Any], blank: str | None) -> dict[str, Any]:
    record = {name: cells[index] if index < len(cells) else blank for index, name in enumerate(names) if name}
    for index, cell in enumerate(cells):
        if not is_blank(cell) and not (index < len(names) and names[index]):
            name = f"column_{index + 1}"
            while name in record:
                name += "_"
            record[name] = cell
    return record
