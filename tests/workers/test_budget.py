import signal

import pytest

from tests.support.model_server import answer_after_arrow, completion
from tests.support.services import Redis
from tests.support.site import numbered, wait_until

# A sample at its limit costs a cent, and prompts are free.
PRICES = "usd_per_million_input = 0\nusd_per_million_output = 100"
LIMIT = ["--max-tokens", 100, "--audit", 0, "--json"]


def at_the_limit(call):
    usage = {"prompt_tokens": 20, "completion_tokens": call.n * call.body["max_tokens"]}
    return completion(call, answer_after_arrow(call)) | {"usage": usage}


@pytest.fixture(autouse=True)
def priced(site, model):
    site.configure(m=PRICES)
    model.script = at_the_limit


def test_spend_stays_within_the_budget_and_a_higher_one_resumes(site, model):
    model.delay = 0.02
    questions = [{"question": f"q{n} => {'1,2,1,1,1' if n % 3 else '1'}"} for n in range(900)]
    ran = site.run(questions, *LIMIT, "--budget", 30.005, "--concurrency", 2_000)
    assert (ran.code, "higher --budget" in ran.err) == (3, True)
    assert 2_990 <= model.samples_sold <= 3_000
    assert ran.summary["spend"] == pytest.approx(model.samples_sold / 100)
    assert len(model.sold) - ran.summary["finished"] <= 1, "those begun are finished first"

    assert site.run(questions, *LIMIT, "--budget", 30.005).code == 3
    assert model.samples_sold <= 3_000
    ran = site.run(questions, *LIMIT, "--budget", 100)
    assert (ran.code, ran.summary["spend"], model.samples_sold) == (0, pytest.approx(39), 3_900)


def test_the_budget_holds_through_the_loss_of_redis_and_of_a_worker(site, model, postgres):
    model.delay = 0.3
    with Redis() as redis:
        site.join(postgres.create_database(), redis.url).start_workers(2, "--concurrency", 20)
        run = site.start_run(numbered(1_000), *LIMIT, "--budget", 9)
        wait_until(lambda: model.samples_sold > 150 and model.in_flight > 25)
        site.workers[0].kill()
        redis.restart()
        model.delay = 0.01
        ran = site.finish_run(run)
    summary = ran.summary
    assert (ran.code, summary["unconfirmed"] > 0) == (3, True)
    assert model.samples_sold / 100 <= summary["spend"] + summary["unconfirmed"] + 1e-9 <= 9 + 2e-9


def test_a_call_that_was_never_answered_stays_charged(site, model):
    model.delay = 600
    run = site.start_run(numbered(5), *LIMIT, "--budget", 5, "--concurrency", 1)
    wait_until(lambda: model.calls)
    site.stop(run, signal.SIGKILL)
    model.delay = 0
    summary = site.run(numbered(5), *LIMIT, "--budget", 5).summary
    assert (summary["spend"], summary["unconfirmed"]) == (pytest.approx(0.15), pytest.approx(0.03))


def test_a_budget_needs_a_price_and_a_token_limit(site, model):
    unpriced = site.run(numbered(1), "--budget", 1, "--max-tokens", 9, model="other")
    unlimited = site.run(numbered(1), "--budget", 1)
    assert (unpriced.code, "price" in unpriced.err) == (2, True)
    assert (unlimited.code, "--max-tokens" in unlimited.err) == (2, True)
    assert (model.calls, site.sql("SELECT count(*) FROM jobs")) == ([], [(0,)])


def test_under_a_budget_each_call_carries_the_models_maximum(site, model):
    site.configure(m=f"{PRICES}\nmax_output_tokens = 77")
    assert site.run(numbered(2), "--budget", 1).code == 0
    assert {call.body["max_tokens"] for call in model.calls} == {77}


def test_an_unknown_price_is_a_null_cost(site, model):
    model.script = None
    ran = site.run(numbered(1), "--json", model="other")
    assert (ran.rows[0]["cost"], ran.summary["spend"]) == (None, None)


def test_cover_all_spends_the_rest_where_the_vote_is_least_settled(site, model):
    questions = [{"question": f"q{n} => {'1,2,1,1,1' if n % 5 == 4 else '1'}"} for n in range(100)]
    ran = site.run(questions, *LIMIT, "--budget", 2.505, "--cover-all")
    assert (ran.code, ran.answers, model.samples_sold) == (0, ["1"] * 100, 250)
    assert all(row["samples"] >= (4 if n % 5 == 4 else 2) for n, row in enumerate(ran.rows))
    assert sum(row["stop_reason"] == "budget" for row in ran.rows) == 90


def test_cover_all_pauses_if_the_budget_cannot_give_each_row_one_sample(site, model):
    ran = site.run(numbered(100), *LIMIT, "--budget", 0.505, "--cover-all")
    assert (ran.code, len(model.sold), model.samples_sold) == (3, 50, 50)


def test_a_budget_given_to_a_running_job_holds_for_its_queued_calls(cluster, model):
    model.delay = 0.2
    cluster.start_workers(1, "--concurrency", 2)
    run = cluster.start_run(numbered(400), *LIMIT)
    wait_until(lambda: model.calls)
    cluster.cli("resume", cluster.sql("SELECT id FROM jobs")[0][0], "--budget", 0.01)
    sold = model.samples_sold
    assert cluster.finish_run(run).code == 3
    assert model.samples_sold <= sold + 30
