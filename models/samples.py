"""Storing paid samples, and finding them again."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, select

from earlyvote.models import ledger
from earlyvote.models.database import among, insert_rows
from earlyvote.models.jobs import Job
from earlyvote.models.ledger import Charge
from earlyvote.models.messages import Vote
from earlyvote.models.tables import generations, samples

_VOTE_COLUMNS = [samples.c[name] for name in Vote._fields]
_KEEP_NEWER = (
    "(reuse_key) DO UPDATE SET generation = excluded.generation, series = excluded.series "
    "WHERE generations.generation < excluded.generation"
)
_vote_of = itemgetter(*Vote._fields)


@dataclass(slots=True)
class Delivery:
    """What one call brought: rows of `samples`, and its charge."""

    charge: Charge
    rows: list[dict[str, Any]] = field(default_factory=list)


def store(connection: Connection, deliveries: Sequence[Delivery], again: bool) -> list[dict[int, Vote]]:
    """For each delivery, the votes that now hold its slots: the first insert wins a slot.

    `again` says that an earlier try may have been committed, unknown to the caller.
    """
    rows = [row for delivery in deliveries for row in delivery.rows]
    stored_calls = _calls(connection, rows) if again else set()
    inserted = insert_rows(connection, samples, rows, "DO NOTHING")
    charges = [delivery.charge for delivery in deliveries if delivery.charge.call not in stored_calls]
    if inserted == len(rows):
        ledger.settle(connection, charges)
        return [{row["slot"]: Vote(*_vote_of(row)) for row in delivery.rows} for delivery in deliveries]
    winners = _calls(connection, rows)
    beaten = {delivery.charge.call for delivery in deliveries if delivery.rows} - winners
    ledger.settle(
        connection, [each._replace(purpose="discarded") if each.call in beaten else each for each in charges]
    )
    known = votes(connection, {row["series"] for row in rows})
    return [
        {row["slot"]: known[row["series"]][row["slot"]] for row in delivery.rows} for delivery in deliveries
    ]


def _calls(connection: Connection, rows: list[dict[str, Any]]) -> set[int]:
    series = {row["series"] for row in rows}
    return set(connection.scalars(select(samples.c.call).where(among(connection, samples.c.series, series))))


def votes(connection: Connection, series: Collection[str]) -> dict[str, dict[int, Vote]]:
    found: dict[str, dict[int, Vote]] = defaultdict(dict)
    if series:
        query = select(samples.c.series, samples.c.slot, *_VOTE_COLUMNS)
        for key, slot, *vote in connection.execute(query.where(among(connection, samples.c.series, series))):
            found[key][slot] = Vote(*vote)
    return found


def series_for(connection: Connection, reuse_keys: Collection[str], job: Job) -> dict[str, str]:
    """The series that this job counts for each reuse key."""
    return (
        {key: _series(key, job.number) for key in reuse_keys}
        if job.fresh
        else newest_series(connection, reuse_keys)
    )


def newest_series(connection: Connection, reuse_keys: Collection[str]) -> dict[str, str]:
    """The series that each reuse key goes on from."""
    if not reuse_keys:
        return {}
    wanted = among(connection, generations.c.reuse_key, reuse_keys)
    renewed = connection.execute(select(generations.c.reuse_key, generations.c.series).where(wanted))
    return {key: key for key in reuse_keys} | {row.reuse_key: row.series for row in renewed}


def renew(connection: Connection, reuse_keys: Collection[str], job: int) -> None:
    """Have later jobs go on from the series that this job bought afresh."""
    rows = [
        {"reuse_key": key, "generation": job, "series": _series(key, job)} for key in sorted(set(reuse_keys))
    ]
    insert_rows(connection, generations, rows, _KEEP_NEWER)


def _series(reuse_key: str, generation: int) -> str:
    return blake2b(f"{reuse_key}/{generation}".encode(), digest_size=16).hexdigest()
