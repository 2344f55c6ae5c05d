"""Finds how many calls a server takes at once, from how it answers. Pure: the time is passed in.

The limit moves once a round, and a round counts only calls that started within it. A server shows that it is
full in one of two ways. It refuses calls: then the limit closes in on the refusal from below. Or it queues
them in silence, so that twice the calls take twice as long: then the limit halves for as long as that helps.
Rounds are compared with each other and never with the fastest call, which may just have been a short one.
"""

import math
from dataclasses import dataclass

FIRST_LIMIT = 16
HIGHEST_LIMIT = 4096
_HARMLESS_QUEUE_SECONDS = 0.25
_LONGEST_REST_ROUNDS = 32


@dataclass(slots=True)
class _Round:
    """Sums are of logarithms, which tames heavy tails."""

    limit: int
    began: float
    calls: int = 0
    peak_in_flight: int = 0
    times: float = 0.0
    squared_times: float = 0.0
    tokens: float = 0.0

    def add(self, seconds: float, tokens: int, in_flight: int) -> None:
        time = math.log(max(seconds, 1e-6))
        self.calls += 1
        self.peak_in_flight = max(self.peak_in_flight, in_flight)
        self.times += time
        self.squared_times += time * time
        self.tokens += math.log(max(tokens, 1))

    @property
    def time(self) -> float:
        return self.times / self.calls

    @property
    def time_per_token(self) -> float:
        return (self.times - self.tokens) / self.calls

    @property
    def error(self) -> float:
        return math.sqrt(max(self.squared_times / self.calls - self.time**2, 0.0) / self.calls)

    def queued_beyond(self, lower: "_Round") -> bool:
        """Whether this round's extra calls bought more waiting than throughput."""
        extra = math.log(self.limit / lower.limit)
        return (
            math.exp(self.time) - math.exp(lower.time) > _HARMLESS_QUEUE_SECONDS
            and self.time - lower.time - 1.5 * math.hypot(self.error, lower.error) > extra / 2
            and self.time_per_token - lower.time_per_token > extra / 4
        )


class Capacity:
    """With a `ceiling`, starts there and yields only to refusals."""

    def __init__(self, ceiling: int | None = None) -> None:
        self.limit = ceiling or FIRST_LIMIT
        self._ceiling = ceiling
        self._round = _Round(self.limit, -math.inf)
        self._reference: _Round | None = None
        self._accepted = self.limit
        self._refused: int | None = None
        self._last_cut = -math.inf
        self._growth = 1.0
        self._has_queued = self._draining = False
        self._rest, self._next_rest = 0, 2

    def succeeded(self, started: float, now: float, output_tokens: int, in_flight: int) -> None:
        """`output_tokens` is per choice, and `in_flight` counts this call."""
        finished = self._round
        if started < finished.began:
            return
        finished.add(now - started, output_tokens, in_flight)
        # Short rounds make the first climb quick. Once there is a queue, it needs time to reach its length.
        enough = 2 * self.limit if self._has_queued else self.limit // 2
        if finished.calls < max(enough, min(FIRST_LIMIT, 4 * self.limit)):
            return
        if finished.peak_in_flight >= 0.75 * self.limit:
            self._accepted = self.limit
            self._judge(finished)
        self._round = _Round(self.limit, now)

    def pushed_back(self, started: float, now: float) -> None:
        """Calls that started before the last cut belong to the congestion that caused it."""
        if started < self._last_cut:
            return
        if self.limit > self._accepted:
            self._refused, self.limit = self.limit, self._accepted
        else:
            self.limit = self._accepted = max(self.limit // 2, 1)
            self._refused = self._reference = None
            self._growth, self._rest, self._next_rest = 1.0, 0, 2
        self._draining = False
        self._last_cut = math.nextafter(now, math.inf) if started == now else now
        self._round = _Round(self.limit, now)

    def _judge(self, finished: _Round) -> None:
        reference = self._reference
        if self._draining:
            self._drain(finished)
        elif self._rest:
            self._rest -= 1
            self._reference = finished
        elif self._ceiling or (reference and finished.limit < 1.5 * reference.limit):
            self._grow()
        elif reference and finished.queued_beyond(reference):
            self.limit, self._reference = reference.limit, None
            self._has_queued = self._draining = True
        else:
            self._reference = finished
            self._grow()

    def _drain(self, finished: _Round) -> None:
        higher, self._reference = self._reference, finished
        helped = higher is None or higher.queued_beyond(finished)
        if helped and self.limit > 1:
            self.limit //= 2
            return
        # A short queue is kept, so that the server never waits for the next call.
        self.limit = min(2 if helped else 3 * self.limit, HIGHEST_LIMIT)
        self._draining, self._growth = False, 1.0
        self._take_rest()

    def _grow(self) -> None:
        if self._refused is None:
            grown = self.limit + max(int(self.limit * self._growth), 1)
            self.limit = min(grown, self._ceiling or HIGHEST_LIMIT)
            self._growth = min(2 * self._growth, 1.0)
        elif self._refused - self.limit > max(self.limit // 16, 1):
            self.limit = (self.limit + self._refused) // 2
        else:
            self._refused, self._growth = None, 1 / 16
            self._take_rest()

    def _take_rest(self) -> None:
        self._rest, self._next_rest = self._next_rest, min(2 * self._next_rest, _LONGEST_REST_ROUNDS)
