"""Rows as they are stored, and the next ones to ask."""

import json
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, select
from sqlalchemy.sql.elements import ColumnElement

from earlyvote.models.database import among
from earlyvote.models.rows import Row
from earlyvote.models.tables import audits, questions, results
from earlyvote.voting.text import clean


def same_question(one: Table, other: Table) -> ColumnElement[bool]:
    return (one.c.job == other.c.job) & (one.c.position == other.c.position)


def pack_row(row: Row) -> tuple[str, str, str | None]:
    """The `id`, `question` and `rest` columns."""
    stored_id = clean(str(row.id))
    rest: dict[str, Any] = {} if stored_id == row.id else {"id": row.id}
    for name in ("choices", "gold", "columns", "messages"):
        if value := getattr(row, name):
            rest[name] = value
    return stored_id, clean(row.question), json.dumps(rest) if rest else None


def unpack_row(stored_id: str, question: str, rest: str | None) -> Row:
    if rest is None:
        return Row(stored_id, question, None, None, {})
    get = json.loads(rest).get
    return Row(
        get("id", stored_id), question, get("choices"), get("gold"), get("columns", {}), get("messages")
    )


_ASKED = select(questions.c.position, questions.c.id, questions.c.question, questions.c.rest)
_SKIP_AT_ONCE = 50_000


def _in_range(table: Table) -> list[ColumnElement[bool]]:
    position = table.c.position
    return [table.c.job == bindparam("job"), position > bindparam("after"), position <= bindparam("last")]


_BETWEEN = _ASKED.where(*_in_range(questions)).order_by(questions.c.position)
_SIZE = func.length(questions.c.question) + func.coalesce(func.length(questions.c.rest), 0)
_SIZES = select(_SIZE).where(*_in_range(questions)).order_by(questions.c.position)
_ANSWERED = select(results.c.position).where(*_in_range(results))
_AUDITED = select(audits.c.position).where(*_in_range(audits))


def between(connection: Connection, job: int, after: int, last: int) -> dict[int, Row]:
    """By position, in order.

    Callers match these to results themselves: without statistics a join is a gamble.
    """
    return _by_position(connection.execute(_BETWEEN, {"job": job, "after": after, "last": last}).all())


def fitting(connection: Connection, job: int, after: int, last: int, characters: int) -> int:
    """The last position of a page of at least one row, and else no more than this many characters."""
    if last == after + 1:
        return last
    sizes = connection.scalars(_SIZES, {"job": job, "after": after, "last": last}).all()
    return after + max(1, sum(size <= characters for size in accumulate(sizes)))


def at(connection: Connection, job: int, positions: Collection[int]) -> dict[int, Row]:
    query = _ASKED.where(questions.c.job == job, among(connection, questions.c.position, positions))
    return _by_position(connection.execute(query))


def _by_position(found: Iterable[Any]) -> dict[int, Row]:
    return {position: unpack_row(id, question, rest) for position, id, question, rest in found}


def unanswered(connection: Connection, job: int, after: int, last: int) -> dict[int, Row]:
    answered = _answered(connection, job, after, last)
    if len(answered) == last - after:
        return {}
    return {
        position: row
        for position, row in between(connection, job, after, last).items()
        if position not in answered
    }


def skip_answered(connection: Connection, job: int, after: int, last: int) -> int:
    """A position from `after` on, up to which every question has its result."""
    last = min(last, after + _SKIP_AT_ONCE)
    answered = _answered(connection, job, after, last)
    return next((position for position in range(after, last) if position + 1 not in answered), last)


def audited(connection: Connection, job: int, after: int, last: int) -> set[int]:
    return set(connection.scalars(_AUDITED, {"job": job, "after": after, "last": last}).all())


def _answered(connection: Connection, job: int, after: int, last: int) -> set[int]:
    return set(connection.scalars(_ANSWERED, {"job": job, "after": after, "last": last}).all())
