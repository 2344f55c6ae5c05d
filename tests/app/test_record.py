import shlex

from earlyvote.review.recordings import read_recordings
from tests.review import console
from tests.support.site import numbered

cli = console.cli


def test_record_buys_each_full_vote_once_and_writes_votes_as_keys(cli, model):
    rows = [{"id": "a", "question": "a => 0.5,1/2,?,3", "gold": "2/4"}, *numbered(2)]
    cli.run([*rows, {"id": "again", "question": rows[1]["question"]}], "--audit", 0, "--n-max", 4)
    for _ in range(2):
        shown = cli("record", "in.jsonl", "-o", "dev.jsonl.gz", "--model", "m", "--n-max", 4).out
        assert model.samples_sold == 12
    assert "repeated or incomplete: 1" in shown and shown.endswith("Next: earlyvote tune dev.jsonl.gz\n")
    first, *others = read_recordings("dev.jsonl.gz")
    assert first.answers[:3] == [first.gold, first.gold, None] and first.gold != first.answers[3]
    assert (first.model, len(first.tokens), [each.id for each in others]) == ("m", 4, ["q0", "q1"])
    assert first.prompt_tokens > 0


def test_several_models_get_a_file_each_and_the_printed_line_tunes_them(cli):
    file = cli.site.write("in.jsonl", numbered(40))
    shown = cli("record", file, "-o", "dev.jsonl", "-m", "small", "-m", "m", "--n-max", 6).out
    command = shlex.split(shown.rpartition("Next: earlyvote ")[2])
    assert command == ["tune", "dev.small.jsonl", "dev.m.jsonl"]
    tuning = cli.json(*command, "--max-changed", 0.1, "--apply", "new")
    assert (tuning["model"], tuning["first_models"], tuning["questions"]) == ("m", ["small"], 40)
    assert (
        cli.json("profile", "show", "new")["settings"] == {"model": "m"} | tuning["recommended"]["settings"]
    )
    newest = cli.json("jobs")[0]["id"]
    assert cli.json("tune", "--job", newest)["questions"] == 40
    assert "this tuning is of small" in cli.refuses(
        "tune", command[1], "--max-changed", 0.1, "--apply", "new"
    )


def test_the_budget_covers_all_models_and_a_larger_one_resumes(cli, model):
    command = ["record", cli.site.write("in.jsonl", numbered(10)), "-o", "d.jsonl", "-m", "small", "-m", "m"]
    command += ["--n-max", 5, "--max-tokens", 20, "--budget"]
    for _ in range(2):
        assert "Paused" in cli(*command, 0.0015, code=3).err
        assert sum(job["spend"] for job in cli.json("jobs")) <= 0.0015
    assert cli.site.rows("d.m.jsonl") is None
    cli(*command, 1)
    assert (len(cli.site.rows("d.m.jsonl")), model.samples_sold) == (10, 100)


def test_record_checks_everything_before_it_buys(cli, model):
    file = cli.site.write("in.jsonl", numbered(1))
    assert ".jsonl" in cli.refuses("record", file, "-o", "dev.csv", "-m", "m")
    assert "overwritten" in cli.refuses("record", file, "-o", file, "-m", "m")
    assert "--model" in cli.refuses("record", file, "-o", "dev.jsonl")
    unpriced = ("-m", "m", "-m", "unknown", "--budget", 1, "--max-tokens", 9)
    assert "price of unknown" in cli.refuses("record", file, "-o", "dev.jsonl", *unpriced)
    assert not model.calls
