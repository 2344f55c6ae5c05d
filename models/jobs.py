"""Finding jobs and changing their state. Each change is one guarded statement."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, case, literal_column, select, text, update

from earlyvote.models.plan import Plan, plan_for
from earlyvote.models.settings import Controls
from earlyvote.models.tables import jobs
from earlyvote.models.totals import Totals
from earlyvote.voting.errors import InputError

Status = Literal["running", "paused", "done", "cancelled"]
_AWAKE = select(jobs).where(text("awake")).order_by(jobs.c.number)
_BY_NUMBER = select(jobs).where(jobs.c.number == bindparam("number"))
_LOCKED = _BY_NUMBER.with_for_update()
# Literals, so that the partial indexes apply.
UNFINISHED = jobs.c.status.in_([literal_column("'running'"), literal_column("'paused'")])
WAKE = {"awake": True, "revision": jobs.c.revision + 1}


class NoSuchJob(InputError):
    pass


class Conflict(InputError):
    """The request is well formed, but the job's state forbids it."""


@dataclass(frozen=True)
class Job:
    """A row of `jobs`, in its order."""

    number: int
    id: str
    owner: str
    name: str | None
    settings_json: str
    controls_json: str
    profile: str | None
    profile_version: int | None
    warm_up: bool
    fresh: bool
    columns_json: str
    fingerprint: str
    resumable: bool
    idempotency_key: str | None
    status: Status
    open: bool
    pause_kind: str | None
    pause_cause: str | None
    cut_short: str | None
    awake: bool
    revision: int
    total: int
    finished: int
    finished_upto: int
    last_sequence: int
    totals_json: str
    created_at: float
    started_at: float | None
    identities: str | None
    ended_at: float | None

    @property
    def plan(self) -> Plan:
        return plan_for(self.settings_json)

    @cached_property
    def controls(self) -> Controls:
        return Controls.model_validate_json(self.controls_json)

    @cached_property
    def totals(self) -> Totals:
        return Totals.model_validate_json(self.totals_json)

    @property
    def columns(self) -> dict[str, list[str]]:
        """The input's `known` columns (of question, choices and gold), and the `other` ones."""
        return {"known": [], "other": []} | dict(json.loads(self.columns_json))

    @property
    def may_buy(self) -> bool:
        """A done job may still be buying its audits."""
        return self.status in ("running", "done") and self.pause_kind is None


def find(connection: Connection, job_id: str, owner: str | None = None) -> Job:
    """With `owner`, another owner's job is as absent as one that never was."""
    found = where(connection, jobs.c.id == job_id) if job_id.isalnum() else []
    if not found or owner not in (None, found[0].owner):
        raise NoSuchJob(f"There is no job {job_id[:80]!r}.")
    return found[0]


def where(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Job]:
    """Newest first."""
    query = select(jobs).where(*conditions).order_by(jobs.c.number.desc()).limit(limit)
    return [Job(*row) for row in connection.execute(query)]


def get(connection: Connection, number: int, lock: bool = False) -> Job:
    row = connection.execute(_LOCKED if lock else _BY_NUMBER, {"number": number}).first()
    if row is None:
        raise NoSuchJob("The job has been purged.")
    return Job(*row)


def awake(connection: Connection, also: Collection[int]) -> list[Job]:
    found = [Job(*row) for row in connection.execute(_AWAKE)]
    missing = set(also) - {job.number for job in found}
    return found + (where(connection, jobs.c.number.in_(missing)) if missing else [])


def change(connection: Connection, number: int, *guards: ColumnElement[bool], **values: Any) -> bool:
    return bool(
        connection.execute(update(jobs).where(jobs.c.number == number, *guards).values(values)).rowcount
    )


def pause(connection: Connection, number: int, kind: str, cause: str, revision: int | None = None) -> bool:
    """A done job stays done, and only its audits stop. With `revision`, a later resume wins."""
    guards = [jobs.c.status != "cancelled", jobs.c.pause_kind.is_(None)]
    if revision is not None:
        guards.append(jobs.c.revision == revision)
    status = case((jobs.c.status == "running", "paused"), else_=jobs.c.status)
    return change(connection, number, *guards, status=status, pause_kind=kind, pause_cause=cause, **WAKE)


def resume(connection: Connection, number: int, controls: Controls) -> bool:
    status = case((jobs.c.status == "paused", "running"), else_=jobs.c.status)
    going = {
        "status": status,
        "pause_kind": None,
        "pause_cause": None,
        "controls": controls.model_dump_json(),
    }
    return change(connection, number, jobs.c.status != "cancelled", **going, **WAKE)


def cancel(connection: Connection, number: int) -> bool:
    wake = WAKE | {"awake": jobs.c.started_at.is_not(None)}
    ended = {"status": "cancelled", "open": False, "pause_kind": None, "pause_cause": None}
    return change(connection, number, UNFINISHED, **ended, ended_at=time.time(), **wake)


def close(connection: Connection, number: int) -> bool:
    return change(connection, number, jobs.c.open, open=False, **WAKE)


def complete(connection: Connection, number: int) -> bool:
    """A job that was paused while its last calls came back is done too, unless a check paused it."""
    guards = [
        ~jobs.c.open,
        jobs.c.finished == jobs.c.total,
        (jobs.c.status == "running") | ((jobs.c.status == "paused") & (jobs.c.pause_kind != "cascade")),
    ]
    return change(connection, number, *guards, status="done", ended_at=time.time())
