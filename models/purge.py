"""Deleting old jobs, and the samples that no remaining job counts."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select

from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.models.database import Database, among

_OF_A_JOB = (t.questions, t.results, t.audits, t.suspects, t.feedback, t.spend, t.reservations)
_JOBS_AT_ONCE = 200


class Purged(NamedTuple):
    jobs: int
    samples: int


def purge(database: Database, before: float) -> Purged:
    """Jobs that ended before this time. An unfinished job keeps everything."""
    old = select(t.jobs.c.number).where(t.jobs.c.ended_at < before, ~jobs.UNFINISHED, ~t.jobs.c.awake)
    old = old.order_by(t.jobs.c.number).limit(_JOBS_AT_ONCE).with_for_update()
    deleted = last = 0
    while True:
        with database.write() as connection:
            if not (numbers := connection.scalars(old.where(t.jobs.c.number > last)).all()):
                samples = _purge_samples(connection, before)
                _purge_generations(connection)
                return Purged(deleted, samples)
            last = numbers[-1]
            for table in _OF_A_JOB:
                connection.execute(delete(table).where(among(connection, table.c.job, numbers)))
            deleted += connection.execute(
                delete(t.jobs).where(among(connection, t.jobs.c.number, numbers))
            ).rowcount


def _purge_samples(connection: Connection, before: float) -> int:
    """A series goes whole or not at all."""
    buyer_remains = t.samples.c.job.in_(select(t.jobs.c.number))
    counted = [t.results.c.series, t.results.c.passed_series, t.audits.c.series]
    unused = select(t.samples.c.series).except_(
        select(t.samples.c.series).where(t.samples.c.bought_at >= before),
        # Under an OR, Postgres would search the jobs once a sample when they outgrow its working memory.
        select(t.samples.c.series).where(buyer_remains),
        *(select(column).where(column.is_not(None)) for column in counted),
    )
    return connection.execute(delete(t.samples).where(t.samples.c.series.in_(unused))).rowcount


def _purge_generations(connection: Connection) -> None:
    """One with no sample stays while the prompt's first series has some, which would otherwise be reused."""
    newest, first = t.generations.c.series, t.generations.c.reuse_key
    unsampled = (~exists().where(t.samples.c.series == series) for series in (newest, first))
    connection.execute(delete(t.generations).where(*unsampled))
