import asyncio
import re
import subprocess
import sys
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from earlyvote import InputError, Rule, Voter, adaptive_self_consistency

PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
votes = st.lists(st.sampled_from(["a", "b", "c", 0]), min_size=20, max_size=20)


def dealing(*samples):
    deck = cycle(samples)
    return lambda question, n: list(islice(deck, n))


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", PAGE, re.S), ids=lambda _: "")
def test_the_examples_in_the_docs_hold(example):
    exec(example, {"__name__": __name__})


@settings(derandomize=True, deadline=None)
@given(votes, st.integers(1, 6), st.floats(0, 1), st.integers(1, 4))
def test_adaptive_self_consistency_stops_at_the_first_batch_that_reaches_tau(deck, n_min, tau, delta):
    sizes = [*range(n_min, 20, delta), 20]
    total = next((n for n in sizes if max(Counter(deck[:n]).values()) / n >= tau), 20)
    leader = Counter(deck[:total]).most_common(1)[0][0]
    assert adaptive_self_consistency(dealing(*deck), "q", n_min, 20, tau, delta) == (leader, total)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(votes, st.sampled_from(["lead", "ratio", "flip", "beta", "fixed"]))
def test_sync_and_async_agree_under_every_rule(deck, name):
    deal, voter = dealing(*deck), Voter(Rule(name))

    async def generate(question, n):
        return deal(question, n)

    assert asyncio.run(voter.avote(generate, "q")) == voter.vote(dealing(*deck), "q")


def test_samples_with_no_answer_are_counted_but_never_win():
    assert adaptive_self_consistency(dealing(None, None, "a"), "q", n_max=5) == ("a", 5)
    assert Voter().vote(dealing(None), "q").status == "no_answer"


@pytest.mark.parametrize(
    ("cheap", "expected"),
    [("aaa", ("first", 3, {"a": 3})), ("aab", ("model", 6, {"b": 3})), (["a", None], ("model", 6, {"b": 3}))],
)
def test_the_cheap_answer_stands_only_if_unanimous_and_the_tallies_stay_apart(cheap, expected):
    result = Voter().vote(dealing("b"), "q", first=dealing(*cheap))
    assert (result.answered_by, result.samples, result.votes) == expected


class Part(BaseModel):
    name: str
    weight: float
    inside: "Part | None" = None


def test_a_model_that_refers_to_itself_is_still_voted_by_field():
    samples = [{"name": "a", "weight": 1}, {"name": "b", "weight": 2}, {"name": "c", "weight": 2.0}]
    result = Voter(Rule("fixed", 4), schema=Part).vote(dealing(*samples, {"name": "a", "weight": 3}), "q")
    assert result.answer == {"name": "a", "weight": 2}
    assert result.field_ratios == {"name": 0.5, "weight": 0.5, "inside": 1}


def test_parsed_values_are_read_like_text():
    assert Voter(kind="number").vote(dealing(12, 12.0, "Answer: 12"), "q").votes == {"12": 3}


async def waits(question, n):
    return ["a"] * n


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: adaptive_self_consistency(dealing(1), "q", n_min=9, n_max=5), r"n_min \(9\) is above n_max"),
        (lambda: adaptive_self_consistency(dealing(1), "q", tau=65), "tau must be between 0 and 1"),
        (lambda: adaptive_self_consistency(dealing(1), "q", batch_delta=0), "batch_delta must be"),
        (lambda: adaptive_self_consistency(lambda q, n: ["a"], "q"), "asked for 3 answers but returned 1"),
        (lambda: adaptive_self_consistency(lambda q, n: "abc", "q"), "list of 3 answers, not str"),
        (lambda: adaptive_self_consistency(dealing([1]), "q"), "A list cannot be counted"),
        (lambda: adaptive_self_consistency(waits, "q"), "avote"),
        (lambda: asyncio.run(Voter().avote(dealing(1), "q")), "use vote"),
        (lambda: Voter(Rule(tau=0.5)), "tau belongs to the rule ratio"),
        (lambda: Voter("lead"), "must be a Rule"),
        (lambda: Voter(first_agree=0), "first_agree"),
        (lambda: Voter(schema=Part, vote_fields=["size"]), "no field 'size'"),
        (lambda: Voter(kind="text").vote(dealing(Part(name="a", weight=1)), "q"), "completion's text"),
    ],
)
def test_a_mistake_gets_an_error_that_names_it(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_the_library_loads_none_of_the_queue():
    code = "import sys; from earlyvote import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "earlyvote.voting.library" in loaded
    assert not loaded & {"celery", "sqlalchemy", "redis", "aiohttp"}


def test_the_answer_is_spelled_as_most_of_its_samples_spelled_it():
    result = Voter(kind="text").vote(lambda question, n: ["LISBON", "Lisbon", "Lisbon"], "Capital?")
    assert (result.answer, result.votes) == ("Lisbon", {"Lisbon": 3})
