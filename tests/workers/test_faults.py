"""What a job does when its provider misbehaves."""

import time

import pytest
from aiohttp import web

from tests.support.model_server import answer_after_arrow, error
from tests.support.site import KEY, numbered, wait_until


@pytest.mark.parametrize(
    ("status", "message", "fields"),
    [
        (401, f"Incorrect API key provided: {KEY}", {}),
        (404, "The model m does not exist", {"code": "model_not_found"}),
        (429, "You exceeded your current quota", {"type": "insufficient_quota"}),
    ],
)
def test_a_wrong_key_or_model_or_no_credit_pauses_after_a_handful_of_calls(
    site, model, status, message, fields
):
    model.script = lambda call: error(status, message, **fields)
    ran = site.run(numbered(500), "--concurrency", 200)
    assert (ran.code, {row["status"] for row in ran.rows}) == (3, {"pending"})
    assert len(model.calls) <= 3
    assert message[:20] in ran.err
    assert "The same command goes on" in ran.err
    written = b"".join(path.read_bytes() for path in site.folder.rglob("*") if path.is_file())
    assert KEY.encode() not in written


def test_a_server_that_refuses_everything_pauses_the_job_rather_than_failing_every_row(site, model):
    model.script = lambda call: error(400, "No such deployment option")
    ran = site.run(numbered(500))
    assert (ran.code, "No such deployment option" in ran.err) == (3, True)
    assert len(model.calls) <= 100


@pytest.mark.parametrize("way", ["ignores", "refuses", "caps"])
def test_a_batch_is_topped_up_where_n_is_not_honoured_and_that_is_remembered(site, model, way):
    def script(call):
        if call.body.get("n", 1) > {"refuses": 1, "caps": 2}.get(way, 99):
            return error(
                400,
                "Invalid n value (currently only n = 1 is supported)"
                if way == "refuses"
                else "n must be at most 2",
                param="n",
            )
        return answer_after_arrow(call)

    model.script, model.honours_n = script, way != "ignores"
    assert {row["samples"] for row in site.run(numbered(60), "--audit", 0).rows} == {3}
    assert model.samples_sold == 180
    assert sum(call.body.get("n", 1) == 3 for call in model.calls) == 1


def test_a_truncated_completion_is_billed_once_and_never_votes(site, model):
    cut = {"message": {"content": "Answer: 9"}, "finish_reason": "length"}
    model.script = lambda call: (
        [cut, *answer_after_arrow(call)[1:]] if call.dealt == 0 else answer_after_arrow(call)
    )
    (row,) = site.run(numbered(1)).rows
    assert (row["votes"], row["samples"], model.samples_sold) == ({"0": 3}, 4, 4)


def test_passing_faults_are_retried_and_a_question_that_always_faults_fails_alone(site, model):
    def script(call):
        if "q7 " in call.prompt:
            return error(500, "Segmentation fault")
        flaky = [
            error(502, "Bad gateway"),
            web.Response(text="<html>"),
            error(200, "Upstream died", code=502),
        ]
        first_try = sum(earlier.prompt == call.prompt for earlier in model.calls) == 1
        return flaky[call.number % 3] if first_try and call.number % 4 == 0 else answer_after_arrow(call)

    model.script = script
    ran = site.run(numbered(40), "--audit", 0)
    assert (ran.code, ran.answers) == (1, [None if n == 7 else str(n) for n in range(40)])
    assert "Segmentation fault" in ran.rows[7]["error"]
    assert sum("q7 " in call.prompt for call in model.calls) <= 10


def test_an_outage_is_waited_out_with_few_calls_and_fails_no_row(site, model):
    model.delay, model.script_probes = 0.05, True
    run = site.start_run(numbered(300), "--concurrency", 16)
    wait_until(lambda: model.samples_sold > 60)
    model.script, before = (lambda call: error(500, "Down")), len(model.calls)
    time.sleep(6)
    model.script, during = None, len(model.calls) - before
    ran = site.finish_run(run)
    assert (ran.code, ran.answers) == (0, [str(n) for n in range(300)])
    assert during < 40
    assert "waiting for the server to come back" in ran.err


def test_a_429_quiets_every_worker_for_as_long_as_it_asks(cluster, model):
    arrivals = []

    def script(call):
        arrivals.append(time.monotonic())
        return (
            error(429, "Slow down", {"retry-after-ms": "3000"})
            if call.number == 40
            else answer_after_arrow(call)
        )

    model.script, model.delay = script, 0.2
    cluster.start_workers(2, "--concurrency", 4)
    assert cluster.run(numbered(80), "--audit", 0).code == 0
    assert sum(arrivals[40] < at < arrivals[40] + 3 for at in arrivals) <= 12
    assert len(model.calls) == 81


def test_429s_use_up_no_attempts(site, model):
    model.script = lambda call: (
        error(429, "Slow down", {"Retry-After": "0.01"}) if call.number < 12 else answer_after_arrow(call)
    )
    assert site.run(numbered(1)).answers == ["0"]


@pytest.mark.parametrize("limit", ["requests_per_minute = 1200", "tokens_per_minute = 396000"])
def test_rate_limits_hold_across_workers_and_are_evenly_paced(cluster, model, limit):
    """Both come to 20 calls a second: a call is charged about 30 prompt tokens and 3 times 100."""
    arrivals = []
    model.script = lambda call: arrivals.append(time.monotonic()) or answer_after_arrow(call)
    cluster.configure(m=limit)
    cluster.start_workers(2)
    assert cluster.run(numbered(70), "--audit", 0, "--max-tokens", 100).code == 0
    assert max(sum(start <= at < start + 1 for at in arrivals) for start in arrivals) <= 27
    assert arrivals[-1] - arrivals[0] > 3


def test_concurrency_starts_modest_and_grows_to_what_the_server_takes(site, model):
    in_flight = []
    model.script, model.delay = (
        (lambda call: in_flight.append(model.in_flight) or answer_after_arrow(call)),
        0.5,
    )
    assert site.run(numbered(1_200), "--audit", 0).code == 0
    assert max(in_flight[:17]) <= 16
    assert model.peak_in_flight > 100


def test_a_jobs_concurrency_holds_across_workers(cluster, model):
    model.delay = 0.05
    cluster.start_workers(2)
    assert cluster.run(numbered(60), "--concurrency", 3).code == 0
    assert model.peak_in_flight == 3


def test_a_question_that_is_always_turned_away_holds_up_no_other_and_fails_alone(site, model):
    model.script = lambda call: (
        error(503, "Unavailable") if "q5 " in call.prompt else answer_after_arrow(call)
    )
    ran = site.run(numbered(100), "--audit", 0)
    assert (ran.code, ran.answers) == (1, [None if n == 5 else str(n) for n in range(100)])


def test_a_server_that_says_retry_at_once_is_not_flooded(site, model):
    def refuse_for_two_seconds(call):
        began.append(time.monotonic())
        return (
            error(429, "Busy", {"Retry-After": "0"}) if began[-1] < began[0] + 2 else answer_after_arrow(call)
        )

    began, model.script = [], refuse_for_two_seconds
    assert site.run(numbered(100), "--audit", 0).code == 0
    assert len(model.calls) < 130


def test_one_forbidden_prompt_fails_alone_but_a_forbidden_key_pauses(site, model):
    model.script = lambda call: error(403, "Blocked") if "q1 " in call.prompt else answer_after_arrow(call)
    assert [row["status"] for row in site.run(numbered(3)).rows] == ["answered", "failed", "answered"]
    model.script, model.script_probes = (lambda call: error(403, "Blocked")), True
    assert site.run(numbered(3, start=10)).code == 3
