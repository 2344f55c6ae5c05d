"""`local:ORG/NAME`: gathers waiting calls into batches for a model that runs on one thread of its own."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from earlyvote.models.catalog import LOCAL_PREFIX, Model
from earlyvote.workers.providers.base import CallError, CannotContinue, PassingFault, Reply, Request

if TYPE_CHECKING:
    from earlyvote.workers.providers.local_model import LocalModel

_MOST_CONSIDERED = 64


class LocalProvider:
    max_n = 20

    def __init__(self, model: Model) -> None:
        self._model = model
        self._loaded: LocalModel | None = None
        self._waiting: list[tuple[Request, asyncio.Future[Reply]]] = []
        self._runner: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="local-model")
        self._closing = threading.Event()

    async def complete(self, request: Request) -> Reply:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._run())
        return await reply

    async def close(self) -> None:
        self._closing.set()
        if self._runner:
            self._runner.cancel()
        for _, reply in self._waiting:
            _settle(reply, PassingFault("The worker is stopping."))
        self._thread.shutdown(wait=False)

    async def _run(self) -> None:
        while waiting := self._next_waiting():
            requests = [request for request, _ in waiting]
            outcomes = await asyncio.wrap_future(self._thread.submit(self._answer_some, requests))
            for index, outcome in outcomes.items():
                _settle(waiting[index][1], outcome)

    def _next_waiting(self) -> list[tuple[Request, asyncio.Future[Reply]]]:
        self._waiting = [call for call in self._waiting if not call[1].done()]
        return self._waiting[:_MOST_CONSIDERED]

    def _answer_some(self, requests: list[Request]) -> dict[int, Reply | CallError]:
        try:
            if self._loaded is None:
                self._loaded = self._load()
        except CannotContinue as error:
            return {index: CannotContinue(str(error)) for index in range(len(requests))}
        return self._loaded.answer_some(requests, self.max_n)

    def _load(self) -> "LocalModel":
        name = self._model.name.removeprefix(LOCAL_PREFIX)
        try:
            from earlyvote.workers.providers.local_model import LocalModel

            return LocalModel(name, self._model, self._closing)
        except ImportError as error:
            raise CannotContinue(
                f"Local models need an extra ({_first_line(error)}). Run: pip install 'earlyvote[local]'"
            ) from None
        except Exception as error:
            raise CannotContinue(
                f"Cannot load {name} ({_first_line(error)}). "
                "Give a text-generation model's name on Hugging Face, or a folder that holds one."
            ) from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]


def _settle(reply: asyncio.Future[Reply], outcome: Reply | CallError) -> None:
    if reply.done():
        return
    if isinstance(outcome, CallError):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)
