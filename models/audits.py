"""Moving audits along: waiting, ready, then done or failed."""

import time
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, literal_column, select, update

from earlyvote.models import questions
from earlyvote.models.database import among, insert_rows
from earlyvote.models.questions import same_question
from earlyvote.models.rows import Row
from earlyvote.models.tables import audits, results, suspects
from earlyvote.voting.suspicion import REASONS

_READY = audits.c.state == literal_column("'ready'")
_UNFINISHED = audits.c.state.in_(["waiting", "ready"])


class Ready(NamedTuple):
    position: int
    kind: str
    row: Row
    early_vote: str | None
    answered_by: str | None
    series: str | None


def ready(connection: Connection, job: int, skip: Collection[int], limit: int) -> list[Ready]:
    picks = (
        select(audits.c.job, audits.c.position, audits.c.kind)
        .where(audits.c.job == job, _READY, ~among(connection, audits.c.position, skip))
        .order_by(audits.c.position)
        .limit(limit)
    )
    kinds = {position: kind for _, position, kind in connection.execute(picks)}
    if not kinds:
        return []
    rows = questions.at(connection, job, kinds)
    early = select(results.c.position, results.c.vote, results.c.answered_by, results.c.series)
    early = early.where(results.c.job == job, among(connection, results.c.position, kinds))
    return [Ready(at, kinds[at], rows[at], *result) for at, *result in connection.execute(early)]


def release(connection: Connection, job: int, answered: Collection[int], failed: Collection[int]) -> None:
    """These audits' questions now have their results."""
    waiting = update(audits).where(audits.c.job == job, audits.c.state == "waiting")
    if answered:
        connection.execute(
            waiting.where(among(connection, audits.c.position, answered)).values(state="ready")
        )
    if failed:
        ended = {"state": "failed", "error": "The question itself has no sample.", "finished_at": time.time()}
        connection.execute(waiting.where(among(connection, audits.c.position, failed)).values(ended))


def finish(connection: Connection, job: int, ends: dict[int, dict[str, Any]]) -> None:
    """`ends` has, for each position, the same columns of `audits`."""
    statement = update(audits).where(audits.c.job == job, audits.c.position == bindparam("at"), _READY)
    connection.execute(statement, [{"at": position, **end} for position, end in ends.items()])
    flag(connection, job, [(position, "audit_disagreed") for position, end in ends.items() if end["changed"]])


def flag(connection: Connection, job: int, reasons: Collection[tuple[int, str]]) -> None:
    """Put (position, reason) in the review queue."""
    rows = [{"job": job, "position": at, "reason": why, "severity": REASONS[why][0]} for at, why in reasons]
    insert_rows(connection, suspects, rows, "DO NOTHING")


def first_unfinished(connection: Connection, job: int, kinds: Collection[str]) -> int | None:
    query = select(func.min(audits.c.position)).where(
        audits.c.job == job, _UNFINISHED, audits.c.kind.in_(kinds)
    )
    found: int | None = connection.scalar(query)
    return found


def cheap_changes(connection: Connection, job: int, cheap_model: str) -> tuple[int, int]:
    """How many audited answers the cheap stage changed, and of how many distinct questions.

    Only audits before the first unfinished one count: easy questions finish first, which is not blind.
    """
    answered_by = select(results.c.answered_by).where(same_question(audits, results)).scalar_subquery()
    changed = audits.c.changed & (answered_by == cheap_model)
    query = select(
        func.count(audits.c.series.distinct()).filter(changed), func.count(audits.c.series.distinct())
    ).where(audits.c.job == job, audits.c.state == "done", audits.c.kind != "requested")
    if gap := first_unfinished(connection, job, ("random", "warmup")):
        query = query.where(audits.c.position < gap)
    count, trials = connection.execute(query).one()
    return count, trials
