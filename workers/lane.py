"""One model's calls on one worker. Each model has its own lane, so a slow one holds up no other."""

import asyncio
import time
from collections import Counter, deque
from itertools import zip_longest

from redis import RedisError

from earlyvote.models.catalog import Model
from earlyvote.workers.backlog import Backlog, Ticket
from earlyvote.workers.capacity import Capacity
from earlyvote.workers.desk import Desk
from earlyvote.workers.health import Health
from earlyvote.workers.providers import open_provider
from earlyvote.workers.providers.base import (
    CallError,
    CannotContinue,
    PassingFault,
    Reply,
    SlowDown,
    TimedOut,
)

_MOST_A_CLAIM, _MOST_A_PACED_CLAIM = 500, 32
_LONGEST_NAP = 0.5
_LONGEST_SHARED_QUIET = 20
"""Each claim renews it, so that a day's wait does not outlive the worker, and the key, that were told of it.
"""
_TRIAL_SECONDS = 1.0
"""A wrong key is refused sooner than this, so the first call goes alone for that long."""


class Lane:
    def __init__(self, model: Model, desk: Desk, ceiling: int | None) -> None:
        self.model = model
        self.provider = open_provider(model)
        self.capacity = Capacity(ceiling)
        self.health = Health()
        self.errors: Counter[str] = Counter()
        self.in_flight = 0
        """Calls from when they are granted until what they bought is stored."""
        self._desk = desk
        self._backlog = Backlog(desk.briefs)
        self._probes: deque[Ticket] = deque()
        self._stirred = asyncio.Event()
        self._trusted = False
        self._trial: asyncio.TimerHandle | None = None
        self._paced = False
        self._shared_quiet = 0.0
        self._tokens_owed = 0
        self._usual_output = 1_000.0
        self._pump_task = asyncio.create_task(self._pump())

    def queue(self, ticket: Ticket) -> None:
        """Once a call's ticket is granted, the call must `leave`. A probe takes no room, so it does not."""
        if ticket.order:
            self._backlog.put(ticket)
        else:
            self._probes.append(ticket)
        self.stir()

    def leave(self, job: int) -> None:
        self.in_flight -= 1
        self._desk.in_flight -= 1
        self._backlog.release(job)
        self.stir()

    def evict(self, job: int) -> None:
        for ticket in self._backlog.evict(job):
            ticket.granted.set_result(False)

    def stir(self) -> None:
        self._stirred.set()

    def succeeded(self, started: float, reply: Reply, ticket: Ticket) -> None:
        usage, output = reply.usage, reply.usage.output_tokens // len(reply.choices)
        self.health.succeeded()
        self._trust()
        if ticket.order:
            now, desk = time.monotonic(), self._desk
            self.capacity.succeeded(started, now, output, self.in_flight)
            desk.usual_call_seconds += (now - started - desk.usual_call_seconds) / 8
            self._usual_output += (output - self._usual_output) / 8
        if self.model.tokens_per_minute:
            self._tokens_owed += max(0, usage.input_tokens + usage.output_tokens - ticket.charged)

    def failed(self, started: float, error: CallError) -> None:
        self.errors[type(error).__name__] += 1
        if self._trial:
            self._trial.cancel()
        if isinstance(error, SlowDown | TimedOut):
            self.capacity.pushed_back(started, time.monotonic())
        if isinstance(error, SlowDown):
            self.health.slowed(error)
        elif isinstance(error, PassingFault):
            self.health.faulted(error)
        elif isinstance(error, CannotContinue):
            self._trusted = False
        self.stir()

    async def close(self) -> None:
        self._pump_task.cancel()
        await self.provider.close()

    def _trust(self) -> None:
        self._trusted = True
        self.stir()

    def _room(self) -> int:
        if self._desk.cannot_store:
            return 0
        limit = self.capacity.limit if self._trusted and not self.health.down else 1
        return min(limit - self.in_flight, _MOST_A_PACED_CLAIM if self._paced else _MOST_A_CLAIM)

    async def _pump(self) -> None:
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            tickets = [*self._probes, *self._backlog.take(self._room())]
            self._probes.clear()
            if tickets or self.health.quiet_until > self._shared_quiet:
                wait = await self._start(tickets)
                await asyncio.sleep(min(wait, _LONGEST_NAP))
                self.stir()

    async def _start(self, tickets: list[Ticket]) -> float:
        """Grant what the shared limits allow, and return how long the rest must wait."""
        quiet_until, owed = self.health.quiet_until, self._tokens_owed
        for ticket in tickets:
            samples = min(ticket.samples, self.provider.max_n)
            ticket.charged = ticket.prompt_tokens + samples * (ticket.token_limit or int(self._usual_output))
        quiet_for = min(max(0, quiet_until - time.monotonic()), _LONGEST_SHARED_QUIET)
        calls = [(ticket.order, ticket.job, ticket.charged) for ticket in tickets]
        try:
            wait, verdicts = await self._desk.claim(self.model, quiet_for, owed, calls)
            self._shared_quiet, self._tokens_owed = quiet_until, self._tokens_owed - owed
        except RedisError:
            wait, verdicts = _LONGEST_NAP, []
        if self.health.quiet_until > max(quiet_until, time.monotonic()):
            verdicts = []
        self._paced = wait > 0
        for ticket, verdict in zip_longest(tickets, verdicts):
            self._decide(ticket, verdict)
        return wait

    def _decide(self, ticket: Ticket, verdict: int | None) -> None:
        if ticket.order and verdict:
            self.in_flight += 1
            self._desk.in_flight += 1
            if not self._trusted:
                self._trial = asyncio.get_running_loop().call_later(_TRIAL_SECONDS, self._trust)
        elif ticket.order:
            self._backlog.release(ticket.job)
        if verdict is None:
            self.queue(ticket)
        else:
            ticket.granted.set_result(bool(verdict))
