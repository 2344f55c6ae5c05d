"""Turns recordings into trials, one for each distinct question, and measures settings on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earlyvote.models.prices import Price
from earlyvote.review.recordings import Recording, distinct
from earlyvote.review.tuning.settings import MOST_FIRST_AGREE, Setting
from earlyvote.review.tuning.stages import Billing, Floats, Stage, deal
from earlyvote.voting.errors import InputError
from earlyvote.voting.replay import Codebook, Flags, Integers
from earlyvote.voting.rules import Rule, Unanimity
from earlyvote.voting.tally import ABSENT, Poll

USUAL_REFERENCE = 20
MOST_ORDERS, ENOUGH_REPLAYS = 20, 5000


@dataclass(frozen=True)
class ModelRecordings:
    name: str
    recordings: Sequence[Recording]
    price: Price | None = None


class Outcome(NamedTuple):
    """What a setting did, by [question, order]. `right` holds only the questions with gold."""

    samples: Integers
    first_samples: Integers
    batches: Integers
    cost: Floats
    changed: Flags
    right: Flags

    @property
    def changed_trials(self) -> int:
        """A question is one trial, so only its first order counts towards a bound."""
        return int(self.changed[:, 0].sum())


class Trials:
    """The questions that every model recorded in full.

    A small set is dealt in several orders, unless `orders` says how many, which steadies the means.
    """

    def __init__(
        self,
        strong: ModelRecordings,
        cheap: Sequence[ModelRecordings] = (),
        *,
        reference: int | None = USUAL_REFERENCE,
        seed: int = 0,
        orders: int | None = None,
        prompt_per_sample: bool = False,
    ) -> None:
        _check_models(strong, cheap)
        self.reference = min(USUAL_REFERENCE, _most_samples(strong)) if reference is None else reference
        self.full_vote = Setting(Rule("fixed", self.reference))
        self.depths = {model.name: max(1, min(MOST_FIRST_AGREE, _most_samples(model))) for model in cheap}
        depths = {strong.name: self.reference, **self.depths}
        whole = {model.name: _whole(model, depths[model.name]) for model in (strong, *cheap)}
        rows = _joined(whole)
        self.count = len(rows[strong.name])
        self.too_short = len({recording.id for recording in strong.recordings}) - len(whole[strong.name])
        self.unmatched = len(whole[strong.name]) - self.count
        self.orders = orders or max(1, min(MOST_ORDERS, ENOUGH_REPLAYS // self.count))
        self.fields = _shared_fields([recording for held in rows.values() for recording in held])
        self.counts_tokens = all(any(any(row.tokens) for row in held) for held in rows.values())
        self.priced = _is_priced(strong)
        book = Codebook(self.fields)

        def stage(model: ModelRecordings, role: str) -> Stage:
            hands = deal(rows[model.name], depths[model.name], self.orders, f"{seed} {role}")
            price = model.price if model.price and self.priced else Price(1, 1, 1)
            return Stage(book, hands, Billing(price, self.counts_tokens, prompt_per_sample))

        self._strong = stage(strong, "strong")
        self._cheap = {model.name: stage(model, "cheap") for model in cheap}
        self._reference_votes = self._strong.replay.leaders(self.reference)
        self._gold = _Gold(book, rows[strong.name], self.fields)

    def outcome(self, setting: Setting) -> Outcome:
        stops = self._strong.replay.stops(setting.rule)
        samples, batches, first_samples = stops.samples, stops.batches, np.zeros_like(stops.samples)
        cost, answers = self._strong.cost(stops), self._strong.replay.leaders(samples)
        if setting.first:
            cheap = self._cheap[setting.first]
            first = cheap.replay.stops(Unanimity(setting.first_agree))
            first_samples, passed_on = first.samples, first.passed_on
            samples, batches = first_samples + samples * passed_on, first.batches + batches * passed_on
            cost = cheap.cost(first) + cost * passed_on
            answers = np.where(passed_on[:, None], answers, cheap.replay.leaders(first_samples))
        shape = self.count, self.orders
        return Outcome(
            samples.reshape(shape),
            first_samples.reshape(shape),
            batches.reshape(shape),
            cost.reshape(shape),
            changed=(answers != self._reference_votes).any(axis=1).reshape(shape),
            right=self._gold.right(answers.reshape(*shape, -1)),
        )


class _Gold:
    """The gold answers. With fields, only those that the gold names are judged."""

    def __init__(self, book: Codebook, rows: list[Recording], fields: Sequence[str]) -> None:
        poll = Poll(fields)
        named = np.array([[part not in (None, ABSENT) for part in poll.split(row.gold)] for row in rows])
        self._rows = np.flatnonzero(named.any(axis=1))
        self._unnamed = ~named[self._rows, None]
        self._codes = book.encode([[row.gold] for row in rows])[self._rows]

    def right(self, answers: Integers) -> Flags:
        return np.asarray(((answers[self._rows] == self._codes) | self._unnamed).all(axis=2))


def _joined(whole: dict[str, dict[str, Recording]]) -> dict[str, list[Recording]]:
    ids = sorted(set.intersection(*map(set, whole.values())))
    if not ids:
        raise InputError(f"The recordings of {', '.join(whole)} have no question id in common.")
    return {name: [held[key] for key in ids] for name, held in whole.items()}


def _most_samples(model: ModelRecordings) -> int:
    return max((len(recording.answers) for recording in model.recordings), default=0)


def _whole(model: ModelRecordings, depth: int) -> dict[str, Recording]:
    whole = {row.id: row for row in distinct(model.recordings) if len(row.answers) >= depth}
    if not whole:
        raise InputError(
            f"No question of {model.name} has {depth} samples: the most is {_most_samples(model)}. "
            "Record more samples, or lower --n-max."
        )
    return whole


def _shared_fields(rows: list[Recording]) -> list[str]:
    for row in rows:
        if set(row.fields) != set(rows[0].fields):
            raise InputError(
                f"Question {rows[0].id!r} votes on the fields {rows[0].fields}, "
                f"but {row.id!r} on {row.fields}. Tune one kind of question at a time."
            )
    return rows[0].fields


def _is_priced(model: ModelRecordings) -> bool:
    return model.price is not None and model.price.output > 0


def _check_models(strong: ModelRecordings, cheap: Sequence[ModelRecordings]) -> None:
    names = [model.name for model in (strong, *cheap)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The model {repeated[0]} is given twice.")
    if _most_samples(strong) < 2:
        raise InputError(f"No question of {strong.name} has two samples, so there is no vote to replay.")
    unpriced = [model.name for model in cheap if model.price is None] + [strong.name] * (
        not _is_priced(strong)
    )
    if cheap and unpriced:
        raise InputError(
            f"Models are compared by money, but {unpriced[0]} has no price. "
            f"Give --price {unpriced[0]}=USD, for a million output tokens."
        )
