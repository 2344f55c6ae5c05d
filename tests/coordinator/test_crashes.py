"""After each fault the job ends by itself with one result a question. Only calls in flight are lost."""

import asyncio
import signal
import time

import pytest
import redis as redis_client

from tests.support.faults import repeat_messages
from tests.support.model_server import answer_after_arrow
from tests.support.services import Postgres, Redis
from tests.support.site import numbered, wait_until

QUESTIONS = numbered(200)
CALLS_A_WORKER = 8


@pytest.fixture
def own_redis():
    with Redis() as server:
        yield server


def start(site, model, workers):
    model.delay = 0.1
    site.start_workers(workers, "--concurrency", CALLS_A_WORKER)
    run = site.start_run(QUESTIONS, "--audit", 0)
    wait_until(lambda: model.samples_sold >= 150)
    return run


def assert_whole(site, model, run, lost_calls):
    ran = site.finish_run(run)
    assert ran.code == 0, ran.err
    assert [(row["id"], row["votes"]) for row in ran.rows] == [(f"q{n}", {str(n): 3}) for n in range(200)]
    assert site.sql("SELECT count(*), sum(samples) FROM results") == [(200, 600)]
    assert site.sql("SELECT count(*) FROM samples") == [(600,)]
    assert model.samples_sold <= 600 + 3 * lost_calls


def test_a_killed_workers_orders_go_to_another(cluster, model):
    run = start(cluster, model, workers=2)
    cluster.workers[0].kill()
    assert_whole(cluster, model, run, lost_calls=CALLS_A_WORKER)


def test_a_new_worker_goes_on_after_all_were_killed(cluster, model):
    run = start(cluster, model, workers=1)
    cluster.workers[0].kill()
    cluster.start_workers(1)
    assert_whole(cluster, model, run, lost_calls=CALLS_A_WORKER)


def test_a_worker_woken_after_its_lease_counts_nothing_twice(cluster, model):
    run = start(cluster, model, workers=2)
    cluster.workers[0].send_signal(signal.SIGSTOP)
    wait_until(lambda: cluster.sql("SELECT status FROM jobs") == [("done",)])
    cluster.workers[0].send_signal(signal.SIGCONT)
    time.sleep(1.5)
    assert_whole(cluster, model, run, lost_calls=CALLS_A_WORKER)
    assert cluster.sql("SELECT samples FROM spend WHERE purpose = 'answer'") == [(600,)]


def test_redis_coming_back_empty_costs_nothing(site, model, postgres, own_redis):
    run = start(site.join(postgres.create_database(), own_redis.url), model, workers=2)
    own_redis.kill()
    time.sleep(1)
    own_redis.start()
    assert_whole(site, model, run, lost_calls=0)


def test_redis_coming_back_from_an_old_snapshot_costs_nothing(site, model, postgres, tmp_path):
    with Redis("--dir", str(tmp_path), "--dbfilename", "old.rdb") as server:
        run = start(site.join(postgres.create_database(), server.url), model, workers=1)
        redis_client.from_url(server.url).save()
        wait_until(lambda: model.samples_sold >= 450)
        server.kill()
        server.start()
        assert (tmp_path / "old.rdb").exists()
        assert_whole(site, model, run, lost_calls=0)


def test_while_postgres_is_away_paid_samples_wait_and_nothing_new_is_bought(site, model, redis):
    with Postgres() as postgres:
        run = start(site.join(postgres.create_database(), redis.url), model, workers=1)
        postgres.kill()
        sold = model.samples_sold
        time.sleep(3)
        assert model.samples_sold <= sold + 3 * CALLS_A_WORKER
        postgres.start()
        assert_whole(site, model, run, lost_calls=0)


def test_messages_delivered_twice_or_late_buy_nothing(site, model, postgres, own_redis):
    with repeat_messages(own_redis.url) as repeated:
        run = start(site.join(postgres.create_database(), own_redis.url), model, workers=2)
        assert_whole(site, model, run, lost_calls=0)
    assert {"earlyvote.sample", "earlyvote.coordinate", "report"} <= set(repeated)


