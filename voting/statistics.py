"""Bounds on a share: exact ones for a count fixed beforehand, anytime-valid ones for a running count."""

from bisect import bisect_left
from collections.abc import Callable
from math import ceil, exp, lgamma, log, log1p

from earlyvote.voting.errors import InputError

CONFIDENCE = 0.95
_PRIOR = ((0.9, 1, 15), (0.1, 1, 1))
"""(weight, a, b) of the Beta mixture behind the anytime bounds. It is sharpest for shares of 1 to 15%."""


def upper_bound(changed: int, n: int, confidence: float = CONFIDENCE) -> float:
    """The exact one-sided (Clopper-Pearson) bound on a share seen `changed` times in `n` trials."""
    _check_counts(changed, n)
    if not 0.5 <= confidence < 1:
        raise InputError(f"confidence must be at least 0.5 and below 1, not {confidence!r}.")
    if changed == n:
        return 1.0
    return _edge(lambda share: chance_of_at_most(changed, n, share) <= 1 - confidence, changed / n, 1.0)


def trials_needed(changed: int, max_changed: float, confidence: float = CONFIDENCE) -> int:
    """The fewest trials in all that put `upper_bound` within `max_changed`, if no further answer changes."""
    if not 0 < max_changed < 1:
        raise InputError(f"max_changed must be above 0 and below 1, not {max_changed!r}.")

    def enough(n: int) -> bool:
        return chance_of_at_most(changed, n, max_changed) <= 1 - confidence

    low = high = ceil(changed / max_changed) + 1
    while not enough(high):
        high *= 2
    return bisect_left(range(high), True, lo=low, key=enough)


def anytime_bounds(changed: float, n: int) -> tuple[float, float]:
    """A 95% confidence sequence for a share: it holds however often it is looked at.

    It keeps each share that the data do not make 20 times less likely than a fixed mixture of
    shares does. By Ville's inequality, the true share is ever dropped in at most 1 run in 20.
    """
    _check_counts(changed, n)
    if n == 0:
        return 0.0, 1.0
    same = n - changed
    logs = [log(weight) + _log_beta(a + changed, b + same) - _log_beta(a, b) for weight, a, b in _PRIOR]
    floor = max(logs) + log(sum(exp(part - max(logs)) for part in logs)) + log(1 - CONFIDENCE)

    def dropped(share: float) -> bool:
        return changed * log(share) + same * log1p(-share) <= floor

    return _edge(dropped, changed / n, 0.0), _edge(dropped, changed / n, 1.0)


def anytime_mean_bounds(total: float, n: int, low: float, high: float) -> tuple[float, float]:
    """The same for the mean of `n` values that sum to `total` and each lie from `low` to `high`.

    No bounded value spreads more than a coin with its mean, so the bounds on a share hold for it.
    """
    span = high - low
    if span <= 0:
        return low, high
    lower, upper = anytime_bounds(min(max((total - n * low) / span, 0), n), n)
    return low + span * lower, low + span * upper


def chance_of_at_most(k: int, n: int, share: float) -> float:
    """P(Binomial(n, share) <= k), for k up to about the mean: there the terms fall fast from k downwards."""
    term = total = 1.0
    for j in range(k, 0, -1):
        term *= j * (1 - share) / ((n - j + 1) * share)
        total += term
        if term < 1e-17 * total:
            break
    return total * exp(k * log(share) + (n - k) * log1p(-share) - log(n + 1) - _log_beta(k + 1, n - k + 1))


def _edge(outside: Callable[[float], bool], inner: float, outer: float) -> float:
    """Where `outside` turns true on the way from `inner` to `outer`, rounded outwards."""
    while abs(outer - inner) > 1e-13:
        middle = (inner + outer) / 2
        inner, outer = (inner, middle) if outside(middle) else (middle, outer)
    return outer


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _check_counts(changed: float, n: int) -> None:
    if not 0 <= changed <= n:
        raise InputError(f"{changed} cannot be counted in {n} trials.")
