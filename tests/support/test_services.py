import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support import browser
from tests.support.services import Postgres, Redis

ROOT = Path(__file__).parents[2]


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_postgres_gives_separate_databases_and_keeps_them_through_a_crash():
    with Postgres() as postgres:
        first, second = postgres.create_database(), postgres.create_database()
        query(first, "CREATE TABLE notes AS SELECT '答案' AS text")
        assert query(second, "SELECT to_regclass('notes'), current_setting('fsync')") == [(None, "off")]
        postgres.kill()
        with pytest.raises(psycopg.OperationalError):
            query(first, "SELECT 1")
        postgres.start()
        assert query(first, "SELECT text, length(text) FROM notes") == [("答案", 2)]
    assert not postgres.folder.exists()


@pytest.mark.parametrize(("arguments", "kept"), [((), None), (("--appendonly", "yes"), b"3")])
def test_redis_comes_back_empty_unless_told_to_persist(arguments, kept):
    with Redis(*arguments) as server:
        redis.from_url(server.url).set("votes", 3)
        server.restart()
        assert redis.from_url(server.url).get("votes") == kept


def test_a_server_that_cannot_start_says_why_and_leaves_nothing():
    server = Redis("--no-such-option", "1")
    with pytest.raises(RuntimeError, match="no-such-option"), server:
        pass
    assert not server.folder.exists()


OWNER = """
from tests.support.services import Postgres, Redis
with Postgres(durable=True) as postgres, Redis() as redis:
    print(postgres.url, redis.url, postgres.folder, redis.folder, sep="\\n", flush=True)
    input()
"""


def test_servers_do_not_outlive_a_killed_test_run():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=ROOT, **pipes) as owner:
        postgres_url, redis_url, *folders = (owner.stdout.readline().strip() for _ in range(4))
        assert query(postgres_url, "SHOW fsync") == [("on",)]
        assert redis.from_url(redis_url).ping()
        owner.kill()
    while any(Path(folder).exists() for folder in folders):
        time.sleep(0.05)
    with pytest.raises(psycopg.OperationalError, match="refused"):
        query(postgres_url, "SELECT 1")
    with pytest.raises(redis.ConnectionError):
        redis.from_url(redis_url).ping()


def test_the_browser_runs_a_page():
    with browser.browser() as chromium:
        page = chromium.new_page()
        page.set_content("<button onclick='this.textContent = 6 * 7'>?</button>")
        page.click("button")
        assert page.text_content("button") == "42"


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_browser_skips_except_in_ci(ci, outcome, monkeypatch, tmp_path):
    monkeypatch.delenv(browser.SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    with pytest.raises(BaseException, match="No working Chromium") as raised, browser.browser():
        pass
    assert raised.type is outcome