def test_broken_messages_are_set_aside_with_their_cause(site, model, postgres, own_redis):
    from earlyvote.coordinator.celery_app import SAMPLE, make_app

    run = start(site.join(postgres.create_database(), own_redis.url), model, workers=1)
    prefix = f"earlyvote:{site.sql('SELECT id FROM installation')[0][0]}:"
    client = redis_client.from_url(own_redis.url)
    client.rpush(f"{prefix}inbox", "not a report")
    make_app(own_redis.url, prefix).send_task(SAMPLE, ["not a pack"])
    wait_until(lambda: "pack_set_aside" in site.workers[0].printed())
    client.lpush(f"{prefix}coordinate", "not a message")
    assert_whole(site, model, run, lost_calls=0)
    assert "report_set_aside" in site.workers[0].printed()


def test_a_call_longer_than_a_lease_is_bought_once_even_through_the_loss_of_redis(
    site, model, postgres, own_redis
):
    async def slow(call):
        await asyncio.sleep(20)
        return answer_after_arrow(call)

    model.script = slow
    site.join(postgres.create_database(), own_redis.url).start_workers(2)
    run = site.start_run(numbered(4), "--audit", 0)
    wait_until(lambda: len(model.calls) == 4)
    own_redis.restart()
    assert site.finish_run(run).answers == ["0", "1", "2", "3"]
    assert len(model.calls) == 4


def test_sigterm_drains_a_worker_and_loses_no_call(cluster, model):
    run = start(cluster, model, workers=2)
    assert cluster.stop(cluster.workers[0]).code == 0
    assert_whole(cluster, model, run, lost_calls=0)


def test_the_workers_finish_a_job_whose_run_was_killed(cluster, model):
    start(cluster, model, workers=1).kill()
    wait_until(lambda: cluster.sql("SELECT status, finished FROM jobs") == [("done", 200)])
    assert model.samples_sold == 600


def test_run_says_that_there_is_no_worker_and_goes_on_when_one_comes(cluster):
    run = cluster.start_run(numbered(2))
    wait_until(lambda: "No worker is running" in run.printed())
    cluster.start_workers(1)
    assert cluster.finish_run(run).answers == ["0", "1"]


def start_embedded(site, model):
    model.delay = 0.1
    run = site.start_run(QUESTIONS, "--audit", 0, "--concurrency", CALLS_A_WORKER)
    wait_until(lambda: model.samples_sold >= 150)
    return run


def test_an_embedded_run_that_was_killed_resumes(site, model):
    site.write("out.jsonl", [{"old": True}])
    run = start_embedded(site, model)
    site.stop(run, signal.SIGKILL)
    assert site.rows() == [{"old": True}]
    again = site.start_run(QUESTIONS, "--audit", 0)
    assert_whole(site, model, again, lost_calls=CALLS_A_WORKER)
    assert "from this job's earlier runs" in again.printed("out")


def test_a_second_embedded_run_takes_over_when_the_first_is_killed(site, model):
    first = start_embedded(site, model)
    model.delay = 600
    second = site.start_run(QUESTIONS, "--audit", 0, "--concurrency", CALLS_A_WORKER)
    wait_until(lambda: len(list((site.folder / "home" / "followers").iterdir())) == 2)
    first.kill()
    model.delay = 0
    assert_whole(site, model, second, lost_calls=CALLS_A_WORKER)


def test_ctrl_c_keeps_the_calls_in_flight_and_writes_every_row(site, model):
    ran = site.stop(start_embedded(site, model), signal.SIGINT)
    assert ran.code == 3
    assert {row["status"] for row in site.rows()} == {"answered", "pending"}
    assert 3 * sum(row["status"] == "answered" for row in site.rows()) == model.samples_sold
    assert_whole(site, model, site.start_run(QUESTIONS, "--audit", 0), lost_calls=0)


def test_a_second_ctrl_c_leaves_at_once(site, model):
    model.delay = 600
    run = site.start_run(numbered(1))
    wait_until(lambda: model.calls)
    run.send_signal(signal.SIGINT)
    wait_until(lambda: "Stopping" in run.printed())
    assert site.stop(run, signal.SIGINT).code == 130
