"""The engine inside another process: fakeredis stands for Redis, and an executor for the broker."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fakeredis import FakeRedis, FakeServer

from earlyvote.coordinator.memory import EMBEDDED_PREFIX, Memory
from earlyvote.coordinator.turn import Site
from earlyvote.models.catalog import Catalog
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.workers.engine import Engine
from earlyvote.workers.sampler import Ceiling

_WATCH_SECONDS = 0.2


class EmbeddedEngine:
    """Make it on the loop that will run it."""

    def __init__(
        self, database: Database, catalog: Catalog, serves: Callable[[Job], bool], ceiling: Ceiling
    ) -> None:
        self.memory = Memory(
            FakeRedis(server=FakeServer()), EMBEDDED_PREFIX, f"embedded-{secrets.token_hex(6)}"
        )
        self._turns = ThreadPoolExecutor(2, "coordinate")
        site = Site(database, self.memory, catalog, grace=0, serves=serves)
        self.engine: Engine = Engine(
            site, lambda _, pack: self.engine.accept(pack), self.ask_for_turn, ceiling
        )

    def ask_for_turn(self) -> None:
        self._turns.submit(self.engine.coordinator.coordinate)

    async def run(self, bell: Callable[[], object]) -> None:
        """`bell()` gives another value whenever another process has made work."""
        watcher = asyncio.create_task(self._watch(bell))
        await self.engine.run()
        watcher.cancel()

    async def _watch(self, bell: Callable[[], object]) -> None:
        heard = bell()
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if heard != (heard := bell()):
                self.ask_for_turn()
