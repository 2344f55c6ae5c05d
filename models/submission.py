"""Making a job, whole or not at all."""

import json
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.models.audit_picks import AuditPicker
from earlyvote.models.database import Database, insert_rows
from earlyvote.models.jobs import Conflict, Job
from earlyvote.models.plan import plan_for
from earlyvote.models.questions import same_question
from earlyvote.models.rows import MAX_ROWS, Row
from earlyvote.models.settings import Controls, Settings
from earlyvote.models.spool import Spool
from earlyvote.models.totals import Totals
from earlyvote.voting.errors import InputError
from earlyvote.voting.text import clean

LOCAL_OWNER = "(local)"
"""The owner of what the command line submits. No token can have this name."""


@dataclass(frozen=True)
class Submission:
    settings: Settings
    controls: Controls = field(default_factory=Controls)
    owner: str = LOCAL_OWNER
    name: str | None = None
    profile: str | None = None
    profile_version: int | None = None
    certified: bool = False
    fresh: bool = False
    open: bool = False
    resumable: bool = False
    """Join an unfinished job of the same rows and settings, if there is one."""
    model_identities: tuple[str, ...] = ()
    idempotency_key: str | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    """What a request with an idempotency key set on top of its profile."""

    @property
    def settings_json(self) -> str:
        return self.settings.model_dump_json()

    @property
    def identity(self) -> str:
        """What a twin has in common with it, besides the rows."""
        if self.idempotency_key and self.profile:
            # The profile may gain a version before the request is retried.
            return json.dumps([self.given, self.fresh, self.profile], sort_keys=True, default=str)
        models = self.model_identities if self.resumable else ()
        return json.dumps([self.settings_json, self.fresh, self.profile, self.profile_version, models])


def submit(database: Database, submission: Submission, rows: Iterable[Row]) -> tuple[Job, bool]:
    """The job, and whether it is new."""
    plan = plan_for(submission.settings_json)
    warm_up = bool(plan.settings.first) and plan.settings.audit != 0 and not submission.certified
    picker = AuditPicker(plan, warm_up, submission.fresh, before=0)
    with closing(Spool(rows, plan, picker)) as spool:
        if not spool.count and not submission.open:
            raise InputError("There are no questions.")
        spool.digest.update(submission.identity.encode())
        fingerprint = spool.digest.hexdigest()

        def join_or_make() -> tuple[Job, bool]:
            with database.write() as connection:
                if twin := _twin(connection, submission, fingerprint):
                    return twin, False
                job = _insert_job(connection, submission, fingerprint, warm_up)
                return _add(connection, job, spool, picker), True

        try:
            return join_or_make()
        except IntegrityError:
            # Another submitter made the twin first.
            return join_or_make()


def append(database: Database, job: Job, rows: Iterable[Row]) -> Job:
    picker = AuditPicker(job.plan, job.warm_up, job.fresh, before=job.total)
    with closing(Spool(rows, job.plan, picker)) as spool:
        try:
            with database.write() as connection:
                job = jobs.get(connection, job.number, lock=True)
                if not job.open:
                    raise Conflict(f"Job {job.id} is closed, so it takes no more questions.")
                if job.total + spool.count > MAX_ROWS:
                    raise InputError(f"A job holds at most {MAX_ROWS:,} rows. Start another.")
                return _add(connection, job, spool, picker)
        except IntegrityError:
            raise Conflict(
                f"Job {job.id} already has a question with one of these ids. None were added."
            ) from None


def forget_failures(connection: Connection, number: int) -> None:
    """Have an unfinished job's failed questions asked again."""
    job = jobs.get(connection, number, lock=True)
    if job.status not in ("running", "paused") or not (failed := job.totals.statuses.pop("failed", 0)):
        return
    connection.execute(delete(t.results).where(t.results.c.job == number, t.results.c.status == "failed"))
    status = select(t.results.c.status).where(same_question(t.results, t.audits)).scalar_subquery()
    orphans = update(t.audits).where(t.audits.c.job == number, status.is_(None))
    connection.execute(orphans.values(state="waiting", error=None, finished_at=None))
    jobs.change(
        connection,
        number,
        finished=job.finished - failed,
        finished_upto=0,
        totals=job.totals.model_dump_json(),
        **jobs.WAKE,
    )


def _twin(connection: Connection, submission: Submission, fingerprint: str) -> Job | None:
    mine = t.jobs.c.owner == submission.owner
    if submission.idempotency_key:
        found = jobs.where(connection, mine, t.jobs.c.idempotency_key == submission.idempotency_key)
        if found and found[0].fingerprint != fingerprint:
            raise Conflict("That Idempotency-Key was used for a request with other questions or settings.")
    elif submission.resumable:
        same = t.jobs.c.fingerprint == fingerprint
        found = jobs.where(connection, mine, same, t.jobs.c.resumable, jobs.UNFINISHED)
    else:
        return None
    return found[0] if found else None


def _insert_job(connection: Connection, submission: Submission, fingerprint: str, warm_up: bool) -> Job:
    new = {
        "id": f"j{secrets.token_hex(7)}",
        "name": submission.name and clean(submission.name),
        "settings": submission.settings_json,
        "controls": submission.controls.model_dump_json(),
        "warm_up": warm_up,
        "columns": "{}",
        "fingerprint": fingerprint,
        "status": "running",
        "awake": True,
        "totals": Totals().model_dump_json(),
        "created_at": time.time(),
    }
    copied = ("owner", "profile", "profile_version", "fresh", "open", "resumable", "idempotency_key")
    new |= {name: getattr(submission, name) for name in copied}
    new |= dict.fromkeys(("revision", "total", "finished", "finished_upto", "last_sequence"), 0)
    stored: Iterable[Any] = connection.execute(insert(t.jobs).returning(t.jobs), new).one()
    return Job(*stored)


def _add(connection: Connection, job: Job, spool: Spool, picker: AuditPicker) -> Job:
    for chunk in spool.chunks(job.number, job.total):
        insert_rows(connection, t.questions, chunk)
    picker.store(connection, job.number, job.total)
    columns = json.dumps(
        {sort: [*(dict.fromkeys(had) | spool.columns[sort])] for sort, had in job.columns.items()}
    )
    jobs.change(connection, job.number, total=job.total + spool.count, columns=columns, **jobs.WAKE)
    return jobs.get(connection, job.number)
