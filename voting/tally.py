"""Counting votes, and walking a rule over them."""

import json
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from earlyvote.voting.rules import PASSED_ON, AnyRule, Step

Verdict = Literal["answered", "unsettled", "no_answer"]
ABSENT = ""
"""The vote of a valid sample that leaves an optional field out."""


class Tally:
    """One question's votes, or one field's. A sample with no vote (None) counts in `n` but never wins."""

    __slots__ = ("counts", "n", "second", "top")

    def __init__(self, votes: Iterable[Hashable] = ()) -> None:
        self.counts: dict[Any, int] = {}
        self.n = self.top = self.second = 0
        for vote in votes:
            self.add(vote)

    def add(self, vote: Hashable) -> None:
        self.n += 1
        if vote is None:
            return
        count = self.counts[vote] = self.counts.get(vote, 0) + 1
        if count > self.top:
            self.top = count
        elif count > self.second:
            self.second = count

    @property
    def leader(self) -> Any:
        """The commonest vote; a tie goes to the one seen first."""
        return max(self.counts, key=self.counts.__getitem__, default=None)

    @property
    def ratio(self) -> float:
        return self.top / self.n if self.n else 0.0

    @property
    def verdict(self) -> Verdict:
        if not self.top:
            return "no_answer"
        return "unsettled" if self.top == self.second or self.top == 1 < self.n else "answered"


class Poll:
    """A question's tallies: one for the whole answer, or one for each of `fields`.

    With fields, a vote is a JSON object that maps each field to its canonical string.
    """

    __slots__ = ("fields", "tallies")

    def __init__(self, fields: Sequence[str] = (), votes: Iterable[Any] = ()) -> None:
        self.fields = fields
        self.tallies = [Tally() for _ in fields] or [Tally()]
        for vote in votes:
            self.add(vote)

    def add(self, vote: Any) -> None:
        if not self.fields:
            self.tallies[0].add(vote)
            return
        for tally, part in zip(self.tallies, self.split(vote), strict=True):
            tally.add(part)

    def split(self, vote: Any) -> list[Any]:
        """A sample's vote in each tally."""
        if vote is None or not self.fields:
            return [vote] * len(self.tallies)
        parts = json.loads(vote)
        return [parts.get(field, ABSENT) for field in self.fields]

    @property
    def n(self) -> int:
        return self.tallies[0].n

    @property
    def weakest(self) -> Tally:
        return min(self.tallies, key=lambda tally: (tally.top - tally.second, tally.top))

    @property
    def winner(self) -> Any:
        """The winning vote. With fields it joins each field's leader, so no one sample need hold it."""
        leaders = [tally.leader for tally in self.tallies]
        if not self.fields or leaders[0] is None:
            return leaders[0]
        return json.dumps(dict(zip(self.fields, leaders, strict=True)), ensure_ascii=False, sort_keys=True)

    def agrees(self, vote: Any) -> bool:
        return vote is not None and self.split(vote) == [tally.leader for tally in self.tallies]

    def step(self, rule: AnyRule) -> Step:
        """Stop when every tally has settled; else buy what the least settled one asks for."""
        steps = [rule.step(tally.n, tally.top, tally.second) for tally in self.tallies]
        if len(steps) == 1:
            return steps[0]
        return max(steps, key=lambda step: (step.reason == PASSED_ON, step.more, step.reason == "n_max"))


class Standing(NamedTuple):
    """Where a rule stands. It has stopped when `step.more` is 0."""

    poll: Poll
    step: Step
    batches: list[int]


def walk(rule: AnyRule, votes: Sequence[Any], fields: Sequence[str] = ()) -> Standing:
    """Apply `rule` to `votes` in slot order. Only whole batches count, and votes past the stop do not."""
    poll = Poll(fields)
    batches: list[int] = []
    while (step := poll.step(rule)).more and poll.n + step.more <= len(votes):
        for vote in votes[poll.n : poll.n + step.more]:
            poll.add(vote)
        batches.append(step.more)
    return Standing(poll, step, batches)
