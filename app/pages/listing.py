"""A job's questions, filtered. Results have no index but their position, so a page searches only so far."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, field_validator
from sqlalchemy import ColumnElement, Connection, FromClause, select

from earlyvote.models import questions
from earlyvote.models import tables as t
from earlyvote.models.database import among
from earlyvote.models.jobs import Job
from earlyvote.voting.text import clean

PAGE, MOST_SEARCHED = 50, 50_000


class Wanted(BaseModel):
    id: str | None = None
    status: Literal["answered", "unsettled", "no_answer", "failed"] | None = None
    stop_reason: str | None = None
    answered_by: str | None = None
    samples: int | None = Field(None, ge=0, le=10_000, description="At least so many.")
    only: Literal["audited", "changed", "judged", "not_gold"] | None = None
    after: int = Field(0, ge=0, lt=2**30)

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: Any) -> Any:
        return clean(value) or None if isinstance(value, str) else value

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"after"}, exclude_none=True)


class Line(NamedTuple):
    position: int
    id: object
    question: str
    result: Any


class Page(NamedTuple):
    lines: list[Line]
    next: int | None
    """Pass it as `after`. With a short page, it is where the search stopped."""


def page(connection: Connection, job: Job, wanted: Wanted) -> Page:
    last = job.total if wanted.id else min(job.total, wanted.after + MOST_SEARCHED)
    found = matching(connection, job, wanted, wanted.after, last, PAGE + 1)
    rows = questions.at(connection, job.number, found[:PAGE])
    query = select(t.results).where(
        t.results.c.job == job.number, among(connection, t.results.c.position, rows)
    )
    results = {result.position: result for result in connection.execute(query)}
    lines = [
        Line(position, row.id, job.plan.prompt(row).text or row.question, results.get(position))
        for position, row in sorted(rows.items())
    ]
    return Page(lines, found[PAGE - 1] if len(found) > PAGE else last if last < job.total else None)


def matching(
    connection: Connection, job: Job, wanted: Wanted, after: int, last: int, limit: int | None = None
) -> list[int]:
    """Positions above `after`, up to `last`."""
    if wanted.id:
        at = connection.scalar(select(t.questions.c.position).filter_by(job=job.number, id=wanted.id)) or 0
        after, last = max(after, at - 1), min(last, at)
    if not wanted.filters.keys() - {"id"}:
        return list(range(after + 1, last + 1)[:limit])
    table = {"audited": t.audits, "changed": t.audits, "judged": t.feedback}.get(wanted.only or "", t.results)
    own = {"changed": [t.audits.c.changed], "judged": [t.feedback.c.latest]}.get(wanted.only or "", [])
    stretch = select(table).where(table.c.job == job.number, table.c.position.between(after + 1, last), *own)
    # Its own limit keeps a rare value from tempting a planner to read the whole table.
    rows = stretch.order_by(table.c.position).limit(max(0, last - after)).subquery()
    conditions = _conditions(wanted, rows if table is t.results else t.results)
    if table is not t.results and conditions:
        its_result = select(t.results.c.job).filter_by(job=job.number, position=rows.c.position)
        conditions = [its_result.where(*conditions).exists()]
    query = select(rows.c.position).where(*conditions).order_by(rows.c.position)
    return list(connection.scalars(query.limit(limit)))


def _conditions(wanted: Wanted, results: FromClause) -> list[ColumnElement[bool]]:
    column = results.c
    equal = wanted.model_dump(include={"status", "stop_reason", "answered_by"}, exclude_none=True)
    conditions = [column[name] == value for name, value in equal.items()]
    if wanted.samples:
        conditions.append(column.samples >= wanted.samples)
    if wanted.only == "not_gold":
        conditions.append(~column.correct)
    return conditions
