"""The product as a user meets it: the `earlyvote` command, in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

KEY = "sk-test-0123456789abcdefghij"
PRICES = "usd_per_million_input = 1.0\nusd_per_million_output = 4.0"


@dataclass
class Ran:
    code: int
    out: str
    err: str
    rows: list | None = None

    @property
    def summary(self):
        return json.loads(self.out)

    @property
    def answers(self):
        return [row["answer"] for row in self.rows]


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"not within {seconds} s"
        time.sleep(0.02)
    return value


def numbered(count, start=0):
    """Questions to which the model server's default script answers with their number."""
    return [{"id": f"q{n}", "question": f"q{n} => {n}"} for n in range(start, start + count)]


class Site:
    """Embedded, unless `join` has been called."""

    def __init__(self, folder, model_url):
        self.folder = Path(folder)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("EARLYVOTE_", "OPENAI_"))}
        own = {
            "EARLYVOTE_HOME": str(self.folder / "home"),
            "OPENAI_BASE_URL": model_url,
            "OPENAI_API_KEY": KEY,
        }
        self.env = inherited | own | {"NO_PROXY": "127.0.0.1"}
        self.workers = []
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()

    def join(self, database_url, redis_url):
        """Use this cluster. Migrating in this process saves a start-up."""
        from earlyvote import migrations
        from earlyvote.models.database import Database

        self.env |= {"EARLYVOTE_DATABASE_URL": database_url, "EARLYVOTE_REDIS_URL": redis_url}
        database = Database(database_url)
        migrations.migrate(database)
        database.engine.dispose()
        return self

    def configure(self, **models):
        """Each keyword is a model's alias, and its lines of earlyvote.toml."""
        self.write(
            "earlyvote.toml", "".join(f"[models.{alias}]\n{lines}\n" for alias, lines in models.items())
        )

    def write(self, name, content):
        """Text as it is, or rows as JSON lines."""
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def rows(self, name="out.jsonl"):
        path = self.folder / name
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else None

    def start(self, *arguments, stdin=subprocess.DEVNULL):
        log = self.folder / f"process-{len(self._started)}"
        with open(f"{log}.out", "wb") as out, open(f"{log}.err", "wb") as err:
            command = [sys.executable, "-m", "earlyvote", *map(str, arguments)]
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdin=stdin, stdout=out, stderr=err
            )
        process.printed = lambda stream="err": Path(f"{log}.{stream}").read_text(encoding="utf-8")
        self._started.append(process)
        return process

    def finish(self, process, seconds=100):
        return Ran(process.wait(seconds), process.printed("out"), process.printed())

    def cli(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def start_run(self, questions, *flags, out="out.jsonl", model="m"):
        file = questions if isinstance(questions, str) else self.write("in.jsonl", questions)
        process = self.start("run", file, "-o", out, *(["--model", model] if model else []), *flags)
        process.out = out
        return process

    def finish_run(self, process, seconds=100):
        ran = self.finish(process, seconds)
        ran.rows = self.rows(process.out) if process.out.endswith(".jsonl") else None
        return ran

    def run(self, questions, *flags, **options):
        """`questions` are rows, or the name of a file."""
        return self.finish_run(self.start_run(questions, *flags, **options))

    def start_workers(self, count=1, *flags):
        started = [self.start("worker", *flags) for _ in range(count)]
        for worker in started:
            wait_until(lambda worker=worker: "worker_started" in worker.printed())
        self.workers += started
        return started

    def stop(self, process, how=signal.SIGTERM):
        process.send_signal(how)
        return self.finish(process)

    def sql(self, statement):
        from sqlalchemy import text

        from earlyvote.models.database import Database

        database = Database(
            self.env.get("EARLYVOTE_DATABASE_URL") or f"sqlite:///{self.folder}/home/earlyvote.db"
        )
        with database.write() as connection:
            found = connection.execute(text(statement))
            rows = [tuple(row) for row in found] if found.returns_rows else None
        database.engine.dispose()
        return rows
