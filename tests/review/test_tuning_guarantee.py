from math import comb

import numpy as np
import pytest

from benchmarks import certification, recordings, tune_savings
from earlyvote.review.tuning.certify import allowances, certify

needs_recordings = pytest.mark.skipif(not recordings.FOLDER.is_dir(), reason=recordings.ABSENT)


def test_testing_stops_at_the_first_failure_however_good_later_rungs_look():
    statuses = certify("abc", ["d"], {"a": 0, "b": 9, "c": 0, "d": 0}.get, 500, 0.01)
    assert list(statuses.values()) == ["certified", "failed", "not_reached", "not_reached"]


def test_a_ladder_that_passes_whole_hands_its_share_on():
    assert certify("a", ["b", "c"], {"a": 0, "b": 0, "c": 0}.get, 299, 0.01)["c"] == "certified"
    assert certify("a", ["b", "c"], {"a": 0, "b": 1, "c": 0}.get, 299, 0.01)["c"] == "too_few"


@pytest.mark.parametrize("ladders", [1, 2, 3, 7])
@pytest.mark.parametrize("trials", [100, 299, 494, 1500])
def test_the_ladders_together_risk_at_most_five_percent_and_waste_none(ladders, trials):
    def risk(allowed):
        return sum(
            comb(trials, k) * 0.01**k * 0.99 ** (trials - k) for most in allowed for k in range(most + 1)
        )

    allowed = allowances(ladders, trials, 0.01)
    assert risk(allowed) <= 0.05 < risk([*allowed[:-1], allowed[-1] + 1])


def test_when_every_ladder_is_just_over_the_limit_few_tunings_certify_one():
    random, broken = np.random.default_rng(0), 0
    for _ in range(1500):
        changed = dict(zip("abcdef", random.binomial(480, 0.0101, 6), strict=True)) | {"safe": 0}
        statuses = certify(["safe"], ["ab", "cd", "ef"], changed.get, 480, 0.01)
        broken += list(statuses.values()).count("certified") > 1
    assert 0 < broken / 1500 <= 0.05


@needs_recordings
def test_on_real_answers_a_certified_setting_seldom_breaks_its_bound():
    case = certification.Case("aime2025", False, 0.025, 200)
    certified, broken = certification.simulate(case, tunings=40, truth_orders=30)
    assert certified == 40
    assert broken <= 2


@needs_recordings
def test_tuning_on_half_of_math500_mostly_saves_a_quarter_on_the_rest():
    assert sum(tune_savings.saving(seed, quick=True) >= 0.25 for seed in range(20)) >= 12
