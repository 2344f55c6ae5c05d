import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import recordings, reference_table
from earlyvote.voting.errors import InputError
from earlyvote.voting.replay import Codebook, Replay
from earlyvote.voting.rules import OPTIONS, PASSED_ON, Rule, Unanimity
from earlyvote.voting.tally import walk

DEPTH = 12


@st.composite
def rules(draw):
    name, n_max = draw(st.sampled_from(list(OPTIONS))), draw(st.integers(1, DEPTH))
    counts, shares = st.integers(1, n_max), st.sampled_from([0, 0.01, 0.1, 0.5, 0.65, 0.9, 1])
    options = {
        option: draw(st.none() | (counts if option in ("n_min", "batch_delta", "lead") else shares))
        for option in OPTIONS[name]
    }
    return Rule(name, n_max, give_up_after=draw(st.none() | counts), **options)


def question(random, fields):
    pool = random.choices(["a", "a", "a", "b", "c", "d", "e", None], k=random.randint(1, 7))
    if not fields:
        return random.choices(pool, k=DEPTH)
    votes = [{field: vote for field in fields if (vote := random.choice(pool))} for _ in range(DEPTH)]
    return [json.dumps(vote) if vote else None for vote in votes]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    rules() | st.builds(Unanimity, st.integers(1, 5)), st.sampled_from(["", "x", "xyz"]), st.integers(0, 999)
)
def test_replay_gives_what_walking_each_question_gives(rule, fields, seed):
    random, book = Random(seed), Codebook(fields)
    questions = [question(random, fields) for _ in range(15)]
    replay = Replay(book.encode(questions))
    stops = replay.stops(rule)
    walked = [walk(rule, votes, fields) for votes in questions]
    assert stops.samples.tolist() == [one.poll.n for one in walked]
    assert stops.batches.tolist() == [len(one.batches) for one in walked]
    assert stops.passed_on.tolist() == [one.step.reason == PASSED_ON for one in walked]
    winners = book.encode([[one.poll.winner] for one in walked])[:, 0]
    assert replay.leaders(stops.samples).tolist() == winners.tolist()


def test_a_rule_is_never_replayed_on_fewer_samples_than_it_may_buy():
    with pytest.raises(InputError, match="n_max 20 cannot be replayed on 3 samples"):
        Replay(Codebook().encode(["aaa"])).stops(Rule())


@pytest.mark.skipif(not recordings.FOLDER.is_dir(), reason=recordings.ABSENT)
def test_the_real_rules_reproduce_the_published_figures_for_their_own_task_only():
    figures = reference_table.task_figures("aime2024", orders=20)
    assert reference_table.mismatches("aime2024", figures) == []
    assert reference_table.mismatches("aime2025", figures)
