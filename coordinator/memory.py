"""The working memory in Redis. `lua/prelude.lua` lists the keys."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import structlog
from pydantic import ValidationError
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from earlyvote.coordinator.state import PROGRESS, SERIES, Progress, Series
from earlyvote.models.catalog import Model
from earlyvote.models.messages import REPORTS, WORKER_INFO, Report, WorkerInfo

LEASE_SECONDS = 10
EMBEDDED_PREFIX = "embedded:"
_REPORTS_A_TURN = 16
_WORDS_A_WRITE = 2_000
log = structlog.get_logger()


class Beat(NamedTuple):
    epoch: str
    age: float
    stopped_jobs: set[int]


@dataclass(slots=True)
class LiveWorker:
    id: str
    info: WorkerInfo
    held: int


class Snapshot(NamedTuple):
    token: str
    epoch_age: float
    workers: list[LiveWorker]
    reports: list[Report]
    inbox_items: int
    progress: dict[int, Progress]


class Writes:
    """What a turn will change, as lines for `commit.lua`: one long argument costs less than thousands."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.lines: list[bytes] = []

    def add(self, command: str, key: str, values: Sequence[Any]) -> None:
        for start in range(0, len(values), _WORDS_A_WRITE):
            words = [command, self._prefix + key, *values[start : start + _WORDS_A_WRITE]]
            self.lines.append(
                b"\t".join([word if type(word) is bytes else str(word).encode() for word in words])
            )


def connect(url: str) -> Redis:
    """Retries once, which a connection that a restart has closed needs.

    Longer waits are the caller's to make.
    """
    return Redis.from_url(url, socket_timeout=5, socket_connect_timeout=2, retry=Retry(NoBackoff(), 1))


class Memory:
    def __init__(self, redis: Redis, prefix: str, worker: str = "") -> None:
        self.redis: Any = redis
        self.prefix = prefix
        self.worker = worker
        lua = files(__package__) / "lua"
        prelude = (lua / "prelude.lua").read_text()
        self._scripts = {
            name: redis.register_script(prelude + (lua / f"{name}.lua").read_text())
            for name in ("beat", "begin", "commit", "claim")
        }

    def _run(self, script: str, *words: Any) -> Any:
        return self._scripts[script](args=[self.prefix, self.worker, *words])

    def beat(self, info: WorkerInfo, lease: int = LEASE_SECONDS) -> Beat:
        epoch, age, stopped = self._run("beat", WORKER_INFO.dump_json(info), lease, secrets.token_hex(8))
        return Beat(epoch.decode(), float(age), set(map(int, stopped)))

    def live_workers(self) -> dict[str, WorkerInfo]:
        live = self.redis.zrangebyscore(f"{self.prefix}leases", self.redis.time()[0], "+inf")
        beats = self.redis.hmget(f"{self.prefix}workers", live) if live else []
        return {
            id.decode(): WORKER_INFO.validate_json(beat) for id, beat in zip(live, beats, strict=True) if beat
        }

    def wait_for_news(self, seconds: float) -> None:
        """From one thread only. News since the last wait ends this one at once."""
        heard = self._news.get_message(timeout=seconds)
        while heard:
            heard = self._news.get_message()

    @cached_property
    def _news(self) -> Any:
        listener = self.redis.pubsub()
        listener.subscribe(f"{self.prefix}news")
        return listener

    def held(self) -> set[str]:
        return {order.decode() for order in self.redis.smembers(f"{self.prefix}held:{self.worker}")}

    def report(self, reports: list[Report]) -> None:
        """A `running` report takes its order; any other gives it up."""
        with self.redis.pipeline() as pipeline:
            change = pipeline.sadd if reports[0].end == "running" else pipeline.srem
            change(f"{self.prefix}held:{self.worker}", *(report.order for report in reports))
            pipeline.rpush(f"{self.prefix}inbox", REPORTS.dump_json(reports))
            pipeline.execute()

    def claim(
        self, epoch: str, model: Model, quiet_for: float, tokens_owed: int, calls: list[tuple[str, int, int]]
    ) -> tuple[float, list[int]]:
        """`calls` are (order, job, tokens). See `claim.lua`."""
        spacing = [
            60 / limit if limit else 0 for limit in (model.requests_per_minute, model.tokens_per_minute)
        ]
        listed = " ".join([f"{order},{job},{tokens}" for order, job, tokens in calls])
        shared_limit = f"{model.address} {model.name}"
        wait, verdicts = self._run("claim", epoch, shared_limit, *spacing, quiet_for, tokens_owed, listed)
        return float(wait), verdicts

    def begin(self, sweep: bool) -> Snapshot | None:
        """None if another coordinator holds the turn: it will take one more."""
        token = f"{self.worker}/{secrets.token_hex(8)}"
        if not (found := self._run("begin", token, LEASE_SECONDS, int(sweep), _REPORTS_A_TURN)):
            return None
        age, workers, inbox, progress = found
        return Snapshot(
            token,
            float(age),
            [LiveWorker(id.decode(), WORKER_INFO.validate_json(info), held) for id, info, held in workers],
            [report for item in inbox for report in self._parse(item)],
            len(inbox),
            {
                int(job): PROGRESS.validate_json(state)
                for job, state in zip(progress[::2], progress[1::2], strict=True)
            },
        )

    @staticmethod
    def _parse(item: bytes) -> list[Report]:
        try:
            return REPORTS.validate_json(item)
        except ValidationError as error:
            log.error("report_set_aside", cause=error.errors()[0]["msg"], start=item[:200])
            return []

    def load(self, series: Collection[str]) -> dict[str, Series]:
        found = self.redis.hmget(f"{self.prefix}series", list(series)) if series else []
        return {
            key: SERIES.validate_json(state) if state else Series()
            for key, state in zip(series, found, strict=True)
        }

    def commit(self, token: str, writes: Writes) -> bool | None:
        """Whether more is waiting, or None if the turn had been lost and nothing was written."""
        more = self._run("commit", token, *writes.lines)
        return None if more is None else bool(more)
