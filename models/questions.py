"""Rows as they are stored, and the next ones to ask."""

import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, select
from sqlalchemy.sql.elements import ColumnElement

from earlyvote.models.rows import Row
from earlyvote.models.tables import audits, questions, results
from earlyvote.models.text import clean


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


class Unasked(NamedTuple):
    position: int
    row: Row


_UNANSWERED = (
    select(questions.c.position, questions.c.id, questions.c.question, questions.c.rest)
    .where(
        questions.c.job == bindparam("job"),
        questions.c.position > bindparam("after"),
        questions.c.position <= bindparam("last"),
        ~select(results.c.job)
        .where(
            same_question(results, questions),
            results.c.position > bindparam("after"),
            results.c.position <= bindparam("last"),
        )
        .exists(),
    )
    .order_by(questions.c.position)
)
_AUDITED = select(audits.c.position).where(
    audits.c.job == bindparam("job"),
    audits.c.position > bindparam("after"),
    audits.c.position <= bindparam("last"),
)
_FIRST_UNANSWERED = _UNANSWERED.with_only_columns(questions.c.position).limit(1)


def unanswered(connection: Connection, job: int, after: int, last: int) -> list[Unasked]:
    """A bounded range costs the same whatever the planner believes about a table that has just grown."""
    found = connection.execute(_UNANSWERED, {"job": job, "after": after, "last": last})
    return [Unasked(position, unpack_row(*stored)) for position, *stored in found]


def first_unanswered(connection: Connection, job: int, after: int, last: int) -> int | None:
    found: int | None = connection.scalar(_FIRST_UNANSWERED, {"job": job, "after": after, "last": last})
    return found


def audited(connection: Connection, job: int, after: int, last: int) -> set[int]:
    return set(connection.scalars(_AUDITED, {"job": job, "after": after, "last": last}))
