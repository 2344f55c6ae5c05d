"""The commands that an operator runs."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--concurrency",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="The most calls in flight to each model.  [found by itself]",
)
@click.option(
    "--health-file",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="EARLYVOTE_HEALTH_FILE",
    help="On a cluster, touch this file every 2 s while the worker is well.",
)
def worker(concurrency: int | None, health_file: Path | None) -> None:
    """Work on every job until stopped."""
    from earlyvote import logs
    from earlyvote.backend import cluster_urls

    logs.configure("info")
    if urls := cluster_urls():
        _work_on_cluster(*urls, concurrency, health_file)
    else:
        _work_at_home(concurrency)


def _work_on_cluster(
    database_url: str, redis_url: str, concurrency: int | None, health_file: Path | None
) -> None:
    import asyncio

    from earlyvote import readiness

    cluster = readiness.join(database_url, redis_url)

    from earlyvote.workers.cluster import work
    from earlyvote.workers.process import run_engine

    async def run() -> None:
        health = asyncio.create_task(readiness.show_health(cluster, health_file)) if health_file else None
        await work(cluster.database, redis_url, cluster.prefix, cluster.catalog, concurrency)
        if health:
            health.cancel()

    run_engine(run())


def _work_at_home(concurrency: int | None) -> None:
    import time

    import structlog

    from earlyvote.backend import DATABASE_URL, REDIS_URL
    from earlyvote.cli.follow import stop_requests
    from earlyvote.home import Home
    from earlyvote.models.messages import DRAIN_SECONDS

    with stop_requests() as stop, Home().attending(None, concurrency) as attendance:
        note = f"Working on this machine's jobs. Set {DATABASE_URL} and {REDIS_URL} to join a cluster."
        structlog.get_logger().info("worker_started", worker="embedded", note=note)
        while not stop:
            time.sleep(0.2)
        attendance.hurry(DRAIN_SECONDS)


@click.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to this release."""
    import os

    from sqlalchemy.exc import ProgrammingError

    from earlyvote import migrations
    from earlyvote.backend import DATABASE_URL, check_url, open_backend
    from earlyvote.models.database import Database, SchemaError, describe

    url = os.environ.get(DATABASE_URL, "").strip()
    check_url(DATABASE_URL, url)
    database = Database(url) if url else open_backend().database
    try:
        migrations.migrate(database)
    except ProgrammingError as error:
        cure = "earlyvote needs a database of its own, in which its user may create tables."
        raise SchemaError(f"Nothing was changed: {cure} {describe(error)}") from None
    click.echo("The database is up to date.")
