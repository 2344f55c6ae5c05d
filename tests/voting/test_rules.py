from fractions import Fraction
from functools import cache

import pytest

from earlyvote.voting.errors import InputError
from earlyvote.voting.rules import PASSED_ON, Rule, Step, Unanimity


def tallies(n_max):
    return [
        (n, top, second)
        for n in range(1, n_max + 1)
        for top in range(n + 1)
        for second in range(min(top, n - top) + 1)
    ]


@pytest.mark.parametrize(
    ("rule", "tally", "step"),
    [
        (Rule(), (0, 0, 0), Step(3)),
        (Rule(), (3, 3, 0), Step(0, "lead")),
        (Rule(), (3, 2, 1), Step(2)),
        (Rule(), (3, 0, 0), Step(3)),
        (Rule(), (19, 10, 8), Step(0, "decided")),
        (Rule(), (19, 10, 9), Step(1)),
        (Rule(), (20, 10, 10), Step(0, "n_max")),
        (Rule(n_min=5), (0, 0, 0), Step(5)),
        (Rule(batch_delta=4), (3, 2, 1), Step(4)),
        (Rule(n_max=1), (0, 0, 0), Step(1)),
        (Rule("ratio"), (0, 0, 0), Step(3)),
        (Rule("ratio"), (3, 2, 1), Step(0, "ratio")),
        (Rule("ratio"), (5, 3, 2), Step(2)),
        (Rule("ratio"), (19, 12, 1), Step(1)),
        (Rule("ratio"), (20, 13, 7), Step(0, "ratio")),
        (Rule("ratio", tau=0), (3, 0, 0), Step(2)),
        (Rule("ratio", n_max=2), (0, 0, 0), Step(2)),
        (Rule("beta"), (0, 0, 0), Step(4)),
        (Rule("beta"), (6, 5, 1), Step(1)),
        (Rule("beta"), (7, 6, 1), Step(0, "beta")),
        (Rule("flip"), (0, 0, 0), Step(5)),
        (Rule("fixed"), (0, 0, 0), Step(20)),
        (Rule("fixed"), (20, 20, 0), Step(0, "n_max")),
        (Rule(give_up_after=6), (6, 1, 1), Step(0, "scattered")),
        (Rule(give_up_after=6), (6, 2, 1), Step(2)),
        (Rule(give_up_after=5), (3, 1, 1), Step(2)),
        (Unanimity(), (3, 3, 0), Step(0, "unanimous")),
        (Unanimity(), (3, 2, 1), Step(0, PASSED_ON)),
        (Unanimity(), (3, 2, 0), Step(0, PASSED_ON)),
        (Unanimity(1), (0, 0, 0), Step(1)),
    ],
)
def test_a_rule_stops_or_buys_as_documented(rule, tally, step):
    assert rule.step(*tally) == step


@pytest.mark.parametrize("name", ["lead", "ratio", "flip", "beta", "fixed"])
def test_no_rule_buys_past_n_max_or_stops_without_a_reason(name):
    rule = Rule(name, n_max=12)
    for n, top, second in tallies(12):
        more, reason = rule.step(n, top, second)
        assert n + more <= 12
        assert (more == 0) == (reason is not None)


@pytest.mark.parametrize("name", ["lead", "flip", "beta"])
def test_a_batch_is_the_fewest_samples_that_could_stop_the_rule(name):
    rule = Rule(name, n_max=12)
    for n, top, second in tallies(12):
        more = rule.step(n, top, second).more
        stops = [rule.step(n + extra, top + extra, second).more == 0 for extra in range(more + 1)]
        assert stops == [False] * more + [True]


def test_flip_stops_when_an_urn_says_that_the_runner_up_is_unlikely_to_catch_up():
    @cache
    def catch_up(top, second, left):
        if not left:
            return Fraction(second >= top)
        leader = Fraction(top + 1, top + second + 2)
        return leader * catch_up(top + 1, second, left - 1) + (1 - leader) * catch_up(
            top, second + 1, left - 1
        )

    for n, top, second in tallies(19):
        stops = Rule("flip", risk=0.03).step(n, top, second).more == 0
        assert stops == (catch_up(top, second, 20 - n) < 0.03)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "best"}, "no rule 'best'"),
        ({"n_min": 21}, r"n_min \(21\) is above n_max \(20\)"),
        ({"n_max": 0}, "n_max must be a whole number"),
        ({"lead": 2.5}, "lead must be a whole number"),
        ({"give_up_after": -1}, "give_up_after must be a whole number"),
        ({"name": "ratio", "tau": 1.5}, "tau must be between 0 and 1"),
        ({"name": "flip", "risk": float("nan")}, "risk must be between 0 and 1"),
        ({"tau": 0.7}, "tau belongs to the rule ratio"),
    ],
)
def test_settings_that_make_no_sense_are_refused_by_name(options, cause):
    with pytest.raises(InputError, match=cause):
        Rule(**options)
