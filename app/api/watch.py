"""Waiting for results. However many requests wait, one thread looks for them all with one query."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select

from earlyvote.backend import Backend
from earlyvote.models.database import among, is_away
from earlyvote.models.jobs import Job
from earlyvote.models.tables import jobs

_LOOK_SECONDS = 0.1
"""How long a look waits for the coordinator's word, which may be lost."""
_TIDY_SECONDS = 60
CLOSING_SECONDS = 10


@dataclass(eq=False)
class _Waiter:
    job: int
    cursor: int
    patient: bool
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Watch:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._thread = ThreadPoolExecutor(1, "watch")
        self._waiters: set[_Waiter] = set()
        self._poller: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._closes_at = math.inf

    async def wait(self, job: Job, cursor: int, seconds: float | None) -> None:
        """Return once the job has a result past `cursor` or is no longer running, or after `seconds`."""
        if seconds == 0 or _has_news(job.status, job.last_sequence, cursor):
            return
        waiter = _Waiter(job.number, cursor, patient=seconds is None)
        self._waiters.add(waiter)
        self._wanted.set()
        if not self._poller or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait_for(waiter.released.wait(), seconds)
        except TimeoutError:
            pass
        finally:
            self._waiters.discard(waiter)

    def close(self) -> None:
        """Those who can ask again are let go now, and the others get a little longer."""
        self._closes_at = time.monotonic() + CLOSING_SECONDS

    async def _poll(self) -> None:
        while True:
            if not self._waiters:
                self._wanted.clear()
                # News that nobody waits for is still taken now and then, or it would pile up.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), _TIDY_SECONDS)
            await asyncio.wrap_future(self._thread.submit(self._backend.wait_for_news, _LOOK_SECONDS))
            began = time.monotonic()
            await self._release(list(self._waiters))
            # Resting as long as the look took keeps a busy server from doing little else.
            await asyncio.sleep(time.monotonic() - began)

    async def _release(self, waiters: list[_Waiter]) -> None:
        numbers = {waiter.job for waiter in waiters}
        try:
            found = await asyncio.wrap_future(self._thread.submit(self._states, numbers))
        except Exception as error:
            # After any other fault, each request meets it for itself and reports it.
            found = dict.fromkeys(numbers, ("running", 0)) if is_away(error) else {}
        for waiter in waiters:
            closed = time.monotonic() > self._closes_at if waiter.patient else self._closes_at < math.inf
            if closed or waiter.job not in found or _has_news(*found[waiter.job], waiter.cursor):
                waiter.released.set()

    def _states(self, numbers: set[int]) -> dict[int, tuple[str, int]]:
        with self._backend.database.read() as connection:
            query = select(jobs.c.number, jobs.c.status, jobs.c.last_sequence)
            rows = connection.execute(query.where(among(connection, jobs.c.number, numbers)))
            return {number: (status, last) for number, status, last in rows}


def _has_news(status: str, last_sequence: int, cursor: int) -> bool:
    return status != "running" or last_sequence > cursor
