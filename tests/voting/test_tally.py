import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyvote.voting.rules import PASSED_ON, Rule, Unanimity
from earlyvote.voting.tally import Poll, Tally, walk


def objects(*votes):
    return [vote and json.dumps(dict(zip("xy", vote, strict=False))) for vote in votes]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["a", "b", "c", None]), max_size=20))
def test_a_running_tally_equals_a_recount(votes):
    ranked = [*Counter(filter(None, votes)).most_common(), (None, 0), (None, 0)]
    tally = Tally(votes)
    assert (tally.n, tally.leader, tally.top, tally.second) == (len(votes), *ranked[0], ranked[1][1])


def test_a_tie_goes_to_the_answer_seen_first_not_the_first_to_get_there():
    assert Tally("abba").leader == "a"


def test_unreadable_samples_count_but_never_win():
    tally = Tally([None, None, None, "a"])
    assert (tally.leader, tally.ratio) == ("a", 0.25)


@pytest.mark.parametrize(
    ("votes", "verdict"),
    [
        ("a", "answered"),
        ("aab", "answered"),
        ("aabb", "unsettled"),
        (["a", None], "unsettled"),
        ([None], "no_answer"),
    ],
)
def test_the_verdict_says_whether_the_vote_settled(votes, verdict):
    assert Tally(votes).verdict == verdict


def test_votes_past_the_stop_do_not_count():
    poll, step, batches = walk(Rule(), "abaaabbbbbb")
    assert (poll.winner, poll.n, step.reason, batches) == ("a", 5, "lead", [3, 2])


def test_part_of_a_batch_does_not_count():
    poll, step, _ = walk(Rule(), "abaa")
    assert (poll.n, step.more) == (3, 2)


def test_fields_elect_an_object_that_no_one_sample_need_hold():
    poll = Poll("xy", objects("a1", "a2", "b3", "c3"))
    assert json.loads(poll.winner) == {"x": "a", "y": "3"}


def test_a_question_goes_on_until_its_last_field_settles():
    assert walk(Rule(), objects("a1", "a2", "a1", "a1", "a1", "a1"), "xy").batches == [3, 2]


def test_one_disputed_field_passes_the_question_on():
    assert walk(Unanimity(), objects("a1", "a2", "a1"), "xy").step.reason == PASSED_ON
