"""What an operator sees when a worker's servers are not as they should be."""

import json

import pytest

from earlyvote.backend import check_url
from earlyvote.voting.errors import InputError
from tests.support.services import Postgres, Redis
from tests.support.site import wait_until


def test_a_worker_waits_for_its_servers_and_is_healthy_only_while_they_answer(site):
    health = site.folder / "health"
    with Postgres() as postgres, Redis("--requirepass", "hush-hush", "--maxmemory", "50mb") as redis:
        database_url = postgres.create_database().replace("@", ":hush-hush@")
        site.join(database_url, redis.url.replace("//", "//:hush-hush@"))
        redis.extra_args += ["--maxmemory-policy", "allkeys-lru"]
        postgres.stop()
        redis.stop()

        worker = site.start("worker", "--health-file", health)
        for server, event in ((postgres, "waiting_for_database"), (redis, "waiting_for_redis")):
            wait_until(lambda event=event: event in worker.printed())
            assert not health.exists()
            server.start()
        wait_until(health.exists)

        redis.stop()
        wait_until(lambda: "heartbeat_failed" in worker.printed())
        health.unlink()
        wait_until(lambda: worker.printed().count("heartbeat_failed") > 3)
        assert not health.exists()
        redis.start()
        wait_until(health.exists)

    events = [json.loads(line)["event"] for line in worker.printed().splitlines()]
    assert events[:4] == ["waiting_for_database", "waiting_for_redis", "redis_may_evict", "worker_started"]
    assert "hush" not in worker.printed()


@pytest.mark.parametrize(
    ("settings", "credentials", "message"),
    [
        (["--requirepass", "right"], ":hush-hush@", "Redis refused the user or password"),
        (["--requirepass", "right"], "", "or needs one"),
        (["--rename-command", "SMISMEMBER", ""], "", "a worker needs 6.2 or newer"),
    ],
)
def test_a_redis_that_cannot_serve_is_named(cluster, settings, credentials, message):
    with Redis(*settings) as redis:
        cluster.env["EARLYVOTE_REDIS_URL"] = redis.url.replace("//", f"//{credentials}")
        ran = cluster.cli("worker")

    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert "hush" not in ran.err


@pytest.mark.parametrize("password", ["hush@hush", "hush/hush", "hush#hush", "hush?hush", "12/hush", "[hush"])
def test_a_password_that_breaks_its_url_is_refused_and_not_shown(password):
    with pytest.raises(InputError, match="percent-encode") as refusal:
        check_url("EARLYVOTE_REDIS_URL", f"redis://:{password}@127.0.0.1:6379/0")

    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://user:a%40b%2F:c@[::1]:5432/votes?sslmode=require",
        "postgresql:///votes?host=/run/postgresql",
        "postgresql://localhost/votes?user=me@example",
        "postgresql://me@example:secret@localhost/votes",
        "postgresql://user:secret@/votes?host=one:5432&host=two:5432",
        "rediss://:secret@localhost/0",
    ],
)
def test_sound_urls_pass(url):
    assert check_url("URL", url) is None
