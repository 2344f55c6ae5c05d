"""A worker's way to Postgres and Redis, whose clients block and so run in threads."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from redis import RedisError

from earlyvote.coordinator.turn import Site
from earlyvote.models import ledger, samples
from earlyvote.models.catalog import Model
from earlyvote.models.database import is_away
from earlyvote.models.ledger import Grant, Wish
from earlyvote.models.messages import Brief, Halt, Order, Report, Vote
from earlyvote.models.samples import Delivery
from earlyvote.workers.batcher import Batcher

R = TypeVar("R")
_AMPLE_DELIVERY = 128


class Desk:
    def __init__(self, site: Site, ask_for_turn: Callable[[], None]) -> None:
        self.site = site
        self.epoch = ""
        self.held: dict[str, Order] = {}
        """Orders from when they arrive until their report is in Redis."""
        self.briefs: dict[int, Brief] = {}
        self.halts: dict[int, Halt] = {}
        self.stopped: set[int] = set()
        self.draining = False
        self.in_flight = 0
        self.usual_call_seconds = 0.0
        self.reporting = asyncio.Lock()
        """Keeps `held` and its twin in Redis from being compared or copied in the middle of a change."""
        self._ask_for_turn = ask_for_turn
        self._threads = ThreadPoolExecutor(8, "desk")
        self.deliveries = Batcher(self._store, is_away, self._delivery_patience)
        self.wishes = Batcher(self._reserve, is_away)
        self.reports = Batcher(
            self._report, lambda error: isinstance(error, RedisError), self._report_patience
        )

    @property
    def cannot_store(self) -> bool:
        return self.deliveries.stalled

    def run(self, blocking: Callable[..., R], *arguments: object) -> asyncio.Future[R]:
        return asyncio.get_running_loop().run_in_executor(self._threads, blocking, *arguments)

    async def claim(
        self, model: Model, quiet_for: float, tokens_owed: int, calls: list[tuple[str, int, int]]
    ) -> tuple[float, list[int]]:
        return await self.run(self.site.memory.claim, self.epoch, model, quiet_for, tokens_owed, calls)

    def _delivery_patience(self) -> tuple[int, float]:
        """A call keeps its room until it is stored, so it waits only a small part of its own time."""
        return min(self.in_flight // 2, _AMPLE_DELIVERY), min(0.25, max(0.04, self.usual_call_seconds / 20))

    def _report_patience(self) -> tuple[int, float]:
        """A busy worker has other orders to fill meanwhile, and a large turn costs hardly more than a small
        one.
        """
        return len(self.held) // 3, min(0.25, len(self.held) / 1000)

    async def _store(self, deliveries: list[Delivery], again: bool) -> Sequence[dict[int, Vote]]:
        def store() -> list[dict[int, Vote]]:
            with self.site.database.write() as connection:
                return samples.store(connection, deliveries, again)

        return await self.run(store)

    async def _reserve(self, wishes: list[Wish], again: bool) -> Sequence[Grant]:
        def reserve() -> list[Grant]:
            with self.site.database.write() as connection:
                return ledger.reserve(connection, wishes, again)

        return await self.run(reserve)

    async def _report(self, reports: list[Report], again: bool) -> Sequence[None]:
        def report() -> None:
            self.site.memory.report(reports)
            self._ask_for_turn()

        async with self.reporting:
            await self.run(report)
            for each in reports:
                self.held.pop(each.order, None)
        return [None] * len(reports)
