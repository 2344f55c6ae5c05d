import re
import secrets

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, make_url

from earlyvote import migrations
from earlyvote.models.database import Database
from earlyvote.models.tables import metadata

# What the servers themselves report: Alembic's comparison overlooks checks and the WHERE of an index.
POSTGRES_SCHEMA = """
    SELECT table_name, concat_ws(' ', column_name, data_type, collation_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public'
    UNION ALL SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'public'
    UNION ALL SELECT conrelid::regclass::text, conname || ' ' || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
"""
SQLITE_SCHEMA = "SELECT tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL"


@pytest.fixture(params=["postgres", "sqlite"])
def new_database(request, tmp_path):
    made = []

    def make():
        if request.param == "postgres":
            made.append(Database(request.getfixturevalue("postgres").create_database()))
        else:
            made.append(Database(f"sqlite:///{tmp_path}/{len(made)}.db"))
        return made[-1]

    yield make
    for database in made:
        database.engine.dispose()


def schema(database):
    with database.read() as connection:
        rows = connection.exec_driver_sql(SQLITE_SCHEMA if database.is_sqlite else POSTGRES_SCHEMA)
        parts = {(table, part.strip(", ")) for table, text in rows for part in re.split(r"\s*\n\s*", text)}
        columns = {t: [c["name"] for c in inspect(connection).get_columns(t)] for t in metadata.tables}
    return {(table, part) for table, part in parts if table != "alembic_version"}, columns


def test_the_migrations_give_exactly_the_declared_schema(new_database):
    migrated, declared = new_database(), new_database()
    migrations.migrate(migrated)
    metadata.create_all(declared.engine)

    assert schema(migrated) == schema(declared)
    assert {table for table, _ in schema(migrated)[0]} >= metadata.tables.keys()


def test_head_names_the_last_migration():
    assert ScriptDirectory(migrations.__path__[0]).get_heads() == [migrations.HEAD]


def test_migrating_again_keeps_the_data(new_database):
    database, ids = new_database(), []
    for _ in range(2):
        migrations.migrate(database)
        with database.read() as connection:
            ids += connection.exec_driver_sql("SELECT id FROM installation").scalars()

    assert ids == [ids[0], ids[0]]


@pytest.mark.parametrize("on_postgres", [True, False])
def test_two_processes_may_migrate_at_once(site, postgres, on_postgres):
    if on_postgres:
        site.env["EARLYVOTE_DATABASE_URL"] = postgres.create_database()

    ran = [site.finish(process) for process in [site.start("migrate"), site.start("migrate")]]

    assert [(each.code, each.out, each.err) for each in ran] == [(0, "The database is up to date.\n", "")] * 2
    assert site.sql("SELECT count(*) FROM installation") == [(1,)]


def test_a_worker_on_an_unmigrated_database_says_to_migrate(site, postgres, redis):
    site.env |= {"EARLYVOTE_DATABASE_URL": postgres.create_database(), "EARLYVOTE_REDIS_URL": redis.url}

    ran = site.cli("worker")

    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "Run: earlyvote migrate" in ran.err


@pytest.mark.parametrize("command", ["migrate", "worker"])
def test_a_newer_database_is_left_alone(cluster, command):
    cluster.sql("UPDATE alembic_version SET version_num = '9999'")

    ran = cluster.cli(command)

    assert ran.code == 2
    assert ran.err == "Error: The database was written by a newer earlyvote. Upgrade this one.\n"
    assert cluster.sql("SELECT version_num FROM alembic_version") == [("9999",)]


def test_a_migration_that_may_not_create_tables_says_so(site, postgres):
    url, user = postgres.create_database(), f"reader_{secrets.token_hex(4)}"
    site.env["EARLYVOTE_DATABASE_URL"] = url
    site.sql(f"CREATE USER {user}; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    site.env["EARLYVOTE_DATABASE_URL"] = str(make_url(url).set(username=user))

    ran = site.cli("migrate")

    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "may create tables" in ran.err
