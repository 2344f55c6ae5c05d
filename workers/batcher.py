"""Many small writes as few large ones."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

import structlog

from earlyvote.models.database import describe

T = TypeVar("T")
R = TypeVar("R")
_MOST_AT_ONCE = 1_000
_RETRY_SECONDS = 0.5
log = structlog.get_logger()


class Batcher(Generic[T, R]):
    """Items wait for as long as their server is away. One that can never be written fails alone."""

    def __init__(
        self,
        write: Callable[[list[T], bool], Awaitable[Sequence[R]]],
        is_away: Callable[[BaseException], bool],
        patience: Callable[[], tuple[int, float]] = lambda: (1, 0),
    ) -> None:
        """`write(items, again)` gives a result an item.

        `patience()` is how many items or seconds to wait for.
        """
        self._write, self._is_away, self._patience = write, is_away, patience
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._enough = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self.stalled = False

    def add(self, item: T, urgent: bool = False) -> asyncio.Future[R]:
        written: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, written))
        if urgent or len(self._waiting) >= self._patience()[0]:
            self._enough.set()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())
        return written

    async def _run(self) -> None:
        while self._waiting:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._patience()[1]):
                    await self._enough.wait()
            self._enough.clear()
            batch, self._waiting = self._waiting[:_MOST_AT_ONCE], self._waiting[_MOST_AT_ONCE:]
            if self._waiting:
                self._enough.set()
            await self._flush(batch)

    async def _flush(self, batch: list[tuple[T, asyncio.Future[R]]], again: bool = False) -> None:
        while True:
            try:
                results = await self._write([item for item, _ in batch], again)
                break
            except Exception as error:
                if not self._is_away(error):
                    await self._isolate(batch, error)
                    return
                if not self.stalled:
                    log.warning("write_stalled", items=len(batch), cause=describe(error))
                self.stalled = again = True
                await asyncio.sleep(_RETRY_SECONDS)
        self.stalled = False
        for (_, written), result in zip(batch, results, strict=True):
            if not written.done():
                written.set_result(result)

    async def _isolate(self, batch: list[tuple[T, asyncio.Future[R]]], error: Exception) -> None:
        self.stalled = False
        if len(batch) > 1:
            await self._flush(batch[: len(batch) // 2], again=True)
            await self._flush(batch[len(batch) // 2 :], again=True)
        elif not batch[0][1].done():
            batch[0][1].set_exception(error)
