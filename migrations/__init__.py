"""Bringing a database to the schema that this release needs."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from earlyvote.models.database import Database, SchemaError

HEAD = "0001"
_ADVISORY_LOCK = 0x6561726C79


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def require_head(connection: Connection) -> None:
    found = revision(connection)
    if found and found > HEAD:
        raise SchemaError("The database was written by a newer earlyvote. Upgrade this one.")
    if found != HEAD:
        raise SchemaError("The database has not been set up for this release. Run: earlyvote migrate")


def migrate(database: Database) -> None:
    """Several processes may do this at once."""
    with database.read() as connection:
        if (revision(connection) or "") < HEAD:
            _upgrade(database)
        require_head(connection)


def _upgrade(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
