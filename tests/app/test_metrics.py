import os
import re
import time
from pathlib import Path
from unittest.mock import patch

import pytest
from prometheus_client.parser import text_string_to_metric_families

from earlyvote import actions, metrics
from earlyvote.backend import open_backend
from earlyvote.models import jobs, ledger
from earlyvote.models.rows import Row
from earlyvote.models.totals import Totals
from earlyvote.review import profiles
from earlyvote.workers.providers import base
from tests.support.model_server import answer_after_arrow, error
from tests.support.services import Postgres, Redis
from tests.support.site import PRICES, wait_until

DOCS = (Path(__file__).parents[2] / "docs/operations.md").read_text()


def backend_of(site):
    with patch.dict(os.environ, site.env, clear=True):
        return open_backend()


@pytest.fixture(params=["site", "cluster"])
def backend(request):
    opened = backend_of(request.getfixturevalue(request.param))
    yield opened
    opened.database.engine.dispose()


def scrape(backend):
    """Each value by its short name and its labels' values, in the order of the labels' names."""
    return {
        (name.removeprefix("earlyvote_"), *(value for _, value in sorted(labels.items()))): number
        for family in text_string_to_metric_families(metrics.render(backend).decode())
        for name, labels, number, *_ in family.samples
    }


def row(id, question):
    return Row(id, question, None, None, {})


def submit(backend, questions, audit=0, **job):
    wanted = actions.prepare(backend, {"model": "m", "audit": audit}, **job)
    return actions.submit(backend, wanted, [row(str(n), text) for n, text in enumerate(questions)])[0]


def test_the_backlog_counts_what_waits_and_for_how_long(backend):
    old, _, paused, cancelled = (submit(backend, ["q"] * size, audit=1) for size in (2, 3, 7, 11))
    actions.pause(backend, paused)
    actions.cancel(backend, cancelled)
    with backend.database.write() as connection:
        jobs.change(connection, old.number, created_at=time.time() - 7200)

    seen = scrape(backend)

    assert (seen["backlog_questions", "running"], seen["backlog_questions", "paused"]) == (5, 7)
    assert [seen["backlog_age_seconds", status] // 3600 for status in ("running", "paused")] == [2, 0]
    assert (seen["paused_jobs", "request"], seen["paused_jobs", "budget"]) == (1, 0)
    assert (seen["unfinished_audits", "waiting"], seen["unfinished_audits", "ready"]) == (12, 0)


def test_a_scrape_agrees_with_what_the_model_sold(cluster, model):
    model.script = lambda call: answer_after_arrow(call) if call.number else error(429, "Slow down")
    cluster.configure(m=PRICES)
    backend = backend_of(cluster)
    (worker,) = cluster.start_workers()
    job = submit(backend, ["a => 1", "b => 2", "c => 1,2,1,1,1"], open=True)
    wait_until(lambda: scrape(backend)["question_samples_count",] == 3)
    (name,) = backend.workers()
    wait_until(lambda: scrape(backend)["call_errors_total", "rate_limited", name] == 1)

    seen = scrape(backend)

    assert seen["question_samples_sum",] == seen["samples_total", "m", "answer"] == model.samples_sold == 11
    assert [seen["question_samples_bucket", most] for most in ("2.0", "3.0", "4.0", "5.0")] == [0, 2, 2, 3]
    tokens = [seen[f"{side}_tokens_total", "m", "answer"] for side in ("input", "output")]
    assert seen["spend_usd_total", "m", "answer"] == pytest.approx((tokens[0] + 4 * tokens[1]) / 1e6)
    assert (seen["workers",], seen["backlog_questions", "running"]) == (1, 0)

    model.delay = 60
    cluster.sql("UPDATE jobs SET created_at = created_at - 7200")
    actions.append(backend, job, [row("late", "d => 4")])
    wait_until(lambda: scrape(backend)["calls_in_flight", "m"] == 1)
    assert 0 < scrape(backend)["backlog_age_seconds", "running"] < 3600, "An open job's wait is not its age."
    worker.terminate()
    wait_until(lambda: scrape(backend)["workers_ready",] == 0)


def test_a_profile_whose_questions_take_more_samples_raises_its_flag(backend):
    profiles.edit(backend.database, "tickets", {"model": "m"}, "ops")

    def flags_after(samples):
        job = submit(backend, ["q"], profile_name="tickets")
        totals = Totals(samples={samples: 5000}).model_dump_json()
        with backend.database.write() as connection:
            jobs.change(connection, job.number, status="done", total=5000, finished=5000, totals=totals)
        seen = scrape(backend)
        return [seen["drift", measure, "tickets", "1"] for measure in ("samples", "changed")]

    assert [flags_after(samples) for samples in (3, 3, 12)] == [[0, 0], [0, 0], [1, 0]]


def test_models_past_the_limit_share_a_label_and_an_unknown_price_is_no_zero(backend):
    models = ['unpriced "one"\n', *(f"m{n}" for n in range(metrics.MOST_MODELS + 9))]
    charges = [
        ledger.Charge(job, False, job, model, "answer", calls=1, samples=2, cost=0.5 if job else None)
        for job, model in enumerate(models)
    ]
    with backend.database.write() as connection:
        ledger.settle(connection, charges)

    seen = scrape(backend)

    assert sum(key[0] == "samples_total" for key in seen) == metrics.MOST_MODELS + 1
    assert (seen["samples_total", "other", "answer"], seen["spend_usd_total", "other", "answer"]) == (20, 5)
    assert seen["samples_total", models[0], "answer"] == 2
    assert ("spend_usd_total", models[0], "answer") not in seen


def test_a_scrape_says_which_server_is_away_and_gives_the_rest(site):
    with Postgres() as postgres, Redis() as redis:
        backend = backend_of(site.join(postgres.create_database(), redis.url))
        assert (scrape(backend)["redis_up",], scrape(backend)["workers",]) == (1, 0)
        redis.stop()
        seen = scrape(backend)
        assert (seen["redis_up",], seen["database_up",], seen["backlog_questions", "running"]) == (0, 1, 0)
        assert ("workers",) not in seen
        postgres.stop()
        assert scrape(backend) == {("redis_up",): 0, ("database_up",): 0}


def test_every_call_error_has_a_label():
    errors = {name for name, kind in vars(base).items() if base.CallError in getattr(kind, "__mro__", ())[1:]}

    assert errors == metrics.ERROR_KINDS.keys()


def test_the_docs_name_exactly_the_metrics_there_are(cluster):
    served = re.findall(r"^# TYPE (\w+)", metrics.render(backend_of(cluster)).decode(), re.M)

    assert set(re.findall(r"\bearlyvote_[a-z_]+", DOCS)) == set(served)
