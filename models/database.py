"""Connections to Postgres or SQLite, and the few statements that differ between them."""

import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Table,
    any_,
    cast,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, InvalidatePoolError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import ConnectionPoolEntry
from sqlalchemy.types import ARRAY, Integer

from earlyvote.voting.errors import InputError

_DEAD_PEER = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_RESTED_SECONDS = 0.25
_SESSION = {
    # A frozen process must not hold its locks for longer than its lease.
    "postgresql": [
        "SET idle_in_transaction_session_timeout = '10s'",
        "SET jit = off",
        # A plan made while a table was nearly empty would be kept as it grows.
        "SET plan_cache_mode = force_custom_plan",
    ],
    "sqlite": ["PRAGMA busy_timeout = 120000", "PRAGMA journal_mode = WAL", "PRAGMA cache_size = -32000"],
}


class SchemaError(InputError):
    """The tables are not those that this release needs."""


class Database:
    def __init__(self, url: str | URL) -> None:
        try:
            address = make_url(url)
        except (ArgumentError, ValueError):
            raise InputError(
                "The database URL must look like postgresql://USER:PASSWORD@HOST/DATABASE."
            ) from None
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if not self.is_sqlite:
            address = address.set(drivername="postgresql+psycopg")
        self.engine = create_engine(
            address,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_use_lifo=True,
            max_overflow=20,
            connect_args={} if self.is_sqlite else _DEAD_PEER,
        )
        # SQLite makes a second writer sleep and poll; a lock hands over at once.
        self._writer = threading.Lock() if self.is_sqlite else nullcontext()
        event.listen(self.engine, "connect", self._prepare)
        if not self.is_sqlite:
            event.listen(self.engine, "checkout", _ping_if_rested)

    def read(self) -> Connection:
        """A connection on which each statement stands alone."""
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction."""
        with self._writer, self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            try:
                yield connection
            except BaseException:
                connection.rollback()
                raise
            connection.exec_driver_sql("COMMIT")

    def _prepare(self, connection: Any, _: object) -> None:
        for statement in _SESSION[self.engine.dialect.name]:
            connection.execute(statement)


def _ping_if_rested(connection: Any, record: ConnectionPoolEntry, _: object) -> None:
    """Finds connections that a restart has closed, as `pool_pre_ping` does, at no cost to a busy one."""
    now = time.monotonic()
    rested, record.info["used"] = now - record.info.get("used", now), now
    if rested > _RESTED_SECONDS:
        try:
            connection.execute("")
        except Exception as error:
            raise InvalidatePoolError from error


def is_away(error: BaseException) -> bool:
    """Whether the same statement may pass later, unchanged."""
    if isinstance(error, OperationalError | InterfaceError | PoolTimeout):
        return True
    if not isinstance(error, DBAPIError):
        return False
    # Class 25 covers a standby that is read-only during a failover.
    return error.connection_invalidated or str(getattr(error.orig, "sqlstate", "")).startswith("25")


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], on_conflict: str = ""
) -> int:
    """Insert rows that have the same keys, and return how many went in."""
    if not rows:
        return 0
    statement = _insert(connection.dialect.name, table, tuple(rows[0]), on_conflict)
    if connection.dialect.name == "sqlite":
        return connection.exec_driver_sql(statement, list(rows)).rowcount
    # Whole values, not COPY: a client frozen in the middle of a COPY holds its locks for ever.
    if bulky := table.info.get("bulky"):
        values: tuple[object, ...] = (
            to_json([{**row, bulky: None} for row in rows]).decode(),
            [row[bulky] for row in rows],
        )
    else:
        values = (to_json(rows).decode(),)
    return connection.exec_driver_sql(statement, values).rowcount


@cache
def _insert(dialect: str, table: Table, names: tuple[str, ...], on_conflict: str) -> str:
    """A table's `bulky` text column goes as a binary array, which halves what Postgres spends on a row."""
    columns = ", ".join(f'"{name}"' for name in names)
    records = f"json_populate_recordset(NULL::{table.name}, %s::json)"
    if dialect == "sqlite":
        source = f"VALUES ({', '.join(f':{name}' for name in names)})"
    elif bulky := table.info.get("bulky"):
        chosen = columns.replace(f'"{bulky}"', "unnest")
        source = f"SELECT {chosen} FROM ROWS FROM ({records}, unnest(%b::text[]))"
    else:
        source = f"SELECT {columns} FROM {records}"
    return f"INSERT INTO {table.name} ({columns}) {source} {on_conflict and 'ON CONFLICT ' + on_conflict}"


def among(connection: Connection, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    as_json = to_json(list(values)).decode()
    if connection.dialect.name == "sqlite":
        return column.in_(select(func.json_each(as_json).table_valued("value").c.value))
    elements = select(cast(func.json_array_elements_text(func.json(as_json)), column.type)).scalar_subquery()
    found = column == any_(func.array(elements, type_=ARRAY(column.type)))
    if not values or not isinstance(column.type, Integer):
        return found
    # Postgres may apply ANY only as a filter when the column is not an index's first. A range always narrows.
    return found & column.between(min(values), max(values))


def describe(error: BaseException) -> str:
    """One line on a fault, without the statement."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    return f"{type(cause).__name__}: {' '.join(str(cause).split())[:300]}"
