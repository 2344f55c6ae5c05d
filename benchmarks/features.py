"""Every feature whose work grows with a job, through each interface that has it.

The command line runs in this process, so that its start-up is left out.
"""

import os
from contextlib import chdir, contextmanager
from functools import partial
from unittest.mock import patch

from benchmarks import rig, tune_speed
from earlyvote import Client
from earlyvote.files import FORMATS, read_records, write_table
from earlyvote.review.recordings import write_recordings
from tests.review.console import Console
from tests.support.serving import Serving
from tests.support.site import PRICES, wait_until

UNHURRIED = {"model": "unhurried"}
"""A model that takes a call a minute, so that a submission is measured without its answering."""
FLAGS = ("--model", "m", "--audit", 0.02)
RECORDED_ONE_IN, ASKED_ONE_IN = 5, 100
STATES = ("embedded", "no statistics", "old statistics")


def rows(size, start=0):
    return [
        {"id": f"q{n}", "question": rig.question(n), "gold": n, "team": "a"}
        for n in range(start, start + size)
    ]


def verdicts(size):
    """Every other one is `wrong`, which puts its question in the review queue."""
    return [{"id": f"q{n}", "correct": bool(n % 2)} for n in range(size)]


def expect(found, wanted):
    if found != wanted:
        raise SystemExit(f"{found} where {wanted} were expected")


