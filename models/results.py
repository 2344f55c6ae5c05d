"""Recording finished questions, and reading them back."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, null, select

from earlyvote.models import audits, jobs
from earlyvote.models.database import among, insert_rows
from earlyvote.models.jobs import Job
from earlyvote.models.tables import IN_FINISHING_ORDER, feedback, results, samples
from earlyvote.models.totals import Totals


@dataclass(slots=True)
class Finished:
    """A row of `results`, and what else the job's totals and the review queue need to know of it."""

    row: dict[str, Any]
    audited: bool
    suspicions: list[str] = field(default_factory=list)
    priced: bool = True
    cost: float = 0
    cost_single: float = 0
    cost_fixed: float = 0
    reused: list[float] = field(default_factory=list)
    """When each sample that another job paid for was bought."""
    renews: list[str] = field(default_factory=list)
    """The reuse keys for which it bought a new generation."""
    changed_by_vote: bool = False
    correct_single: bool = False


def record(connection: Connection, number: int, finished: Sequence[Finished]) -> Job:
    """Record those that have no result yet, and return the job as it now is."""
    job = jobs.get(connection, number, lock=True)
    new = _insert_new(connection, job, finished)
    audits.flag(connection, number, [(at, why) for at, each in new.items() for why in each.suspicions])
    picked = [each.row for each in new.values() if each.audited]
    sampled = {row["position"] for row in picked if row["status"] != "failed" and row["samples"]}
    audits.release(connection, number, sampled, {row["position"] for row in picked} - sampled)
    job.totals.add(_sum_up(list(new.values())))
    count, last = job.finished + len(new), job.last_sequence + len(finished)
    totals = job.totals.model_dump_json()
    jobs.change(connection, number, totals=totals, finished=count, last_sequence=last)
    return replace(job, totals_json=totals, finished=count, last_sequence=last)


def _insert_new(connection: Connection, job: Job, finished: Sequence[Finished]) -> dict[int, Finished]:
    new = {each.row["position"]: each for each in finished}
    for sequence, each in enumerate(new.values(), job.last_sequence + 1):
        each.row["sequence"] = sequence
    if insert_rows(connection, results, [each.row for each in new.values()], "DO NOTHING") == len(new):
        return new
    inserted = select(results.c.position).where(
        results.c.job == job.number, IN_FINISHING_ORDER, results.c.sequence > job.last_sequence
    )
    return {position: new[position] for position in connection.scalars(inserted)}


def _sum_up(finished: list[Finished]) -> Totals:
    voted = [each for each in finished if each.row["status"] != "failed"]
    rows = [each.row for each in voted]
    reused = [bought_at for each in voted for bought_at in each.reused]
    return Totals(
        statuses=Counter(each.row["status"] for each in finished),
        samples=Counter(row["samples"] for row in rows),
        ratios=Counter(int(row["vote_ratio"] * 10 + 1e-9) for row in rows),
        stop_reasons=Counter(row["stop_reason"] for row in rows),
        answered_by=Counter(row["answered_by"] for row in rows),
        priced=all(each.priced for each in voted),
        cost=sum(each.cost for each in voted),
        cost_single=sum(each.cost_single for each in voted),
        cost_fixed=sum(each.cost_fixed for each in voted),
        reused_samples=len(reused),
        reused_questions=sum(0 < len(each.reused) == each.row["samples"] for each in voted),
        oldest_reused=min(reused, default=None),
        changed_by_vote=sum(each.changed_by_vote for each in voted),
        graded=sum(row["correct"] is not None for row in rows),
        correct=sum(bool(row["correct"]) for row in rows),
        correct_single=sum(each.correct_single for each in voted),
    )


class Shown(NamedTuple):
    """The columns of `results` that users get, and a winning sample's text if it was asked for."""

    position: int
    sequence: int
    status: str
    answer: str | None
    votes: str
    samples: int
    vote_ratio: float | None
    field_ratios: str | None
    stop_reason: str | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    error: str | None
    answered_by: str | None
    correct: bool | None
    explanation: str | None


def _shown(job: int, explain: bool) -> Select[Any]:
    best = (samples.c.series == results.c.series) & (samples.c.slot == results.c.best_slot)
    explanation = select(samples.c.text).where(best).scalar_subquery() if explain else null()
    return select(*(results.c[name] for name in Shown._fields[:-1]), explanation).where(results.c.job == job)


def between(connection: Connection, job: int, after: int, last: int, explain: bool) -> dict[int, Shown]:
    query = _shown(job, explain).where(results.c.position.between(after + 1, last))
    return {row[0]: Shown._make(row) for row in connection.execute(query).all()}


def since(connection: Connection, job: int, after: int, limit: int, explain: bool) -> dict[int, Shown]:
    """In order, those whose `sequence` is above `after`. One that finishes later never gets a lower one.

    Without an upper bound and statistics, Postgres sorts the whole rest of the job for each page.
    Sequences have gaps, so the bound widens until the page is full.
    """
    sequence, newest = results.c.sequence, jobs.get(connection, job).last_sequence
    query = _shown(job, explain).where(IN_FINISHING_ORDER, sequence > after).order_by(sequence).limit(limit)
    span = limit
    while True:
        last = min(after + span, newest)
        found = connection.execute(query.where(sequence <= last)).all()
        if len(found) == limit or last == newest:
            return {row[0]: Shown._make(row) for row in found}
        span *= 4


def has_feedback(connection: Connection, job: int) -> bool:
    return connection.scalar(select(feedback.c.job).where(feedback.c.job == job).limit(1)) is not None


def verdicts(
    connection: Connection, job: int, positions: Collection[int]
) -> dict[int, tuple[bool, str | None]]:
    """People's latest (correct, correction) for these questions."""
    query = select(feedback.c.position, feedback.c.correct, feedback.c.correction)
    query = query.where(
        feedback.c.job == job, among(connection, feedback.c.position, positions), feedback.c.latest
    )
    return {position: (correct, correction) for position, correct, correction in connection.execute(query)}


def first_error(connection: Connection, job: int) -> str | None:
    query = select(results.c.error).where(results.c.job == job, results.c.status == "failed")
    error: str | None = connection.scalar(query.order_by(results.c.position).limit(1))
    return error
