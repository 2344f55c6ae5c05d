import pytest

from earlyvote import migrations
from earlyvote.models.database import Database, insert_rows
from earlyvote.models.question_ids import with_ids
from earlyvote.models.tables import questions


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_only_the_jobs_own_ids_are_found(kind, postgres, tmp_path):
    database = Database(postgres.create_database() if kind == "postgres" else f"sqlite:///{tmp_path}/db")
    migrations.migrate(database)
    ids = {1: ["b", "007", "é"], 2: ["é", "B", "7", "d"], 3: ["c", "b", "7"]}
    rows = [
        {"job": job, "position": position, "id": id, "question": "?"}
        for job, own in ids.items()
        for position, id in enumerate(own, 1)
    ]
    with database.write() as connection:
        insert_rows(connection, questions, rows)
        found = with_ids(connection, 2, ["7", "007", "b", "B", "c", "é", "ü"])
        assert {id: each.position for id, each in found.items()} == {"é": 1, "B": 2, "7": 3}
        assert with_ids(connection, 2, []) == {}
    database.engine.dispose()
