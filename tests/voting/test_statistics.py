from bisect import bisect_left
from math import comb

import numpy as np
import pytest

from earlyvote.voting.errors import InputError
from earlyvote.voting.statistics import anytime_bounds, anytime_mean_bounds, trials_needed, upper_bound


def alarms(true_share, audits, raises_alarm, runs=2000):
    """The share of runs that ever raise the alarm, looking after every audit."""
    counts = (np.random.default_rng(0).random((runs, audits)) < true_share).cumsum(axis=1)
    fewest, thresholds = 0, []
    for n in range(1, audits + 1):
        while fewest <= n and not raises_alarm(fewest, n):
            fewest += 1
        thresholds.append(fewest)
    return (counts >= thresholds).any(axis=1).mean()


@pytest.mark.parametrize(("changed", "n"), [(0, 1), (0, 299), (1, 494), (5, 100), (50, 100), (99, 100)])
@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_the_upper_bound_is_where_so_few_changes_become_unlikely(changed, n, confidence):
    share = upper_bound(changed, n, confidence)
    tail = sum(comb(n, k) * share**k * (1 - share) ** (n - k) for k in range(changed + 1))
    assert tail == pytest.approx(1 - confidence)


def test_the_upper_bound_on_millions_agrees_with_the_normal_approximation():
    assert upper_bound(2_000_000, 5_000_000) == pytest.approx(0.4 + 1.6449 * (0.24 / 5e6) ** 0.5, abs=1e-6)


def test_nothing_is_known_without_trials_or_when_every_answer_changed():
    assert upper_bound(0, 0) == upper_bound(7, 7) == 1
    assert anytime_bounds(0, 0) == (0, 1)


def test_with_no_change_299_trials_certify_one_percent_and_598_half_of_one():
    assert (trials_needed(0, 0.01), trials_needed(0, 0.005)) == (299, 598)


@pytest.mark.parametrize(("changed", "limit"), [(1, 0.01), (4, 0.02), (30, 0.5), (0, 0.99)])
def test_trials_needed_is_the_fewest_that_meet_the_limit(changed, limit):
    fewest = bisect_left(range(2000), True, lo=changed, key=lambda n: upper_bound(changed, n) <= limit)
    assert trials_needed(changed, limit) == fewest


@pytest.mark.parametrize("share", [0.01, 0.08])
def test_looking_after_every_audit_raises_few_false_alarms(share):
    assert alarms(share, 1000, lambda k, n: anytime_bounds(k, n)[0] > share) <= 0.05


def test_the_anytime_upper_bound_seldom_falls_below_the_truth():
    assert alarms(0.95, 500, lambda same, n: anytime_bounds(n - same, n)[1] < 0.05) <= 0.05


def test_a_fixed_bound_would_raise_many_false_alarms():
    assert alarms(0.01, 1000, lambda k, n: 1 - upper_bound(n - k, n) > 0.01) > 0.15


def test_eight_percent_is_told_from_one_within_a_hundred_audits():
    assert alarms(0.08, 100, lambda k, n: anytime_bounds(k, n)[0] > 0.01) > 0.9


def test_mean_bounds_hold_the_true_mean_throughout_and_narrow():
    totals = np.random.default_rng(0).choice([3, 20], p=[0.9, 0.1], size=(40, 2000)).cumsum(axis=1)
    runs = [[anytime_mean_bounds(run[n - 1], n, 3, 20) for n in (5, 20, 100, 500, 2000)] for run in totals]
    assert sum(any(not low <= 4.7 <= high for low, high in run) for run in runs) <= 2
    assert all(run[-1][1] - run[-1][0] < 1 for run in runs)


@pytest.mark.parametrize(
    "call", [lambda: upper_bound(3, 2), lambda: anytime_bounds(-1, 2), lambda: trials_needed(0, 0)]
)
def test_impossible_counts_are_refused(call):
    with pytest.raises(InputError):
        call()
