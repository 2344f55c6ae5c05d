"""One model's recorded samples, dealt in seeded orders, with what they cost."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earlyvote.models.prices import Price
from earlyvote.review.recordings import Recording
from earlyvote.voting.replay import Codebook, Replay, Stops

Floats = NDArray[np.float64]


class Hand(NamedTuple):
    """One question's samples in one order."""

    answers: list[str | None]
    tokens: list[int]
    prompt_tokens: int


class Billing(NamedTuple):
    price: Price
    counts_tokens: bool
    """Without token counts, every sample costs one output token."""
    prompt_per_sample: bool


def deal(rows: Sequence[Recording], depth: int, orders: int, seed: str) -> list[Hand]:
    """`orders` hands for each question in turn. Seeding by id keeps them whatever else the file holds."""
    hands = []
    for row in rows:
        random, tokens = Random(f"{seed} {row.id}"), row.tokens or [0] * len(row.answers)
        for _ in range(orders):
            slots = random.sample(range(len(row.answers)), depth)
            hands.append(
                Hand([row.answers[at] for at in slots], [tokens[at] for at in slots], row.prompt_tokens)
            )
    return hands


class Stage:
    def __init__(self, book: Codebook, hands: Sequence[Hand], billing: Billing) -> None:
        self.replay = Replay(book.encode([hand.answers for hand in hands]))
        known = np.array([hand.tokens for hand in hands]) * billing.counts_tokens
        tokens = np.where(known > 0, known, known[known > 0].mean() if known.any() else 1.0)
        prompt = (
            np.array([hand.prompt_tokens for hand in hands]) * billing.counts_tokens * billing.price.input
        )
        each = tokens * billing.price.output + prompt[:, None] * billing.prompt_per_sample
        self._spent = np.cumsum(each, axis=1)
        self._per_batch = prompt * (not billing.prompt_per_sample)

    def cost(self, stops: Stops) -> Floats:
        spent = self._spent[np.arange(len(self._spent)), stops.samples - 1]
        return np.asarray(spent + stops.batches * self._per_batch)
