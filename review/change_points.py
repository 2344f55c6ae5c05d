"""Has a bounded mean moved? Asked after every job, it raises a false alarm in at most 1 history in 20.

Every job begins a confidence sequence of its own. The one that begins `start` jobs in takes the share
1/log2(start + 1) - 1/log2(start + 2) of the 5%, and these shares sum to one. While the mean is steady all
the sequences hold it, so two of them that do not overlap show a change.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import log, log2
from typing import NamedTuple

from earlyvote.voting.statistics import CONFIDENCE, anytime_mean_bounds


class Stretch(NamedTuple):
    """So many `values` that sum to `total`. `start` is 1 for the first job, and rises with each."""

    start: int
    values: int
    total: float


class Estimate(NamedTuple):
    values: int
    mean: float
    lower: float
    upper: float


def splits(stretches: Sequence[Stretch], low: float, high: float) -> Iterator[tuple[Estimate, Estimate]]:
    """The mean before and since each of a few jobs. The first split has nothing before it."""
    counts = [0, *accumulate(each.values for each in stretches)]
    totals = [0.0, *accumulate(each.total for each in stretches)]

    def estimate(begin: int, end: int) -> Estimate:
        count = counts[end] - counts[begin]
        if not count:
            return Estimate(0, low, low, high)
        mean = (totals[end] - totals[begin]) / count
        thinned = int(count / _thinning(stretches[begin].start))
        return Estimate(count, mean, *anytime_mean_bounds(mean * thinned, thinned, low, high))

    size = len(stretches)
    steps = [2**power for power in range(size.bit_length())]
    for at in sorted({0, size // 2, *steps, *(size - step for step in steps)} - {size}):
        yield estimate(0, at), estimate(at, size)


def _thinning(start: int) -> float:
    """Counts divided by k cut a sequence's risk from 0.05 to 0.05 ** k, by Jensen's inequality."""
    share = 1 / log2(start + 1) - 1 / log2(start + 2)
    return 1 + log(share) / log(1 - CONFIDENCE)
