"""Finding a job's questions by their ids."""

from collections.abc import Collection
from typing import NamedTuple

from pydantic_core import to_json
from sqlalchemy import Connection, func, select, tuple_

from earlyvote.models.database import among
from earlyvote.models.tables import questions


class Stored(NamedTuple):
    position: int
    id: str
    question: str
    rest: str | None


def with_ids(connection: Connection, job: int, ids: Collection[str]) -> dict[str, Stored]:
    """By id, those that the job has.

    Given `job = n`, Postgres reads the whole of a job that its statistics take to be small. Only the index on
    ids can serve "the first row from (id, job) on", whatever the statistics say.
    """
    as_json = to_json(list(ids)).decode()
    is_sqlite = connection.dialect.name == "sqlite"
    elements = func.json_each(as_json) if is_sqlite else func.json_array_elements_text(func.json(as_json))
    wanted, key = elements.table_valued("value"), questions.c["id", "job"]
    first = select(questions.c.position).where(tuple_(*key) >= tuple_(wanted.c.value, job))
    nearest = select(first.order_by(*key).limit(1).scalar_subquery()).select_from(wanted)
    positions = set(connection.scalars(nearest)) - {None}
    query = select(*questions.c[Stored._fields])
    query = query.where(questions.c.job == job, among(connection, questions.c.position, positions))
    found = {row.id: Stored._make(row) for row in connection.execute(query)}
    return {id: found[id] for id in ids if id in found}
