"""A worker's life: a heartbeat that renews its lease and tries the sweep, and a drain at the end."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import structlog
from redis import RedisError

from earlyvote.coordinator.memory import LEASE_SECONDS
from earlyvote.coordinator.task import Coordinator
from earlyvote.coordinator.turn import Site
from earlyvote.models.database import describe
from earlyvote.models.messages import DRAIN_SECONDS, Pack, Report
from earlyvote.workers.desk import Desk
from earlyvote.workers.sampler import Ceiling, Sampler

_BEAT_SECONDS = 1.0
_BEATS_A_STOCKTAKE = 3
_STEADY_SECONDS = 4
"""After a gap in its own beats a worker does not sweep for this long: the others may have had the same gap.
"""
_LAST_WORDS_SECONDS = 3
log = structlog.get_logger()


class Engine:
    """The same embedded and on a cluster. Only `send` and `ask_for_turn`, which may block, differ."""

    def __init__(
        self,
        site: Site,
        send: Callable[[str, Pack], None],
        ask_for_turn: Callable[[], None],
        ceiling: Ceiling,
    ) -> None:
        self.coordinator = Coordinator(site, send)
        self._site = site
        self._loop = asyncio.get_running_loop()
        self._desk = Desk(site, ask_for_turn)
        self._sampler = Sampler(self._desk, ceiling)
        self._stopping = asyncio.Event()
        self._drain_until = float("inf")
        self._last_beat = self._steady_since = time.monotonic()
        self._unseen: set[str] = set()

    def accept(self, pack: Pack) -> None:
        """From any thread."""
        self._loop.call_soon_threadsafe(self._sampler.accept, pack)

    def stop(self, drain_seconds: float = DRAIN_SECONDS) -> None:
        """From any thread: start no more calls, and wait this long for those in flight."""
        self._drain_until = min(self._drain_until, time.monotonic() + drain_seconds)
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stopping.set)

    async def run(self) -> None:
        heart = asyncio.create_task(self._keep_beating())
        await self._stopping.wait()
        self._desk.draining = True
        self._sampler.tidy(set())
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WORDS_SECONDS):
                await self._beat()
        while self._desk.held and time.monotonic() < self._drain_until:
            await asyncio.sleep(0.01)
        heart.cancel()
        await self._sampler.close()
        with suppress(TimeoutError, RedisError):
            async with asyncio.timeout(_LAST_WORDS_SECONDS):
                await self._desk.run(self._leave)

    def _leave(self) -> None:
        """End the lease now, and record what the last calls settled."""
        self._site.memory.beat(self._sampler.info(), lease=0)
        self.coordinator.wait(_LAST_WORDS_SECONDS)
        self.coordinator.coordinate(self._may_sweep())

    def _may_sweep(self) -> bool:
        return not self._site.grace or time.monotonic() - self._steady_since > _STEADY_SECONDS

    async def _keep_beating(self) -> None:
        for beats in count(1):
            if await self._beat(stocktake=beats % _BEATS_A_STOCKTAKE == 0):
                # Not awaited: a long turn must not hold up the beat that renews it.
                self._desk.run(self.coordinator.coordinate, self._may_sweep())
            await asyncio.sleep(_BEAT_SECONDS)

    async def _beat(self, stocktake: bool = False) -> bool:
        desk, memory = self._desk, self._site.memory
        try:
            async with desk.reporting:
                beat = await desk.run(memory.beat, self._sampler.info())
                if beat.epoch != desk.epoch:
                    await self._register_again(beat.age)
                    desk.epoch = beat.epoch
                elif stocktake:
                    await self._return_unseen()
        except RedisError as error:
            log.warning("heartbeat_failed", cause=describe(error))
            self._sampler.tidy(desk.stopped)
            return False
        if (now := time.monotonic()) - self._last_beat > LEASE_SECONDS / 2:
            self._steady_since = now
        self._last_beat = now
        self._sampler.tidy(beat.stopped_jobs)
        return True

    async def _register_again(self, epoch_age: float) -> None:
        """After the grace these orders have been issued anew, and claims on the old ones must fail."""
        if self._desk.held and epoch_age < self._site.grace - _BEAT_SECONDS:
            running = [
                Report(id, "running", running=(order.job, order.slots))
                for id, order in self._desk.held.items()
            ]
            await self._desk.run(self._site.memory.report, running)
            log.info("orders_registered_again", orders=len(running))

    async def _return_unseen(self) -> None:
        """An order that has been ours for two stocktakes without arriving was lost on its way."""
        unseen = await self._desk.run(self._site.memory.held) - self._desk.held.keys()
        if lost := unseen & self._unseen:
            await self._desk.run(self._site.memory.report, [Report(order, "returned") for order in lost])
            log.warning("orders_never_arrived", orders=len(lost))
        self._unseen = unseen - lost
