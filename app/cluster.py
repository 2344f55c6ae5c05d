"""The backend of a cluster, as a producer sees it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from redis import RedisError
from sqlalchemy import select

from earlyvote import migrations
from earlyvote.backend import Attendance, Backend
from earlyvote.coordinator.memory import Memory, connect
from earlyvote.models.catalog import Catalog
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.models.messages import WorkerInfo
from earlyvote.models.tables import installation

if TYPE_CHECKING:
    from celery import Celery


class Cluster(Backend):
    embedded = False

    def __init__(self, database_url: str, redis_url: str) -> None:
        self.catalog = Catalog.load()
        self.database = Database(database_url)
        self.redis_url = redis_url
        with self.database.read() as connection:
            migrations.require_head(connection)
            self.prefix = f"earlyvote:{connection.scalar(select(installation.c.id))}:"
        self._memory = Memory(connect(redis_url), self.prefix)

    def wake(self) -> None:
        from kombu.exceptions import OperationalError

        from earlyvote.coordinator.celery_app import ask_for_turn

        with suppress(OperationalError, RedisError):
            ask_for_turn(self._celery)

    def workers(self) -> dict[str, WorkerInfo] | None:
        with suppress(RedisError):
            return self._memory.live_workers()
        return None

    def wait_for_news(self, seconds: float) -> None:
        try:
            self._memory.wait_for_news(seconds)
        except RedisError:
            time.sleep(seconds)

    def check_same_models(self, aliases: list[str]) -> None:
        """On a cluster, a model means what the workers' settings say."""

    @contextmanager
    def attending(self, job: Job | None, concurrency: int | None = None) -> Iterator[Attendance]:
        channel = f"{self.prefix}followers:{job.id if job else 'all'}"
        with self._memory.redis.pubsub() as presence:
            with suppress(RedisError):
                presence.subscribe(channel)
            yield _Subscriber(self._memory, channel)

    @cached_property
    def _celery(self) -> "Celery":
        from earlyvote.coordinator.celery_app import make_app

        return make_app(self.redis_url, self.prefix)


class _Subscriber(Attendance):
    """Redis counts a channel's subscribers, and forgets one that dies."""

    def __init__(self, memory: Memory, channel: str) -> None:
        self._memory, self._channel = memory, channel

    def is_shared(self) -> bool:
        with suppress(RedisError):
            return bool(self._memory.redis.pubsub_numsub(self._channel)[0][1] > 1)
        return False
