import json
from dataclasses import replace
from random import Random

import pytest

from earlyvote.models.prices import Price
from earlyvote.models.settings import Settings
from earlyvote.review.recordings import Recording
from earlyvote.review.tuning import ModelRecordings, Setting, Trials, tune
from earlyvote.voting.errors import InputError
from earlyvote.voting.rules import Rule


def model(questions, vote, name="strong", usd=None, depth=20, gold="right", **extras):
    """`vote(random, question)` gives each sample."""
    random = Random(name)
    rows = [
        Recording(id=str(at), gold=gold, answers=[vote(random, at) for _ in range(depth)], **extras)
        for at in range(questions)
    ]
    return ModelRecordings(name, rows, usd and Price.per_million(usd[0], None, usd[1]))


def always(random, question):
    return "right"


def mostly(random, question):
    return "right" if random.random() < 0.8 else str(random.random())


def said(tuning):
    return " ".join(tuning.conclusions)


@pytest.mark.parametrize(("limit", "enough"), [(0.01, 299), (0.005, 598)])
def test_with_no_change_seen_the_exact_number_of_questions_certifies(limit, enough):
    assert tune(model(enough, always), max_changed=limit, quick=True).recommended.mean_samples == 1
    short = tune(model(enough - 1, always), max_changed=limit, quick=True)
    assert (short.recommended, short.more_questions_needed) == (None, 1)
    assert (short.best_estimate.mean_samples, short.best_estimate.certified) == (1, False)
    assert "1 more question than" in said(short)


def test_repeating_questions_or_replaying_them_adds_no_trials():
    few = model(100, always)
    tuning = tune(replace(few, recordings=few.recordings * 5))
    assert (tuning.questions, tuning.recommended, tuning.orders) == (100, None, 20)


def test_questions_that_stopped_early_are_left_out_and_counted():
    rows = model(10, always).recordings + model(400, always, depth=3).recordings[10:]
    tuning = tune(ModelRecordings("strong", rows), reference=None, quick=True)
    assert (tuning.reference, tuning.questions, tuning.too_short, tuning.recommended) == (20, 10, 390, None)
    assert "390 questions with fewer than 20 samples" in said(tuning)


def test_the_result_depends_on_the_seed_but_not_on_the_order_of_the_file():
    strong = model(60, mostly)
    backwards = replace(strong, recordings=strong.recordings[::-1])
    assert tune(strong, quick=True) == tune(backwards, quick=True)
    assert tune(strong, quick=True).candidates != tune(strong, seed=1, quick=True).candidates


def test_every_rule_is_swept_and_every_candidate_is_a_setting_that_run_takes():
    tuning = tune(model(300, mostly, usd=(1, 8)), [model(300, mostly, "cheap", (1, 1))], max_changed=0.02)
    assert {row.settings["rule"] for row in tuning.candidates} == {"lead", "ratio", "flip", "beta", "fixed"}
    for row in tuning.candidates:
        settings = Settings(model="strong", **row.settings)
        assert (settings.audit_samples or settings.n_max) == 20
        assert settings.first is None or settings.max_changed == 0.02
    assert tuning.recommended.cost_vs_fixed == min(
        row.cost_vs_fixed for row in tuning.candidates if row.certified
    )
    assert tuning.one_sample.flags == ["--rule", "fixed", "--n-max", "1", "--audit-samples", "20"]


@pytest.mark.parametrize("reference", [2, 3, 5, 40])
def test_any_size_of_full_vote_can_be_tuned(reference):
    tuning = tune(model(300, mostly, depth=reference), reference=reference, quick=reference > 5)
    assert tuning.full_vote.mean_samples == reference
    assert tuning.recommended.changed == 0


def test_on_coin_tosses_only_settings_more_careful_than_the_default_are_certified():
    tuning = tune(model(400, lambda random, _: random.choice(["right", "wrong"])), quick=True)
    assert not tuning.current.certified
    assert "more than the current setting" in said(tuning)


def test_a_current_setting_deeper_than_the_recordings_is_not_replayed():
    assert tune(model(5, always), current=Rule(n_max=40), quick=True).current is None


