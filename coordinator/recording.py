"""Writing what a turn decided to Postgres. A turn may be taken twice, so each write can be repeated."""

import time
from dataclasses import replace

import structlog
from sqlalchemy import Connection

from earlyvote.coordinator import checks
from earlyvote.coordinator.active import Active
from earlyvote.models import audits, jobs, results, samples
from earlyvote.models.database import Database, describe, is_away
from earlyvote.models.messages import Halt
from earlyvote.models.tables import jobs as jobs_table
from earlyvote.voting.text import clean

_OTHER_MODELS = (
    "The name, address or params of its model have changed since it began. Restore them and resume it, "
    "or submit the file again to have the new model answer every row."
)
log = structlog.get_logger()


def halt(database: Database, active: Active, why: Halt) -> None:
    job = active.job
    if why.revision != job.revision or not job.may_buy:
        return None
    # Once every row has had a sample, an empty purse ends the job rather than pausing it.
    if why.kind == "budget" and job.status == "running" and job.controls.covers_all and active.progress.depth:
        return cut_short(database, active, "budget")
    return pause(database, active, why.kind, why.cause)


def pause(database: Database, active: Active, kind: str, cause: str) -> None:
    with database.write() as connection:
        _pause(connection, active, kind, cause)


def follow_or_refuse_other_models(database: Database, active: Active) -> None:
    """A job with no answer yet may have had a wrong address mended.

    Any other would mix two models' answers.
    """
    with database.write() as connection:
        if active.job.totals.questions:
            _pause(connection, active, "settings", _OTHER_MODELS)
            jobs.change(connection, active.job.number, resumable=False)
        else:
            jobs.change(connection, active.job.number, identities=active.identities)


def cut_short(database: Database, active: Active, reason: str) -> None:
    if active.job.cut_short:
        return
    with database.write() as connection:
        jobs.change(connection, active.job.number, cut_short=reason)
        active.job = jobs.get(connection, active.job.number)
    active.progress.cursor = active.job.finished_upto


def record(database: Database, everyone: list[Active]) -> set[int]:
    """Returns the jobs that have nothing more to do for now."""
    due = [active for active in everyone if _has_news(active)]
    if not due:
        return set()
    before = [active.job for active in due]
    try:
        with database.write() as connection:
            return {active.job.number for active in due if _record(connection, active)}
    except Exception as error:
        if is_away(error):
            raise
        for active, job in zip(due, before, strict=True):
            # A copy, without the cached totals that the failed try added to.
            active.job = replace(job)
        if len(due) > 1:
            return {number for active in due for number in record(database, [active])}
        set_aside(database, due[0], error)
        return set()


def set_aside(database: Database, active: Active, error: Exception) -> None:
    """One job's fault must not fail the turn, which all jobs share."""
    log.exception("job_set_aside", job=active.job.id)
    active.progress.cursor, active.progress.audits_checked = active.job.finished_upto, -1
    pause(database, active, "fault", clean(f"Set aside after {describe(error)}"))


def _has_news(active: Active) -> bool:
    starts = active.progress.orders and active.job.started_at is None
    return bool(active.finished or active.audit_ends or starts or _all_answered(active) or _may_sleep(active))


def _record(connection: Connection, active: Active) -> bool:
    number, seen_revision = active.job.number, active.job.revision
    if active.job.started_at is None and (active.progress.orders or active.finished):
        jobs.change(connection, number, started_at=time.time(), identities=active.identities)
    if active.finished:
        # The row lock may show a later revision, whose work this turn has not seen.
        active.job = replace(results.record(connection, number, active.finished), revision=seen_revision)
        samples.renew(connection, [key for each in active.finished for key in each.renews], number)
        if any(each.audited for each in active.finished):
            active.progress.audits_checked = -1
    if active.audit_ends:
        audits.finish(connection, number, active.audit_ends)
        if harm := checks.cascade_harm(connection, active):
            _pause(connection, active, *harm)
    if _all_answered(active) and not _is_warming_up(connection, active) and jobs.complete(connection, number):
        active.job = replace(active.job, status="done")
        log.info("job_done", job=active.job.id, questions=active.job.total)
    if not _may_sleep(active):
        return False
    job = active.job
    upto = job.total if job.finished == job.total else job.finished_upto
    return jobs.change(
        connection, number, jobs_table.c.revision == job.revision, awake=False, finished_upto=upto
    )


def _pause(connection: Connection, active: Active, kind: str, cause: str) -> None:
    if jobs.pause(connection, active.job.number, kind, cause, active.job.revision):
        log.warning("job_paused", job=active.job.id, kind=kind, cause=cause)
        active.job = jobs.get(connection, active.job.number)


def _all_answered(active: Active) -> bool:
    job = active.job
    return job.finished == job.total and not job.open and job.status in ("running", "paused")


def _is_warming_up(connection: Connection, active: Active) -> bool:
    """A cascade is not done until its warm-up has had the chance to pause it."""
    job = active.job
    return (
        job.warm_up
        and not job.cut_short
        and audits.first_unfinished(connection, job.number, ["warmup"]) is not None
    )


def _may_sleep(active: Active) -> bool:
    job = active.job
    nothing_left = job.finished == job.total and active.progress.audits_checked == job.revision
    return active.idle and not active.recovering and (nothing_left or not job.may_buy)
