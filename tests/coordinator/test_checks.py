"""A job whose votes mean nothing pauses early, names the cause, and can be made to go on."""

import secrets

import pytest

from tests.support.model_server import answer_after_arrow, error
from tests.support.site import numbered


def cut_off(call):
    choice = {"message": {"content": "Let me see. Answer: 1"}, "finish_reason": "length"}
    return [choice] * call.n


def refusing(call):
    return [f"I cannot help with that. ({secrets.token_hex(4)})" for _ in range(call.n)]


def essays(call):
    return [f"Rivers shaped {secrets.token_hex(8)} trade, and so the towns grew." for _ in range(call.n)]


@pytest.mark.parametrize(
    ("script", "cause", "check"),
    [
        (cut_off, "cut off", "unreadable"),
        (refusing, "unreadable", "unreadable"),
        (essays, "never agree", "disagreement"),
    ],
)
def test_hopeless_samples_pause_the_job_early(site, model, script, cause, check):
    model.script = script
    ran = site.run(numbered(1_000), "--concurrency", 500)
    assert (ran.code, len(ran.rows)) == (3, 1_000)
    assert cause in ran.err
    assert f"--ignore {check}" in ran.err
    assert len(model.sold) <= 120


def test_a_user_can_go_on_past_the_pause(site, model):
    model.script = essays
    assert site.run(numbered(150), "--n-max", 4).code == 3
    ran = site.run(numbered(150), "--n-max", 4, "--ignore", "disagreement")
    assert (ran.code, {row["status"] for row in ran.rows}, model.samples_sold) == (0, {"unsettled"}, 600)


def test_a_minority_of_hopeless_questions_does_not_pause_the_job(site, model):
    model.script = lambda call: (refusing if call.prompt[-1] in "05" else answer_after_arrow)(call)
    ran = site.run(numbered(500), "--json")
    assert (ran.code, ran.summary["statuses"]) == (1, {"answered": 400, "no_answer": 100})


@pytest.mark.parametrize("honours_n", [True, False])
def test_copies_pause_even_one_question_and_do_not_count_once_the_server_is_mended(site, model, honours_n):
    model.honours_n, model.script_probes = honours_n, True
    model.script = lambda call: ["Answer: 9"] * call.n
    ran = site.run(numbered(1))
    assert (ran.code, ran.rows[0]["status"], "copies" in ran.err) == (3, "pending", True)
    model.script, model.script_probes = None, False
    assert site.run(numbered(1)).answers == ["0"]


def test_copies_that_a_user_accepts_are_never_a_confident_vote(site, model):
    model.script, model.script_probes = (lambda call: ["Answer: 9"] * call.n), True
    ran = site.run(numbered(30), "--ignore", "copies")
    assert {(row["status"], row["stop_reason"], row["answer"]) for row in ran.rows} == {
        ("unsettled", "copies", "9")
    }


def test_a_label_that_rightly_repeats_costs_two_probes_and_a_rerun_none(site, model):
    model.script = lambda call: ["spam"] * call.n
    for _ in range(2):
        ran = site.run(numbered(300), "--choices", "spam,ham")
        assert (ran.code, {row["status"] for row in ran.rows}, model.probes) == (0, {"answered"}, 2)


def test_a_hopeless_majority_is_noticed_though_the_easy_questions_finish_first(site, model):
    model.script = lambda call: (answer_after_arrow if call.prompt[-1] in "048" else refusing)(call)
    assert site.run(numbered(1_000)).code == 3
    assert len(model.sold) <= 100


def test_the_hard_questions_that_an_interruption_leaves_do_not_pause_a_sound_job(site, model):
    def out_of_credit_for_later_batches(call):
        return error(402, "No credit") if call.dealt and len(model.sold) >= 90 else sound(call)

    def sound(call):
        return (refusing if call.prompt[-1] in "137" else answer_after_arrow)(call)

    model.script = out_of_credit_for_later_batches
    assert "No credit" in site.run(numbered(300), "--concurrency", 200).err
    model.script = sound
    assert site.run(numbered(300), "--json").summary["status"] == "done"


def test_copies_are_noticed_where_hidden_reasoning_uses_up_a_small_probe(site, model):
    silent = {"message": {"content": None}, "finish_reason": "length"}
    model.script = lambda call: (
        [silent if call.body.get("max_tokens", 9_999) < 1_000 else "Answer: 9"] * call.n
    )
    model.script_probes = True
    assert "copies" in site.run(numbered(1)).err
