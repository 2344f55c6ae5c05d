"""The commands that an operator runs."""

import click


@click.command()
@click.option(
    "--concurrency",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="The most calls in flight to each model.  [found by itself]",
)
def worker(concurrency: int | None) -> None:
    """Work on every job until stopped."""
    import asyncio
    import time

    from earlyvote import logs
    from earlyvote.backend import open_backend
    from earlyvote.cli.follow import patiently, stop_requests
    from earlyvote.cluster import Cluster
    from earlyvote.workers.cluster import work
    from earlyvote.workers.engine import DRAIN_SECONDS

    logs.configure("info")
    backend = patiently(open_backend)
    if isinstance(backend, Cluster):
        asyncio.run(work(backend.database, backend.redis_url, backend.prefix, backend.catalog, concurrency))
        return
    click.echo(
        "Working on this machine's jobs. Set the two EARLYVOTE_*_URL variables to join a cluster.", err=True
    )
    with stop_requests() as stop, backend.attending(None, concurrency) as attendance:
        while not stop:
            time.sleep(0.2)
        attendance.hurry(DRAIN_SECONDS)


@click.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to this release."""
    import os

    from earlyvote import migrations
    from earlyvote.backend import DATABASE_URL, open_backend
    from earlyvote.models.database import Database

    url = os.environ.get(DATABASE_URL, "").strip()
    database = Database(url) if url else open_backend().database
    migrations.migrate(database)
    click.echo("The database is up to date.")
