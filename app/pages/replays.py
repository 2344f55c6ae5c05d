"""Tunings for the page, replayed on a thread of their own so that no request waits for a long one."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from earlyvote.backend import Backend
from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.review import evidence, profiles
from earlyvote.review.tuning import Tuning

_KEPT, _JOBS_WATCHED = 16, 200


class Source(NamedTuple):
    """A job's id, or a profile's NAME or NAME@VERSION."""

    job: str
    profile: str
    max_changed: float


class Replayed(NamedTuple):
    tuning: Tuning
    asked_with: dict[str, Any]


@dataclass
class _Entry:
    stamp: object
    future: Future[Replayed]
    shown: bool = False


class Replays:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._thread = ThreadPoolExecutor(1, "replay")
        self._entries: dict[Source, _Entry] = {}
        self._lock = threading.Lock()

    def get(self, source: Source, seconds: float | None) -> Replayed | None:
        """None if it takes longer. Each replay is given at least once, however fast new audits come in."""
        with self._backend.database.read() as connection:
            stamp = _stamp(connection, source)
        with self._lock:
            entry = self._entries.pop(source, None)
            if not entry or (entry.shown and entry.stamp != stamp):
                entry = _Entry(stamp, self._thread.submit(self._replay, source))
            self._entries[source] = entry
            if len(self._entries) > _KEPT:
                self._entries.pop(next(iter(self._entries))).future.cancel()
        try:
            failed = entry.future.exception(seconds)
        except TimeoutError:
            return None
        entry.shown = True
        if failed:
            entry.stamp = None
        return entry.future.result()

    def _replay(self, source: Source) -> Replayed:
        with self._backend.database.read() as connection:
            if source.job:
                stored = evidence.of_job(connection, jobs.find(connection, source.job))
            else:
                stored = evidence.of_profile(connection, source.profile)
        catalog = self._backend.catalog
        found = stored.tune(lambda name: catalog.resolve(name).price(), max_changed=source.max_changed)
        return Replayed(found, stored.asked_with)


def _stamp(connection: Connection, source: Source) -> object:
    """It changes when there is a new version, or a new result or audit in one of the newest jobs."""
    query, version = select(*t.jobs.c["number", "finished"]), None
    if source.job:
        query = query.where(t.jobs.c.number == jobs.find(connection, source.job).number)
    else:
        profile = profiles.find(connection, source.profile)
        version = profile.version
        query = query.where(t.jobs.c.profile == profile.name, t.jobs.c.profile_version <= version)
        query = query.order_by(t.jobs.c.profile_version.desc(), t.jobs.c.number.desc())
    newest = {job.number: job.finished for job in connection.execute(query.limit(_JOBS_WATCHED))}
    done = select(func.count()).where(t.audits.c.job.in_(newest), t.audits.c.state == "done")
    return version, newest, connection.scalar(done)
