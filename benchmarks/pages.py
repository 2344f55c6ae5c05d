"""How long each page takes with 1,000,000 questions stored, on SQLite and on Postgres.

A real job of 200 questions is copied in SQL, into a job of 500,000 and 2,500 jobs of 200 on five profiles.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, Table, select, text

from earlyvote.api.access import SESSION_COOKIE
from earlyvote.models import tables as t
from earlyvote.models.database import Database, insert_rows
from earlyvote.models.totals import Totals
from earlyvote.review import profiles
from tests.support.model_server import ModelServer
from tests.support.services import Postgres, Redis
from tests.support.serving import Serving
from tests.support.site import PRICES, Site

SEED, PROFILES, DAYS, LARGE = 200, 5, 30, 2
REPEATS, LIMIT_MS = 5, 300
OWN_SERIES = {"series": "series || tag"}
PAGES = [
    "",
    "/jobs",
    "/jobs?status=cancelled",
    "/jobs?profile=p1&before=1000",
    "/jobs/j2",
    "/jobs/j2?after=400000",
    "/jobs/j2?status=failed",
    "/jobs/j2?only=changed&samples=19",
    "/jobs/j2?id=q7-900",
    "/jobs/j9",
    "/jobs/j2/questions/400002?after=90.2.400002",
    "/review",
    "/review?job=j2&reason=tie",
    "/review?reviewed=true",
    "/feedback",
    "/tuning",
    "/tuning?profile=p1",
    "/tuning?job=j2",
    "/profiles",
    "/profiles/p1",
    "/profiles/p1/compare?left=1&right=1",
]


def run_seed(site: Site) -> None:
    """One in twenty is tied, and one in twenty stops on an answer that the full vote changes."""
    votes = {0: "1,2", 1: "1,1,1,2,2,2,2,2"}
    rows = [{"id": f"q{n}", "question": f"q{n} => {votes.get(n % 20, n)}"} for n in range(SEED)]
    site.configure(m=PRICES)
    job = site.run(rows, "--audit", "0.05", "--json").summary["id"]
    verdicts = [{"id": row["id"], "verdict": n % 3 > 0} for n, row in enumerate(rows[:10])]
    assert site.cli("feedback", site.write("verdicts.jsonl", verdicts), "--job", job).code == 0


def multiply(database: Database, questions: int) -> None:
    half = questions // SEED // 2
    with database.read() as connection:
        seed = dict(connection.execute(select(t.jobs)).mappings().one())
        copies = [(LARGE, n * SEED) for n in range(half)] + [(LARGE + 1 + n, 0) for n in range(half)]
        connection.execute(text("CREATE TEMPORARY TABLE copies (target bigint, shift integer, tag text)"))
        values = ", ".join(f"({job}, {shift}, '-{n}')" for n, (job, shift) in enumerate(copies))
        connection.execute(text(f"INSERT INTO copies VALUES {values}"))
        insert_rows(connection, t.jobs, [_job(seed, LARGE + n, half) for n in range(half + 1)])
        _copy(connection, t.questions, id="id || tag", question="question || tag")
        _copy(connection, t.results, sequence="sequence + shift")
        _copy(connection, t.audits, **OWN_SERIES)
        _copy(connection, t.samples, "series IN (SELECT series FROM audits WHERE job = 1)", **OWN_SERIES)
        _copy(connection, t.spend, "shift = 0")
        _copy(connection, t.suspects)
        _copy(connection, t.feedback)
        if not database.is_sqlite:
            connection.execute(text("ANALYZE"))
    for n in range(PROFILES):
        profiles.edit(database, f"p{n}", {"model": "m", "audit": 0.05}, "benchmark")


def _job(seed: dict[str, Any], number: int, half: int) -> dict[str, Any]:
    times, totals = half if number == LARGE else 1, Totals()
    for _ in range(times):
        totals.add(Totals.model_validate_json(seed["totals"]))
    return seed | {
        **dict.fromkeys(("total", "finished", "finished_upto", "last_sequence"), times * SEED),
        "number": number,
        "id": f"j{number}",
        "totals": totals.model_dump_json(),
        "profile": f"p{number % PROFILES}",
        "profile_version": 1,
        "created_at": seed["created_at"] - DAYS * 86400 * (1 - number / (half + LARGE)),
    }


def _copy(connection: Connection, table: Table, where: str = "true", **changed: str) -> None:
    changed |= {"job": "target", "position": "position + shift"}
    names = [name for name in table.c.keys() if name != "number"]  # noqa: SIM118
    values = ", ".join(changed.get(name, name) for name in names)
    source = f"SELECT {values} FROM copies CROSS JOIN {table.name} WHERE job = 1 AND {where}"
    connection.execute(text(f"INSERT INTO {table.name} ({', '.join(names)}) {source}"))


@contextmanager
def loaded_site(store: str, questions: int) -> Iterator[Site]:
    with TemporaryDirectory() as folder, ModelServer() as model, Site(folder, model.url) as site:
        if store == "sqlite":
            run_seed(site)
            multiply(Database(f"sqlite:///{folder}/home/earlyvote.db"), questions)
            yield site
            return
        with Postgres() as postgres, Redis() as redis:
            site.join(url := postgres.create_database(), redis.url).configure(m=PRICES)
            [worker] = site.start_workers()
            run_seed(site)
            site.stop(worker)
            multiply(Database(url), questions)
            yield site


def measure(site: Site) -> float:
    """Prints each page's first and median time, and returns the slowest median."""
    server, slowest = Serving(site), 0.0
    with server.http() as http:
        http.cookies.set(SESSION_COOKIE, server.token("benchmark", "ops"))

        def fetch(path: str) -> tuple[float, bool]:
            began = time.perf_counter()
            page = http.get(f"/ops{path}").raise_for_status().text
            return (time.perf_counter() - began) * 1000, "Replaying the audits" in page

        http.get("/healthz")
        time.sleep(2)  # The server compiles its templates as it starts.
        for path in PAGES:
            began, (first, replaying) = time.perf_counter(), fetch(path)
            note = ""
            while replaying:
                time.sleep(0.2)
                replaying, note = fetch(path)[1], f"  (replayed in {time.perf_counter() - began:.1f} s)"
            usual = median(fetch(path)[0] for _ in range(REPEATS))
            slowest = max(slowest, usual)
            print(f"{first:8.0f} {usual:8.0f}  /ops{path}{note}", flush=True)
    return slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    for store in [options.store] if options.store else ["sqlite", "postgres"]:
        with loaded_site(store, 1_000_000) as site:
            [(stored,)] = site.sql("SELECT count(*) FROM questions")
            print(f"{store}, {stored:,} questions\nfirst ms   median")
            print(f"The slowest median is {measure(site) / LIMIT_MS:.2f} of {LIMIT_MS} ms.\n")


if __name__ == "__main__":
    main()