class Tour:
    """`steps()` yields (feature, interface, work). What lies between two steps is not to be measured."""

    def __init__(self, site, size, server, token):
        self.site, self.size, self.cli = site, size, Console(site)
        self.http, self.client = server.http(token), Client(server.url, token)
        self.pids = [server.process.pid, *(worker.pid for worker in site.workers)]
        self.pids += [site.postgres.pid, site.redis.pid] if site.workers else []
        self.job = None

    def steps(self):
        yield from self.answering()
        yield from self.files_out()
        yield from self.reviewing()
        yield from self.tuning()
        yield from self.lone_questions()
        yield from self.purging()
        yield from self.files_in()
        yield from self.requests_in()

    def lone_questions(self):
        """Each is a job of its own."""
        asked = [rig.question(20 * n) for n in range(self.size // ASKED_ONE_IN)]
        chats = [{"model": "m", "messages": [{"role": "user", "content": each}]} for each in asked]
        yield "ask", "client", lambda: [self.client.ask(each, model="m") for each in asked]
        yield (
            "chat endpoint",
            "HTTP",
            lambda: [self.post("/v1/chat/completions", json=each) for each in chats],
        )
        yield "list jobs", "client", lambda: list(self.client.jobs())

    def purging(self):
        wait_until(lambda: not self.site.sql("SELECT id FROM jobs WHERE awake"))
        yield "purge", "command line", lambda: self.cli("purge", "--older-than", "0s")
        expect(self.site.sql("SELECT count(*) FROM samples"), [(0,)])

    def older_job(self):
        self.run(self.site.write("old.jsonl", rows(self.size)), "--temperature", 0.5)
        self.client.job(self.job).feedback_many(verdicts(self.size))

    def run(self, file, *flags):
        self.job = self.cli.json("run", file, "-o", "out.jsonl", *FLAGS, *flags)["id"]

    def answering(self):
        file = self.site.write("in.jsonl", rows(self.size))
        dry_run = partial(self.cli, "run", file, *FLAGS, "--dry-run")
        yield "--dry-run, all new", "command line", dry_run
        yield "run", "command line", partial(self.run, file)
        yield "--dry-run, all reused", "command line", dry_run
        yield "resume of a finished file", "command line", partial(self.run, file)
        yield "summary", "command line", partial(self.cli, "jobs", self.job)
        yield "summary", "HTTP", partial(self.get, f"/v1/jobs/{self.job}", by_label=True)

    def files_out(self):
        remote = self.client.job(self.job)
        for format in FORMATS:
            feature, out = f"export .{format}", self.site.folder / f"out.{format}"
            yield feature, "command line", partial(self.cli, "results", self.job, "-o", out)
            yield feature, "HTTP", partial(self.get, f"/v1/jobs/{self.job}/download", format=format)
            yield feature, "client", partial(remote.download, out)
        expect(sum(1 for _ in read_records(out)), self.size)
        yield "export with --explain", "command line", partial(self.cli, "results", self.job, "--explain")
        yield "results by cursor", "HTTP", self.page_through
        yield "results by cursor", "client", lambda: expect(sum(1 for _ in remote.results()), self.size)

    def reviewing(self):
        said, job = verdicts(self.size), self.job
        write_table("verdicts.csv", ["id", "correct"], said)
        yield "feedback", "command line", partial(self.cli, "feedback", "verdicts.csv", "--job", job)
        yield "feedback", "HTTP", partial(self.post, "/v1/feedback", json={"job": job, "feedback": said})
        yield "feedback", "client", partial(self.client.job(job).feedback_many, said)
        yield "review export", "command line", partial(self.cli, "results", job, "--review-out", "review.csv")
        yield "review list", "command line", partial(self.cli, "review", "list", "--job", job)
        yield "review report", "command line", partial(self.cli, "review", "report")

    def tuning(self):
        few = self.size // RECORDED_ONE_IN
        yield "tune on audits", "command line", partial(self.cli, "tune", "--job", self.job)
        file = self.site.write("few.jsonl", rows(few))
        yield "record", "command line", partial(self.cli, "record", file, "-o", "votes.jsonl", "--model", "m")
        recorded = self.cli.json("jobs", "--limit", 1)[0]["id"]
        yield "tune on a full vote", "command line", partial(self.cli, "tune", "--job", recorded)
        write_recordings("speed.jsonl", map(tune_speed.question, range(self.size)))
        yield "tune on a file", "command line", partial(self.cli, "tune", "speed.jsonl")

    def files_in(self):
        questions = rows(self.size, start=2 * 10**7)
        files = {f"submit .{format}": f"q.{format}" for format in FORMATS}
        for file in files.values():
            write_table(file, list(questions[0]), questions)
        files["submit .txt"] = self.site.write("q.txt", "\n".join(row["question"] for row in questions))
        files["submit a Batch file"] = self.site.write("batch.jsonl", map(batch_line, questions))
        for feature, file in files.items():
            upload = {"data": UNHURRIED, "files": {"file": (file, (self.site.folder / file).read_bytes())}}
            yield from self.submitting(
                feature, "command line", partial(self.cli, "submit", file, "--model", "unhurried")
            )
            yield from self.submitting(feature, "HTTP", partial(self.post, "/v1/jobs/upload", **upload))
            yield from self.submitting(feature, "client", partial(self.client.submit_file, file, **UNHURRIED))

    def requests_in(self):
        questions = rows(self.size, start=2 * 10**7)
        create = partial(self.post, "/v1/jobs", json=UNHURRIED | {"questions": questions})
        yield from self.submitting("submit rows", "HTTP", create)
        yield from self.submitting(
            "submit rows", "client", partial(self.client.submit, questions, **UNHURRIED)
        )
        yield from self.submitting("append, 100 rows at a time", "client", partial(self.trickle, questions))

    def submitting(self, *step):
        yield step
        (newest,) = self.get("/v1/jobs", limit=1).json()["jobs"]
        expect((newest["status"], newest["total"]), ("running", self.size))
        self.client.job(newest["id"]).cancel()

    def trickle(self, questions):
        job = self.client.open(**UNHURRIED)
        for start in range(0, len(questions), 100):
            job.append(questions[start : start + 100])

    def page_through(self):
        page, count = {"cursor": 0, "done": False}, 0
        while not page["done"]:
            page = self.get(f"/v1/jobs/{self.job}/results", cursor=page["cursor"], limit=100).json()
            count += len(page["results"])
        expect(count, self.size)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status()

    def post(self, path, **body):
        return self.http.post(path, **body).raise_for_status()


def batch_line(row):
    return {"custom_id": row["id"], "body": {"messages": [{"role": "user", "content": row["question"]}]}}


@contextmanager
def tour(model, state, size, *postgres_settings):
    """`state` is one of STATES. Postgres gathers no statistics by itself."""
    with (rig.embedded if state == "embedded" else rig.cluster)(model.url(0)) as site:
        site.configure(m=PRICES, unhurried=f"{PRICES}\nrequests_per_minute = 1")
        if state != "embedded":
            with (site.postgres.folder / "data/postgresql.conf").open("a") as file:
                print("autovacuum = off", *postgres_settings, sep="\n", file=file)
            site.postgres.restart()
            site.start_workers(1, "--concurrency", 64)
        server = Serving(site, "--concurrency", 64)
        with patch.dict(os.environ, site.env, clear=True), chdir(site.folder):
            made = Tour(site, size, server, server.token("width", "ops"))
            if state == "old statistics":
                made.older_job()
                site.sql("ANALYZE")
            yield made
    model.books()
