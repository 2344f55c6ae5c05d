"""Whether a cluster's servers can be used: before a worker starts, and for its health check."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog
from redis import AuthenticationError, Redis, RedisError, ResponseError

from earlyvote.backend import REDIS_URL
from earlyvote.cluster import Cluster
from earlyvote.coordinator.memory import connect
from earlyvote.models.database import describe, is_away
from earlyvote.voting.errors import InputError

T = TypeVar("T")
_RETRY_SECONDS, _REMINDER_SECONDS, _HEALTH_SECONDS = 0.5, 30, 2
# libpq gives no error code for a failed connection. What this misses is waited for, and logged.
_REFUSAL = re.compile(r"authentication failed|no password supplied|pg_hba\.conf|does not exist")
log = structlog.get_logger()


def join(database_url: str, redis_url: str) -> Cluster:
    """Waits for a server that is not up yet. One that refuses us is an error, which waiting cannot cure."""
    cluster = _once_up("waiting_for_database", partial(Cluster, database_url, redis_url))
    with connect(redis_url) as redis:
        _once_up("waiting_for_redis", partial(_check_redis, redis, cluster.prefix))
    return cluster


def _once_up(event: str, attempt: Callable[[], T]) -> T:
    remind_at = 0.0
    while True:
        try:
            return attempt()
        except Exception as error:
            if not (is_away(error) or isinstance(error, RedisError)) or _REFUSAL.search(str(error)):
                raise
            if time.monotonic() >= remind_at:
                log.warning(event, cause=describe(error))
                remind_at = time.monotonic() + _REMINDER_SECONDS
        time.sleep(_RETRY_SECONDS)


def _check_redis(redis: Redis, prefix: str) -> None:
    try:
        redis.smismember(f"{prefix}stopped", ["0"])
    except AuthenticationError:
        raise InputError(f"Redis refused the user or password in {REDIS_URL}, or needs one.") from None
    except ResponseError as error:
        # Before version 6, it is the handshake that is unknown.
        if "unknown command" in str(error):
            raise InputError(f"The Redis at {REDIS_URL} is too old: a worker needs 6.2 or newer.") from None
        raise InputError(f"Cannot use Redis. {describe(error)}") from None
    with suppress(ResponseError):
        memory = redis.info("memory")
        if memory.get("maxmemory") and (policy := memory.get("maxmemory_policy")) != "noeviction":
            log.warning("redis_may_evict", policy=policy, cure="Set maxmemory-policy to noeviction.")


async def show_health(cluster: Cluster, file: Path) -> None:
    """Touches the file for as long as the worker's own loop turns and both servers answer."""
    while True:
        if await asyncio.to_thread(_answers, cluster):
            try:
                file.touch()
            except OSError as error:
                log.warning("health_file_failed", cause=describe(error))
        await asyncio.sleep(_HEALTH_SECONDS)


def _answers(cluster: Cluster) -> bool:
    with suppress(Exception), cluster.database.read() as connection:
        connection.exec_driver_sql("SELECT 1")
        return bool(cluster.workers())
    return False
