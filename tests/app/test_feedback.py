import csv
import json

import pytest

from earlyvote.files import read_records, write_table
from earlyvote.review.feedback import Verdict, give
from earlyvote.voting.errors import InputError
from tests.review import console
from tests.review.console import MIXED
from tests.support.site import numbered

cli = console.cli


def verdicts(cli, job):
    rows = map(json.loads, cli("results", job).out.splitlines())
    return {row["id"]: (row["feedback"], row["correction"]) for row in rows if row.get("feedback")}


@pytest.mark.parametrize("sheet", ["review.csv", "review.xlsx"])
def test_a_filled_in_sheet_comes_back_beside_the_answers(cli, sheet):
    job = cli.run(MIXED, "--audit", 1, "--review-out", sheet, code=1)["id"]
    rows = [record for _, record in read_records(sheet, wanted=["id"])]
    assert [str(row["answer"] or "") for row in rows] == ["5", "3", "1", ""]
    rows[0] |= {"correction": 6, "comment": "看错了"}
    rows[2] |= {"id": 7, "verdict": " 对 "}
    rows[3] |= {"verdict": False}
    write_table(sheet, list(rows[0]), rows)
    assert "3 verdicts: 1 right, 2 wrong. Skipped 1 row" in cli("feedback", sheet).out
    assert verdicts(cli, job) == {
        "misled": ("wrong", "6"),
        "007": ("right", None),
        "=silent": ("wrong", None),
    }
    cli("results", job, "--review-out", "left.jsonl")
    assert [row["id"] for row in cli.site.rows("left.jsonl")] == ["=silent", "7"]


def test_verdicts_are_read_as_people_write_them(cli):
    job = cli.run([{"id": f"{n:03}", "question": f"q{n} => 0.5"} for n in range(12)], "--audit", 0)["id"]
    said = ["Right", "WRONG", "yes", "no", "TRUE", "FALSE", "1", "0", "正确。", "不正确", "✔️", "错"]
    with open("f.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [["ID", "Correct"], [], *([f"{n}.0", word] for n, word in enumerate(said))]
        )
    assert "--job" in cli.refuses("feedback", "f.csv")
    cli("feedback", "f.csv", "--job", job)
    assert [verdict for verdict, _ in verdicts(cli, job).values()] == ["right", "wrong"] * 6
    assert len(cli.queue()) == 6

    cli(
        "feedback",
        cli.site.write("f.csv", "id,correction\n001,1/2\n000,0.6\n"),
        "--job",
        job,
        "--author",
        "qa",
    )
    assert [verdicts(cli, job)[key] for key in ("000", "001")] == [("wrong", "0.6"), ("right", None)]
    history = cli.json("review", "show", job, "001")["feedback"]
    assert [each["correct"] for each in history] == [True, False] and history[0]["author"] == "qa"
    assert "001" not in dict(cli.queue())


def test_a_faulty_file_stores_nothing(cli):
    job = cli.run(numbered(2), "--audit", 0)["id"]
    faults = {"q9,right,": "no question 'q9'", "q1,maybe,": "not a verdict", ",wrong,": "id is missing"}
    for row, cause in (faults | {"q1,right,5": "another answer"}).items():
        file = cli.site.write("f.csv", f"id,verdict,correction\nq0,right,\n{row}\n")
        assert cause in cli.refuses("feedback", file, "--job", job)
    assert "no verdict or correction column" in cli.refuses("feedback", "in.jsonl", "--job", job)
    assert verdicts(cli, job) == {}
    waiting = cli("submit", cli.site.write("later.jsonl", numbered(1, 5)), "--model", "m").out.strip()
    with pytest.raises(InputError, match="no result"):
        give(*cli.job(waiting), [Verdict(id="q5", correct=True)], "early")


def test_a_corrected_object_is_judged_on_the_fields_it_names(cli, model):
    model.script = lambda call: ['{"total": 12.5, "payee": "Acme"}'] * call.n
    fields = {"total": {"type": "number"}, "payee": {"type": "string"}}
    cli.site.write("s.json", json.dumps({"type": "object", "properties": fields}))
    job = cli.run(numbered(2), "--schema", "s.json", "--vote-fields", "total", "--audit", 1)["id"]
    given = [Verdict(id="q0", correction={"total": "12.50"}), Verdict(id="q1", correction={"payee": "Other"})]
    give(*cli.job(job), given, "qa")
    assert [verdict for verdict, _ in verdicts(cli, job).values()] == ["right", "wrong"]
    assert '{"total": {"12.5": 3}}' in cli("review", "show", job, "q0").out
    assert cli.json("tune", "--job", job)["fields"] == ["total"]


@pytest.mark.parametrize("sheet", ["out.jsonl", "in.jsonl", "absent/r.csv", "r.doc", "-"])
def test_a_sheet_that_cannot_be_written_is_refused_before_anything_is_bought(cli, model, sheet):
    cli.refuses(
        "run", cli.site.write("in.jsonl", numbered(1)), "-o", "out.jsonl", "-m", "m", "--review-out", sheet
    )
    assert not model.calls
