"""The embedded backend: a folder with SQLite in it, and file locks that elect one engine."""

import json
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from platformdirs import user_data_path
from sqlalchemy import URL

from earlyvote import migrations
from earlyvote.backend import Attendance, Backend
from earlyvote.models.catalog import Catalog
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.models.messages import WorkerInfo
from earlyvote.voting.errors import InputError

if TYPE_CHECKING:
    from earlyvote.workers.embedded import EmbeddedEngine

_ALL_JOBS = "all"
_ELECTION_SECONDS = 0.1


class Home(Backend):
    embedded = True

    def __init__(self) -> None:
        self.catalog = Catalog.load()
        self.folder = Path(os.environ.get("EARLYVOTE_HOME") or user_data_path("earlyvote")).expanduser()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / "followers").mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep data in {self.folder}: {error.strerror}. Set EARLYVOTE_HOME."
            ) from None
        self.database = Database(URL.create("sqlite", database=str(self.folder / "earlyvote.db")))
        with FileLock(self.folder / "schema.lock"):
            migrations.migrate(self.database)
        self.engine: EmbeddedEngine | None = None
        """Set while this process is the elected one."""

    def wake(self) -> None:
        if engine := self.engine:
            engine.ask_for_turn()
        else:
            (self.folder / "bell").write_text(secrets.token_hex(4))

    def bell(self) -> str:
        with suppress(FileNotFoundError):
            return (self.folder / "bell").read_text()
        return ""

    def workers(self) -> dict[str, WorkerInfo] | None:
        return engine.memory.live_workers() if (engine := self.engine) else None

    def wait_for_news(self, seconds: float) -> None:
        if engine := self.engine:
            engine.memory.wait_for_news(seconds)
        else:
            time.sleep(seconds)

    def check_same_models(self, aliases: list[str]) -> None:
        mine = self._meanings()
        for badge in self.followers(_ALL_JOBS):
            theirs = json.loads((self.folder / f"models.{badge.name.split('.')[1]}.json").read_text())
            if other := next(
                (each for each in aliases if mine.get(each, mine[""]) != theirs.get(each, theirs[""])), None
            ):
                raise InputError(
                    f"An `earlyvote worker` or `serve` works on {self.folder}, and to it {other} is another "
                    "model or address. Use its earlyvote.toml and OPENAI_BASE_URL, or another EARLYVOTE_HOME."
                )

    def _meanings(self) -> dict[str, str]:
        """Each configured model's identity, and under "" one that stands for all others."""
        catalog = self.catalog
        return {"": catalog.resolve("?").identity} | {
            alias: catalog.resolve(alias).identity for alias in catalog.offered
        }

    @contextmanager
    def attending(self, job: Job | None, concurrency: int | None = None) -> Iterator[Attendance]:
        candidate = _Candidate(self, job, concurrency)
        if job is None:
            (self.folder / f"models.{self.catalog.fingerprint}.json").write_text(json.dumps(self._meanings()))
        with FileLock(candidate.badge):
            self.wake()
            candidate.thread.start()
            try:
                yield candidate
            finally:
                candidate.retire()
        candidate.badge.unlink(missing_ok=True)

    def followers(self, subject: str) -> Iterator[Path]:
        """The badges of the live processes that follow this job, or all jobs."""
        for badge in (self.folder / "followers").glob(f"{subject}.*"):
            try:
                with FileLock(badge, timeout=0):
                    badge.unlink(missing_ok=True)
            except Timeout:
                yield badge


class _Candidate(Attendance):
    """Becomes the home's engine as soon as no other process is."""

    def __init__(self, home: Home, job: Job | None, concurrency: int | None) -> None:
        self._home, self._job, self._concurrency = home, job, concurrency
        self._subject = job.id if job else _ALL_JOBS
        self.badge = (
            home.folder / "followers" / f"{self._subject}.{home.catalog.fingerprint}.{secrets.token_hex(4)}"
        )
        self.thread = threading.Thread(target=self._stand, name="engine", daemon=True)
        self._retiring = threading.Event()
        self._drain_seconds = float("inf")

    def is_shared(self) -> bool:
        return any(badge != self.badge for badge in self._home.followers(self._subject))

    def is_working(self) -> bool:
        return self.thread.is_alive()

    def hurry(self, seconds: float) -> None:
        self._drain_seconds = seconds
        self._stop()

    def retire(self) -> None:
        self._stop()
        self.thread.join()

    def _stop(self) -> None:
        self._retiring.set()
        if engine := self._home.engine:
            engine.engine.stop(self._drain_seconds)

    def _serves(self, job: Job) -> bool:
        """A `run` spends only on jobs that someone is waiting for, and whose models mean the same to them."""
        if self._job is None or job.id == self._job.id:
            return True
        alike = self._home.catalog.fingerprint
        return any(any(self._home.followers(f"{subject}.{alike}")) for subject in (job.id, _ALL_JOBS))

    def _ceiling(self, alias: str | None) -> int | None:
        """A run's `--concurrency` speaks only of its own models."""
        foreign = self._job and alias and alias not in self._job.plan.settings.models
        return None if foreign else self._concurrency

    def _stand(self) -> None:
        from earlyvote.workers.embedded import EmbeddedEngine
        from earlyvote.workers.process import run_engine

        async def work() -> None:
            engine = self._home.engine = EmbeddedEngine(
                self._home.database, self._home.catalog, self._serves, self._ceiling
            )
            try:
                if not self._retiring.is_set():
                    await engine.run(self._home.bell)
            finally:
                self._home.engine = None

        while not self._retiring.is_set():
            with suppress(Timeout), FileLock(self._home.folder / "engine.lock", timeout=_ELECTION_SECONDS):
                run_engine(work())
