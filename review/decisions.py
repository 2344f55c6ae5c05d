"""What a reviewer does with an item: confirm it, correct it, or buy its remaining samples."""

import time
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.models.database import Database, among, insert_rows
from earlyvote.models.jobs import Conflict, Job
from earlyvote.review import feedback
from earlyvote.review.feedback import Verdict
from earlyvote.voting.text import clean


class Purchase(NamedTuple):
    buying: bool
    """Whether samples are now on order, so that the workers should be woken."""
    message: str


def decide(
    database: Database, job: Job, verdict: Verdict, reviewer: str, seen: Collection[str] | None = None
) -> None:
    """Store a reviewer's verdict and close the item. It is a Conflict if it has been reviewed already.

    With `seen`, the reasons that the reviewer was shown, one that arrived since stays open.
    """
    with database.write() as connection:
        jobs.get(connection, job.number, lock=True)
        [judged] = feedback.judge(connection, job, [verdict])
        query = select(t.suspects.c.reviewed_by, t.suspects.c.reason).order_by(
            t.suspects.c.reviewed_at.desc()
        )
        rows = connection.execute(query.filter_by(job=job.number, position=judged.position)).all()
        reviewers = [by for by, reason in rows if seen is None or reason in seen]
        if reviewers and None not in reviewers:
            raise Conflict(f"{reviewers[0]} has already reviewed this. Give feedback to change the verdict.")
        close(connection, job, [judged.position], reviewer, seen)
        feedback.store(connection, job, [judged], reviewer)
        close(connection, job, [judged.position], reviewer, [feedback.WRONG])


def close(
    connection: Connection,
    job: Job,
    positions: Collection[int],
    reviewer: str,
    reasons: Collection[str] | None = None,
) -> None:
    statement = update(t.suspects).where(
        t.suspects.c.job == job.number,
        among(connection, t.suspects.c.position, positions),
        t.suspects.c.reviewed_by.is_(None),
    )
    if reasons is not None:
        statement = statement.where(t.suspects.c.reason.in_(reasons))
    connection.execute(statement.values(reviewed_by=clean(reviewer), reviewed_at=time.time()))


def buy_remaining(database: Database, job: Job, position: int) -> Purchase:
    """Order the question's full vote, within the job's budget. The early answer stays its result."""
    with database.write() as connection:
        job = jobs.get(connection, job.number, lock=True)
        key = {"job": job.number, "position": position}
        state = connection.scalar(select(t.audits.c.state).filter_by(**key))
        if refusal := why_not_buy(connection, job, position):
            return Purchase(False, refusal)
        if state is None:
            insert_rows(connection, t.audits, [key | {"kind": "requested", "state": "ready"}])
        elif state == "failed":
            connection.execute(update(t.audits).filter_by(**key).values(state="ready", error=None))
        jobs.change(connection, job.number, **jobs.WAKE)
    if not job.may_buy:
        return Purchase(
            True, f"The job is paused, so the samples are bought after: earlyvote resume {job.id}"
        )
    return Purchase(True, f"Buying the rest of the full vote of {job.plan.audit_rule.n_max} samples.")


def why_not_buy(connection: Connection, job: Job, position: int) -> str | None:
    key = {"job": job.number, "position": position}
    result = connection.execute(
        select(*t.results.c["status", "counted", "answered_by"]).filter_by(**key)
    ).first()
    if result is None or result.status == "failed":
        return "The question has no answer to check."
    full = job.plan.audit_rule.n_max
    whole = result.answered_by == job.plan.settings.model and result.counted >= full
    if whole or connection.scalar(select(t.audits.c.state).filter_by(**key)) == "done":
        return f"There is nothing left to buy: the full vote of {full} samples is in."
    if job.status == "cancelled":
        return "The job was cancelled, so it buys nothing more."
    return None
