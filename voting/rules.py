"""Stopping rules. Each is a pure function of (samples, top votes, runner-up votes)."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import comb
from typing import Literal, NamedTuple

from earlyvote.voting.errors import InputError

RuleName = Literal["lead", "ratio", "flip", "beta", "fixed"]

MOST_SAMPLES = 500
OPTIONS: dict[str, dict[str, float | None]] = {
    "lead": {"lead": 3, "n_min": None, "batch_delta": None},
    "ratio": {"tau": 0.65, "n_min": 3, "batch_delta": 2},
    "flip": {"risk": 0.01, "n_min": None, "batch_delta": None},
    "beta": {"confidence": 0.95, "n_min": None, "batch_delta": None},
    "fixed": {},
}
"""The options that each rule takes beside `n_max`, with their defaults."""
OPTION_NAMES = ("n_min", "batch_delta", "lead", "tau", "risk", "confidence")


class Step(NamedTuple):
    """Buy `more` samples, or, when that is 0, stop for `reason`."""

    more: int
    reason: str | None = None


@dataclass(frozen=True)
class Rule:
    """When to stop buying samples. Options left out take the rule's defaults."""

    name: RuleName = "lead"
    n_max: int = 20
    n_min: int | None = None
    batch_delta: int | None = None
    lead: int | None = None
    tau: float | None = None
    risk: float | None = None
    confidence: float | None = None
    give_up_after: int | None = None
    """Stop at this many samples if no vote has repeated."""

    def __post_init__(self) -> None:
        _check(self)
        for option, default in OPTIONS[self.name].items():
            if getattr(self, option) is None and default is not None:
                object.__setattr__(self, option, min(default, self.n_max) if option == "n_min" else default)

    def step(self, n: int, top: int, second: int) -> Step:
        return _step(self, n, top, second)


@dataclass(frozen=True)
class Unanimity:
    """The cheap stage's rule: `n_max` samples must all agree, else the question is passed on."""

    n_max: int = 3

    def __post_init__(self) -> None:
        _check_count("first_agree", self.n_max)

    def step(self, n: int, top: int, second: int) -> Step:
        if top < n:
            return Step(0, PASSED_ON)
        if n >= self.n_max:
            return Step(0, "unanimous")
        # All at once: stopping after two would save 1% of the cost, and bill the prompt twice.
        return Step(self.n_max - n)


PASSED_ON = "passed_on"
AnyRule = Rule | Unanimity


@lru_cache(maxsize=1 << 16)
def _step(rule: Rule, n: int, top: int, second: int) -> Step:
    if reason := _stop_reason(rule, n, top, second):
        return Step(0, reason)
    more = _batch(rule, n, top, second)
    if rule.give_up_after and top <= 1 and n < rule.give_up_after:
        return Step(min(more, rule.give_up_after - n))
    return Step(more)


def _batch(rule: Rule, n: int, top: int, second: int) -> int:
    left = rule.n_max - n
    if n == 0 and rule.name == "ratio":
        return rule.n_min or 1
    if n > 0 and rule.batch_delta:
        return min(rule.batch_delta, left)
    # Another vote for the leader never unsettles a tally, so the fewest that stop it can be bisected.
    return bisect_left(
        range(left), True, lo=1, key=lambda more: bool(_stop_reason(rule, n + more, top + more, second))
    )


def _stop_reason(rule: Rule, n: int, top: int, second: int) -> str | None:
    if n < (rule.n_min or 1):
        return None
    left = rule.n_max - n
    if _SETTLED[rule.name](rule, n, top, second):
        return rule.name
    if left <= 0:
        return "n_max"
    if rule.name in ("lead", "flip", "beta") and top - second > left:
        return "decided"
    if rule.give_up_after and n >= rule.give_up_after and top <= 1:
        return "scattered"
    return None


@lru_cache(maxsize=1 << 16)
def _catch_up_chance(top: int, second: int, left: int) -> float:
    """Beta-binomial chance that the runner-up at least draws level, under a uniform prior."""
    needed = (top - second + left + 1) // 2
    ways, term = 0, comb(second + left, left)
    for won in range(left, needed - 1, -1):
        ways += term
        term = term * won * (top + left - won + 1) // ((second + won) * (left - won + 1))
    return ways / comb(top + second + left + 1, left)


@lru_cache(maxsize=1 << 16)
def _leader_chance(top: int, second: int) -> float:
    """P(p > 1/2) for p ~ Beta(top + 1, second + 1), as a binomial tail."""
    trials = top + second + 1
    return 1 - float(Fraction(sum(comb(trials, k) for k in range(second + 1)), 2**trials))


_SETTLED: dict[str, Callable[[Rule, int, int, int], bool]] = {
    "lead": lambda rule, n, top, second: top - second >= (rule.lead or 0),
    "ratio": lambda rule, n, top, second: top > 0 and top / n >= (rule.tau or 0),
    "flip": lambda rule, n, top, second: (
        top > second and n < rule.n_max and _catch_up_chance(top, second, rule.n_max - n) < (rule.risk or 0)
    ),
    "beta": lambda rule, n, top, second: (
        top > second and _leader_chance(top, second) >= (rule.confidence or 0)
    ),
    "fixed": lambda rule, n, top, second: False,
}


def _check(rule: Rule) -> None:
    if rule.name not in OPTIONS:
        raise InputError(f"There is no rule {rule.name!r}. The rules are {', '.join(OPTIONS)}.")
    _check_count("n_max", rule.n_max)
    if rule.give_up_after is not None:
        _check_count("give_up_after", rule.give_up_after)
    for option in OPTION_NAMES:
        value = getattr(rule, option)
        if value is None:
            continue
        if option not in OPTIONS[rule.name]:
            owners = " or ".join(name for name, options in OPTIONS.items() if option in options)
            raise InputError(f"{option} belongs to the rule {owners}, but the rule is {rule.name}.")
        if option in ("n_min", "batch_delta", "lead"):
            _check_count(option, value)
        elif not isinstance(value, int | float) or not 0 <= value <= 1:
            raise InputError(f"{option} must be between 0 and 1, not {value!r}.")
    if rule.n_min and rule.n_min > rule.n_max:
        raise InputError(f"n_min ({rule.n_min}) is above n_max ({rule.n_max}).")


def _check_count(option: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= MOST_SAMPLES:
        raise InputError(f"{option} must be a whole number from 1 to {MOST_SAMPLES}, not {value!r}.")
