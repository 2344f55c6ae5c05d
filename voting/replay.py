"""Walking a rule over many recorded questions at once. It gives what `tally.walk` gives for each."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earlyvote.voting.errors import InputError
from earlyvote.voting.rules import PASSED_ON, AnyRule
from earlyvote.voting.tally import Poll

Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
NO_VOTE = -1


class Stops(NamedTuple):
    """Where a rule stopped, one entry a question."""

    samples: Integers
    batches: Integers
    passed_on: Flags


class Codebook:
    """Numbers the votes, so that replays of different models and the gold answers can be compared."""

    def __init__(self, fields: Sequence[str] = ()) -> None:
        self._poll = Poll(fields)
        self._parts: dict[Hashable, int] = {None: NO_VOTE}
        self._votes: dict[Hashable, list[int]] = {}

    def encode(self, questions: Sequence[Sequence[Hashable]]) -> Integers:
        """Codes by [question, slot, tally]. Every question holds the same number of votes."""
        for vote in {vote for votes in questions for vote in votes}.difference(self._votes):
            parts = self._poll.split(vote)
            self._votes[vote] = [self._parts.setdefault(part, len(self._parts)) for part in parts]
        codes = [code for votes in questions for vote in votes for code in self._votes[vote]]
        return np.array(codes, dtype=np.int32).reshape(len(questions), -1, len(self._poll.tallies))


class Replay:
    """Every question's tallies after each number of samples, counted once and shared by all rules."""

    def __init__(self, codes: Integers) -> None:
        self.questions, self.depth, tallies = codes.shape
        self._leaders = np.full((self.depth + 1, self.questions, tallies), NO_VOTE, dtype=np.int32)
        self._states = np.zeros_like(self._leaders)
        self._counts = [[(0, 0)]]
        """For each n, the (top, second) pairs that occur. `_states` points into them."""
        self._count(codes)

    def stops(self, rule: AnyRule) -> Stops:
        if rule.n_max > self.depth:
            raise InputError(f"A rule with n_max {rule.n_max} cannot be replayed on {self.depth} samples.")
        samples, batches = np.zeros((2, self.questions), dtype=np.int32)
        passed_on = np.zeros(self.questions, dtype=bool)
        for n in range(rule.n_max + 1):
            rows = np.flatnonzero(samples == n)
            if rows.size:
                more, passed_on[rows] = self._step(rule, n, rows)
                samples[rows] += more
                batches[rows] += more > 0
        return Stops(samples, batches, passed_on)

    def leaders(self, samples: Integers | int) -> Integers:
        """The leading code by [question, tally] after that many samples."""
        return np.asarray(self._leaders[samples, np.arange(self.questions)])

    def _step(self, rule: AnyRule, n: int, rows: Integers) -> tuple[Integers, Flags]:
        """Ask the rule once for each tally that occurs, and join the fields' steps as `Poll.step` does."""
        states = self._states[n, rows].T.copy()
        more = np.zeros(len(self._counts[n]), dtype=np.int32)
        passed_on = np.zeros(len(more), dtype=bool)
        for state in np.flatnonzero(np.bincount(states.ravel())).tolist():
            step = rule.step(n, *self._counts[n][state])
            more[state], passed_on[state] = step.more, step.reason == PASSED_ON
        leaving = passed_on[states].max(axis=0)
        return np.where(leaving, 0, more[states].max(axis=0)), leaving

    def _count(self, codes: Integers) -> None:
        top, second, leader_seen = np.zeros((3, *self._leaders.shape[1:]), dtype=np.int32)
        for slot in range(self.depth):
            vote = codes[:, slot]
            same = codes[:, : slot + 1] == vote[:, None]
            count, seen = same.sum(axis=1) * (vote != NO_VOTE), same.argmax(axis=1)
            leads = (count > top) | ((count == top) & (seen < leader_seen))
            self._leaders[slot + 1] = np.where(leads, vote, self._leaders[slot])
            leader_seen = np.where(leads, seen, leader_seen)
            second = np.where(count > top, second, np.maximum(second, count))
            top = np.maximum(top, count)
            pairs, states = np.unique(top * (self.depth + 1) + second, return_inverse=True)
            self._states[slot + 1] = states.reshape(top.shape)
            self._counts.append([divmod(pair, self.depth + 1) for pair in pairs.tolist()])
