from concurrent.futures import ThreadPoolExecutor

from earlyvote import migrations
from earlyvote.models.database import Database
from earlyvote.review import profiles
from tests.review import console
from tests.support.site import numbered

cli = console.cli


def test_versions_never_change_and_a_rollback_is_a_new_one(cli):
    cli("profile", "set", "p", "--rule", "ratio", "--tau", 0.8, "--kind", "number")
    cli("profile", "set", "p", "--rule", "lead")
    assert "version 2" in cli("profile", "set", "p", "--rule", "lead").out
    assert cli.json("profile", "compare", "p")["differences"] == {
        "rule": ["ratio", "lead"],
        "tau": [0.8, None],
    }
    assert "p@1" in cli("profile", "compare", "p@1", "p@2").out
    cli("profile", "rollback", "p")
    cli("profile", "set", "p", "--unset", "kind")
    first = {"kind": "number", "rule": "ratio", "tau": 0.8}
    history = [each["settings"] for each in cli.json("profile", "show", "p")["history"]]
    assert history == [{"rule": "ratio", "tau": 0.8}, first, {"kind": "number", "rule": "lead"}, first]
    assert "Rolled back to version 1" in cli("profile", "show", "p").out
    assert "p@4" in cli("profile", "list").out
    assert "tau" in cli.refuses("profile", "set", "p", "--tau", 7)
    assert "no setting" in cli.refuses("profile", "set", "p", "--unset", "colour")
    assert "name" in cli.refuses("profile", "set", "a@b")
    assert "no version" in cli.refuses("profile", "rollback", "p", 9)


def test_concurrent_saves_lose_no_change(postgres):
    database = Database(postgres.create_database())
    migrations.migrate(database)
    changes = {"lead": 4, "n_max": 30, "seed": 1, "max_tokens": 99, "temperature": 1, "audit": 0.5}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: profiles.edit(database, "p", {name: changes[name]}, "ops"), changes))
    with database.read() as connection:
        [newest] = profiles.every(connection)
    assert (newest.version, newest.settings) == (6, changes)
    database.engine.dispose()


def test_audits_tune_a_profile_and_the_next_job_uses_the_new_version(cli, model):
    cli(
        "profile",
        "set",
        "p",
        "-m",
        "m",
        "--kind",
        "number",
        "--rule",
        "ratio",
        "--n-min",
        4,
        "--n-max",
        8,
        "--audit",
        1,
    )
    assert "no finished audits" in cli.refuses("tune", "--profile", "p")
    cli.run(numbered(30), "--profile", "p")
    cli.run(numbered(30), "--profile", "p", "--fresh")
    cli.run(numbered(5, 100), "--profile", "p", "--rule", "lead")
    cli.run(numbered(5, 200), "--profile", "p", "--audit", 0)
    assert cli.json("profile", "show", "p")["audits"]["audited"] == 30
    assert "Nothing is certified" in cli.refuses("tune", "--profile", "p", "--apply", "p")

    sold = model.samples_sold
    tuning = cli.json("tune", "--profile", "p", "--max-changed", 0.1, "--apply", "p")
    assert (tuning["questions"], tuning["reference"], tuning["current"]["mean_samples"]) == (30, 8, 4)
    assert model.samples_sold == sold
    applied = cli.json("profile", "show", "p")
    assert (
        applied["settings"]
        == {"model": "m", "kind": "number", "audit": 1} | tuning["recommended"]["settings"]
    )
    assert (applied["version"], applied["certified"], applied["audits"]["audited"]) == (2, 0.1, 0)
    assert cli.run(numbered(2, 300), "--profile", "p")["mean_samples"] == 1
    assert cli.site.rows()[0]["profile"] == "p@2"
    assert [cli.json("tune", "--profile", label)["questions"] for label in ("p", "p@2")] == [32, 2]

    for flags, certified in [(("--audit", 0.5), 0.1), (("--rule", "beta"), None)]:
        cli("profile", "set", "p", *flags)
        assert cli.json("profile", "show", "p")["certified"] == certified


def test_harder_traffic_raises_both_drift_flags(cli):
    cli("profile", "set", "p", "-m", "m", "--n-max", 9, "--audit", 1)
    for start in (0, 150):
        cli.run(numbered(150, start), "--profile", "p")
    assert [flag["drifting"] for flag in cli.json("review", "report")["drift"]] == [False, False]
    cli.run(
        [{"question": f"h{n} => 1,2,1,1,1,2,2,2,2" if n % 2 else f"h{n} => 1,2"} for n in range(100)],
        "--profile",
        "p",
        "--audit",
        0,
    )
    assert "Samples a question rose from 3.00 to 7.00" in cli("profile", "show", "p").out
    cli.run([{"question": f"w{n} => 1,1,1,2,2,2,2,2,2"} for n in range(40)], "--profile", "p")
    assert cli.json("review", "report")["drift"][1]["drifting"]
