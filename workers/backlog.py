"""Calls that wait for room on one model: by priority, in turn across jobs, and later batches first."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from earlyvote.models.messages import Brief


@dataclass(eq=False, slots=True)
class Ticket:
    rank: tuple[int, int]
    job: int
    order: str
    prompt_tokens: int
    token_limit: int | None
    samples: int
    granted: asyncio.Future[bool]
    charged: int = 0
    """The tokens that it was charged against the shared limit."""


class Backlog:
    def __init__(self, briefs: Mapping[int, Brief]) -> None:
        self._briefs = briefs
        self._queues: dict[int, list[tuple[tuple[int, int], Ticket]]] = {}
        self._taken: Counter[int] = Counter()

    def put(self, ticket: Ticket) -> None:
        heapq.heappush(self._queues.setdefault(ticket.job, []), (ticket.rank, ticket))

    def take(self, most: int) -> list[Ticket]:
        """Each ticket taken counts against its job's concurrency until `release`."""
        tickets: list[Ticket] = []
        while len(tickets) < most and (ready := [job for job in self._queues if self._has_room(job)]):
            highest = max(self._briefs[job].priority for job in ready)
            for job in [job for job in ready if self._briefs[job].priority == highest][: most - len(tickets)]:
                queue = self._queues.pop(job)
                tickets.append(heapq.heappop(queue)[1])
                self._taken[job] += 1
                if queue:
                    self._queues[job] = queue
        return tickets

    def release(self, job: int) -> None:
        self._taken[job] -= 1
        if not self._taken[job]:
            del self._taken[job]

    def evict(self, job: int) -> list[Ticket]:
        return [ticket for _, ticket in self._queues.pop(job, [])]

    def _has_room(self, job: int) -> bool:
        concurrency = self._briefs[job].concurrency
        return concurrency is None or self._taken[job] < concurrency
