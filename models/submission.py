"""Making a job, whole or not at all."""

import json
import pickle
import secrets
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.models.audit_picks import AuditPicker
from earlyvote.models.database import Database, insert_rows
from earlyvote.models.jobs import Conflict, Job
from earlyvote.models.plan import Plan, plan_for
from earlyvote.models.questions import pack_row, same_question
from earlyvote.models.rows import MAX_ROWS, Row
from earlyvote.models.settings import Controls, Settings
from earlyvote.models.totals import Totals
from earlyvote.voting.errors import InputError
from earlyvote.voting.text import clean

LOCAL_OWNER = "(local)"
"""The owner of what the command line submits. No token can have this name."""
_CHUNK_ROWS, _CHUNK_CHARS = 5_000, 4_000_000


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
    idempotency_key: str | None = None

    @property
    def settings_json(self) -> str:
        return self.settings.model_dump_json()


class _Spool:
    """Rows that have all been checked, on disk, so that the transaction never waits on a slow source."""

    def __init__(self, rows: Iterable[Row], plan: Plan, picker: AuditPicker) -> None:
        self.count = 0
        self.columns: dict[str, dict[str, None]] = {"known": {}, "other": {}}
        self.digest = blake2b(digest_size=16)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it has been read)
        self._chunks = 0
        chunk: list[tuple[str, str, str | None]] = []
        size = 0
        for row in rows:
            plan.check(row)
            self.count += 1
            self._note_columns(row)
            stored_id, question, rest = stored = pack_row(row)
            self.digest.update(f"{stored_id}\0{question}\0{rest}\0".encode())
            picker.consider(row)
            chunk.append(stored)
            size += len(question) + len(rest or "")
            if len(chunk) >= _CHUNK_ROWS or size >= _CHUNK_CHARS:
                self._write(chunk)
                chunk, size = [], 0
        self._write(chunk)

    def _note_columns(self, row: Row) -> None:
        for name in ("question", "choices", "gold"):
            if getattr(row, name):
                self.columns["known"][name] = None
        if row.columns:
            self.columns["other"].update(dict.fromkeys(row.columns))

    def _write(self, chunk: list[tuple[str, str, str | None]]) -> None:
        pickle.dump(chunk, self._file)
        self._chunks += 1

    def chunks(self, job: int, position: int) -> Iterator[list[dict[str, Any]]]:
        self._file.seek(0)
        for _ in range(self._chunks):
            chunk = pickle.load(self._file)
            yield [
                {"job": job, "position": at, "id": stored_id, "question": question, "rest": rest}
                for at, (stored_id, question, rest) in enumerate(chunk, position + 1)
            ]
            position += len(chunk)

    def close(self) -> None:
        self._file.close()


def submit(database: Database, submission: Submission, rows: Iterable[Row]) -> tuple[Job, bool]:
    """The job, and whether it is new."""
    plan = plan_for(submission.settings_json)
    warm_up = bool(plan.settings.first) and plan.settings.audit != 0 and not submission.certified
    picker = AuditPicker(plan, warm_up, submission.fresh, before=0)
    with closing(_Spool(rows, plan, picker)) as spool:
        if not spool.count and not submission.open:
            raise InputError("There are no questions.")
        same_job = [
            submission.settings_json,
            submission.fresh,
            submission.profile,
            submission.profile_version,
        ]
        spool.digest.update(json.dumps(same_job).encode())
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
    with closing(_Spool(rows, job.plan, picker)) as spool:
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


def _add(connection: Connection, job: Job, spool: _Spool, picker: AuditPicker) -> Job:
    for chunk in spool.chunks(job.number, job.total):
        insert_rows(connection, t.questions, chunk)
    picker.store(connection, job.number, job.total)
    columns = json.dumps(
        {sort: [*(dict.fromkeys(had) | spool.columns[sort])] for sort, had in job.columns.items()}
    )
    jobs.change(connection, job.number, total=job.total + spool.count, columns=columns, **jobs.WAKE)
    return jobs.get(connection, job.number)
