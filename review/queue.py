"""The review queue: one item a question, worst first, and newest first among equals."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import from_json
from sqlalchemy import Connection, ScalarSelect, Select, case, func, select, tuple_

from earlyvote.models.database import Database, among
from earlyvote.models.jobs import Job
from earlyvote.models.plan import Plan, plan_for
from earlyvote.models.questions import same_question, unpack_row
from earlyvote.models.tables import jobs, questions, results, suspects
from earlyvote.voting.errors import InputError
from earlyvote.voting.suspicion import REASONS

LARGEST_PAGE = 1_000
MOST_COUNTED = 5_000
_CURSOR = re.compile(r"([0-9]{1,4})\.([0-9]{1,18})\.([0-9]{1,9})")
_ORDER = ("severity", "job", "position")


@dataclass(frozen=True)
class Filter:
    job: Job | None = None
    reason: str | None = None
    reviewed: bool = False


class Reason(BaseModel):
    code: str
    words: str
    reviewed_by: str | None
    reviewed_at: float | None

    @classmethod
    def of(cls, row: Any) -> "Reason":
        words = REASONS[row.reason][1]
        return cls(code=row.reason, words=words, reviewed_by=row.reviewed_by, reviewed_at=row.reviewed_at)


class Item(BaseModel):
    job: str
    position: int
    id: str | int
    question: str = Field(description="The row's own part of the prompt.")
    status: str
    answer: str | None
    votes: dict[str, Any]
    samples: int
    vote_ratio: float
    reasons: list[Reason] = Field(description="Worst first.")
    cursor: str = Field(description="Pass it as `after` for the items that follow this one.")


class Page(BaseModel):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page.")


def page(connection: Connection, wanted: Filter, after: str | None = None, limit: int = 50) -> Page:
    if not 1 <= limit <= LARGEST_PAGE:
        raise InputError(f"A page holds from 1 to {LARGEST_PAGE:,} items, not {limit}.")
    query = _matching(wanted).order_by(*(suspects.c[name].desc() for name in _ORDER))
    if not wanted.reason:
        # Not `==`, which Postgres takes to be so rare that it would read and sort every row.
        query = query.where(suspects.c.severity >= _worst(only_open=not wanted.reviewed))
    if after:
        if not (cursor := _CURSOR.fullmatch(after)):
            raise InputError(f"{after[:40]!r} is not a place in the review queue.")
        # An index seeks only on the columns that the filter has not already fixed.
        fixed = {"severity": wanted.reason, "job": wanted.job}
        place = {
            name: int(at) for name, at in zip(_ORDER, cursor.groups(), strict=True) if not fixed.get(name)
        }
        query = query.where(tuple_(*(suspects.c[name] for name in place)) < tuple(place.values()))
    keys = query.limit(limit + 1).subquery()
    details = (
        select(
            *keys.c,
            *suspects.c["reason", "reviewed_by", "reviewed_at"],
            *questions.c["id", "question", "rest"],
        )
        .add_columns(*results.c["status", "answer", "votes", "samples", "vote_ratio"])
        .join_from(keys, suspects, (keys.c.job == suspects.c.job) & (keys.c.position == suspects.c.position))
        .join(questions, same_question(suspects, questions))
        .join(results, same_question(suspects, results))
        .order_by(*(column.desc() for column in keys.c), suspects.c.severity.desc())
    )
    groups = [list(rows) for _, rows in groupby(connection.execute(details).all(), lambda row: row[:3])]
    theirs = select(*jobs.c["number", "id", "settings"])
    theirs = theirs.where(among(connection, jobs.c.number, {rows[0].job for rows in groups}))
    known = {number: (job_id, plan_for(settings)) for number, job_id, settings in connection.execute(theirs)}
    return Page(
        items=[_item(rows, *known[rows[0].job]) for rows in groups[:limit] if rows[0].job in known],
        next=_cursor(groups[limit - 1][0]) if len(groups) > limit else None,
    )


def every_item(database: Database, wanted: Filter) -> Iterator[Item]:
    after = None
    while True:
        with database.read() as connection:
            found = page(connection, wanted, after, LARGEST_PAGE)
        yield from found.items
        if not (after := found.next):
            return


def count(connection: Connection, wanted: Filter) -> int:
    """It stops at MOST_COUNTED."""
    rows = _matching(wanted).limit(MOST_COUNTED * (1 if wanted.reason else len(REASONS))).subquery()
    items = select(rows.c.job, rows.c.position).distinct().limit(MOST_COUNTED).subquery()
    return connection.scalar(select(func.count()).select_from(items)) or 0


def _matching(wanted: Filter) -> Select[Any]:
    """Rows of `suspects`. Unless a reason is asked for, an item may have several."""
    query = select(*suspects.c[_ORDER])
    if wanted.job:
        query = query.where(suspects.c.job == wanted.job.number)
    if wanted.reason:
        if wanted.reason not in REASONS:
            raise InputError(f"There is no reason {wanted.reason[:40]!r}. Use one of: {', '.join(REASONS)}.")
        query = query.where(suspects.c.severity == REASONS[wanted.reason][0])
    if wanted.reviewed:
        return query.where(suspects.c.reviewed_at.is_not(None), _worst(only_open=True) < 1)
    return query.where(suspects.c.reviewed_at.is_(None))


def _worst(only_open: bool) -> ScalarSelect[int]:
    """The highest severity among a row's item's reasons, or 0."""
    other = suspects.alias()
    severity = case(
        (other.c.reviewed_at.is_(None), other.c.severity), else_=0 if only_open else other.c.severity
    )
    siblings = (other.c.job == suspects.c.job) & (other.c.position == suspects.c.position)
    return select(func.max(severity)).where(siblings).scalar_subquery()


def _item(rows: list[Any], job_id: str, plan: Plan) -> Item:
    first = rows[0]
    row = unpack_row(first.id, first.question, first.rest)
    return Item(
        job=job_id,
        position=first.position,
        id=row.id,
        question=plan.prompt(row).text or row.question,
        status=first.status,
        answer=first.answer,
        votes=from_json(first.votes),
        samples=first.samples,
        vote_ratio=first.vote_ratio,
        reasons=list(map(Reason.of, rows)),
        cursor=_cursor(first),
    )


def _cursor(row: Any) -> str:
    return ".".join(map(str, row[:3]))
