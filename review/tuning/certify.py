"""Fixed-sequence testing: the chance of certifying any setting that breaks the bound is at most 5%.

Rungs are tested in an order that was fixed without the data, up to the first failure. A bad rung can
be certified only if the first bad one passes its own exact test, so the whole ladder risks one test's 5%.
Past the trunk the order may fork, one ladder for each model, and the ladders then share that 5%.
"""

from collections.abc import Callable, Sequence
from itertools import count, takewhile
from typing import Literal

from earlyvote.review.tuning.settings import Setting
from earlyvote.voting.statistics import CONFIDENCE, chance_of_at_most

Status = Literal["certified", "failed", "too_few", "not_reached", "not_in_order"]
Ladder = Sequence[Setting]


def certify(
    trunk: Ladder,
    ladders: Sequence[Ladder],
    changed: Callable[[Setting], int],
    trials: int,
    max_changed: float,
) -> dict[Setting, Status]:
    """The status of every rung, in the order of testing."""
    statuses: dict[Setting, Status] = {rung: "not_reached" for ladder in (trunk, *ladders) for rung in ladder}

    def climb(ladder: Ladder, allowed: int) -> bool:
        for rung in ladder:
            if changed(rung) > allowed:
                statuses[rung] = "failed" if allowed >= 0 else "too_few"
                return False
            statuses[rung] = "certified"
        return True

    if climb(trunk, *allowances(1, trials, max_changed)):
        handed_on = -1
        for ladder, own in zip(ladders, allowances(len(ladders), trials, max_changed), strict=True):
            # A ladder that passes whole has spent none of its share, and hands it to the next.
            allowed = max(own, handed_on)
            handed_on = allowed if climb(ladder, allowed) else -1
    return statuses


def allowances(ladders: int, trials: int, max_changed: float) -> list[int]:
    """The most changed answers that each ladder may show (-1: too few trials to pass at all).

    Allowances are raised in turn for as long as the exact chances of a false pass sum to at most 5%.
    Counts are whole, so a lone test seldom uses all of its 5%, and a second ladder often comes free.
    """
    risk = 1 - CONFIDENCE
    chances = (chance_of_at_most(changed, trials, max_changed) for changed in count())
    sizes = [0.0, *takewhile(lambda size: size <= risk, chances)]
    steps = [0] * ladders
    for step in range(1, len(sizes)):
        for ladder in range(ladders):
            if sum(sizes[taken] for taken in steps) - sizes[steps[ladder]] + sizes[step] <= risk:
                steps[ladder] = step
    return [step - 1 for step in steps]
