"""The worker process of a cluster: the engine on the main thread, and Celery beside it."""

import asyncio
import os
import secrets
import signal
import threading
import time
from functools import partial

import structlog
from celery import Celery
from pydantic import ValidationError

from earlyvote.coordinator.celery_app import (
    COORDINATE,
    SAMPLE,
    SHARED_QUEUE,
    ask_for_turn,
    make_app,
    send_pack,
)
from earlyvote.coordinator.memory import Memory, connect
from earlyvote.coordinator.turn import Site
from earlyvote.models.catalog import Catalog
from earlyvote.models.database import Database, describe
from earlyvote.models.messages import DRAIN_SECONDS, PACK
from earlyvote.workers.engine import Engine

GRACE_SECONDS = 6
_THREADS = 3
"""A sample subtask only hands its pack to the loop, so packs cannot fill the threads that coordinators need.
"""
log = structlog.get_logger()


async def work(
    database: Database, redis_url: str, prefix: str, catalog: Catalog, concurrency: int | None
) -> None:
    """Until SIGTERM or Ctrl-C. A second one leaves at once."""
    worker = f"worker-{secrets.token_hex(6)}"
    app = make_app(redis_url, prefix)
    # The pool's threads look tasks up in the default app.
    app.set_default()
    site = Site(database, Memory(connect(redis_url), prefix, worker), catalog, GRACE_SECONDS)
    engine = Engine(site, partial(send_pack, app), partial(_ask_self, app, worker), lambda _: concurrency)
    _define_tasks(app, engine)
    listening, loop = threading.Event(), asyncio.get_running_loop()
    threading.Thread(target=_consume, args=(app, worker, listening), name="celery", daemon=True).start()

    def drain() -> None:
        log.info("worker_draining", seconds=DRAIN_SECONDS)
        engine.stop()
        for each in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(each, os._exit, 128 + each)

    for each in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(each, drain)
    await asyncio.to_thread(listening.wait, 5)
    log.info("worker_started", worker=worker, concurrency=concurrency or "auto")
    await engine.run()
    log.info("worker_stopped", worker=worker)


def _ask_self(app: Celery, worker: str) -> None:
    try:
        ask_for_turn(app, worker)
    except Exception as error:
        # The next heartbeat takes the turn instead.
        log.warning("turn_not_asked_for", cause=describe(error))


def _define_tasks(app: Celery, engine: Engine) -> None:
    @app.task(name=COORDINATE, shared=False)
    def coordinate() -> None:
        engine.coordinator.coordinate()

    @app.task(name=SAMPLE, shared=False)
    def sample(pack: str) -> None:
        try:
            engine.accept(PACK.validate_json(pack))
        except ValidationError as error:
            log.error("pack_set_aside", cause=error.errors()[0]["msg"])


def _consume(app: Celery, worker: str, listening: threading.Event) -> None:
    while True:
        # With gossip, mingle and heartbeat events, Celery's workers die when Redis restarts.
        app.WorkController(
            hostname=worker,
            pool="threads",
            concurrency=_THREADS,
            queues=[worker, SHARED_QUEUE],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            ready_callback=lambda _: listening.set(),
        ).start()
        log.error("celery_restarting")
        time.sleep(1)