@pytest.mark.parametrize(
    ("vote", "gold", "pays", "words"),
    [
        (always, None, False, "Voting does not pay"),
        (mostly, "right", True, "Voting pays"),
        (mostly, "never given", False, "Voting does not pay"),
        (mostly, None, None, "no telling"),
    ],
)
def test_tuning_says_plainly_whether_voting_pays(vote, gold, pays, words):
    tuning = tune(model(300, vote, gold=gold), quick=True)
    assert tuning.voting_pays is pays
    assert words in said(tuning)


def test_fields_are_voted_apart_and_judged_only_where_the_gold_names_them():
    def invoice(random, question):
        return json.dumps({field: mostly(random, question) for field in "abcde"})

    strong = model(300, invoice, gold='{"a": "right", "b": "right"}', fields=list("abcde"))
    tuning = tune(strong, quick=True)
    assert tuning.one_sample.accuracy == pytest.approx(0.8**2, abs=0.08)
    assert tuning.one_sample.changed_share == pytest.approx(1 - 0.8**5, abs=0.08)
    assert tuning.recommended.accuracy == 1


@pytest.mark.parametrize(("per_sample", "prompts"), [(False, 1), (True, 3)])
def test_cost_counts_the_prompt_and_takes_unknown_lengths_as_the_mean(per_sample, prompts):
    strong = model(5, always, usd=(2, 10), tokens=[50, 0] * 10, prompt_tokens=1000)
    current = tune(strong, prompt_per_sample=per_sample, quick=True).current
    assert current.usd_per_question == pytest.approx((prompts * 1000 * 2 + 3 * 50 * 10) / 1e6)


def test_a_cascade_pays_the_strong_model_only_for_what_is_passed_on():
    cheap = model(10, lambda _, question: "cheap" if question else None, "cheap", (1, 1), tokens=[10] * 20)
    trials = Trials(model(10, always, usd=(1, 100), tokens=[10] * 20), [cheap], orders=1)
    outcome = trials.outcome(Setting(Rule(), "cheap", 2))
    assert outcome.cost[:, 0] * 1e6 == pytest.approx([20 + 3000] + [20] * 9)
    assert outcome.changed[:, 0].tolist() == [False] + [True] * 9


@pytest.mark.parametrize(("prompt_tokens", "first"), [(0, "cheap"), (5000, None)])
def test_cascades_are_ranked_by_money_with_the_prompt_included(prompt_tokens, first):
    sizes = {"tokens": [10] * 20, "prompt_tokens": prompt_tokens}
    strong, cheap = model(300, always, usd=(1, 20), **sizes), model(300, always, "cheap", (2, 2), **sizes)
    assert tune(strong, [cheap], quick=True).recommended.settings.get("first") == first


def test_a_bad_cheap_model_does_not_stand_in_the_way_of_tuning_the_strong_one():
    cheap = model(400, lambda _, question: "right" if question % 10 else "wrong", "cheap", (1, 1))
    tuning = tune(model(410, always, usd=(9, 9)), [cheap], quick=True)
    assert (tuning.recommended.label, tuning.unmatched) == ("lead 1", 10)
    assert "No cascade pays" in said(tuning)


@pytest.mark.parametrize(
    ("strong", "cheap", "options", "cause"),
    [
        (model(3, always), [], {"max_changed": 5}, "0.01 is 1%"),
        (model(3, always), [], {"max_changed": float("nan")}, "0.01 is 1%"),
        (model(0, always), [], {}, "no vote to replay"),
        (model(3, always, depth=10), [], {}, "has 20 samples: the most is 10"),
        (model(3, always, usd=(1, 1)), [model(3, always, "cheap")], {}, "cheap has no price"),
        (model(3, always, usd=(1, 1)), [model(3, always, usd=(1, 1))], {}, "given twice"),
        (
            model(3, always, usd=(1, 1)),
            [model(3, lambda *_: "{}", "b", (1, 1), gold=None, fields=["x"])],
            {},
            "fields",
        ),
    ],
)
def test_what_cannot_be_tuned_is_refused_with_the_cause(strong, cheap, options, cause):
    with pytest.raises(InputError, match=cause):
        tune(strong, cheap, **options)
