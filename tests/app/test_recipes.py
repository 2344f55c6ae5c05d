"""Each recipe's command is taken from the docs."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def follow(site):
    def run(page, heading):
        section = (ROOT / "docs" / page).read_text(encoding="utf-8").split(f"## {heading}\n")[1]
        _, *arguments = shlex.split(re.search(r"```sh\n(.*?)```", section, re.S)[1].replace("\\\n", ""))
        (site.folder / "examples").symlink_to(ROOT / "examples")
        ran = site.cli(*arguments, "--model", "gpt-4o-mini")
        assert ran.code == 0, ran.err
        return ran, table(site.folder / "answers.csv")

    return run


def labeller(call):
    ticket = next(row for row in table(ROOT / "examples/tickets.csv") if row["question"] in call.prompt)
    return ["account" if ticket["id"] == "t01" else ticket["gold"]] * call.n


def test_tickets_are_labelled_with_accuracy_by_label_and_confusions(follow, model):
    model.script = labeller
    ran, rows = follow("recipes.md", "Label tickets")
    assert [row["id"] for row in rows if row["answer"] != row["gold"]] == ["t01"]
    assert "B. shipping: delivery, tracking" in model.calls[0].prompt
    assert "Do not explain" in model.calls[0].prompt
    assert "83.3% of 6  billing" in ran.out
    assert "billing taken for account, 1 time" in ran.out


def test_a_users_own_prompt_goes_as_it_is(follow, model):
    model.script = labeller
    _, rows = follow("prompts.md", "Your own prompt, and nothing else")
    assert {call.prompt.partition("\n")[0] for call in model.calls} == {row["question"] for row in rows}
    assert rows[1]["answer"] == "shipping"


def test_invoices_get_a_column_and_a_ratio_for_each_field(follow, model):
    invoices = list(map(json.loads, (ROOT / "examples/invoices.jsonl").read_bytes().splitlines()))

    def extract(call):
        gold = next(row["gold"] for row in invoices if row["question"] in call.prompt)
        slips = {0: {"total": 1}, 1: {"number": "7"}}
        return [json.dumps(gold | slips.get(call.dealt + turn, {})) for turn in range(call.n)]

    model.script = extract
    _, rows = follow("recipes.md", "Extract fields from invoices")
    assert [json.loads(row["answer"]) for row in rows] == [row["gold"] for row in invoices]
    assert {row["correct"] for row in rows} == {"true"}
    shown = [rows[0][name] for name in ("number", "number_ratio", "total", "vendor_ratio")]
    assert shown == ["007", "0.8", "12.5", "1.0"]
    assert model.calls[0].body["response_format"]["type"] == "json_schema"


def test_grading_reads_the_verdict_and_not_what_it_quotes(follow, model):
    wordings = {
        "错误": ["学生答案是12，正确答案是15，判错", "对照参考答案。\n答案：不正确", "Answer: 错误"],
        "正确": ["两者意思相同，判对", "Answer: A", "学生的答案正确。"],
    }

    def grade(call):
        row = next(row for row in table(ROOT / "examples/homework.csv") if row["problem"] in call.prompt)
        return [wordings[row["gold"]][(call.dealt + turn) % 3] for turn in range(call.n)]

    model.script = grade
    _, rows = follow("recipes.md", "Grade answers")
    assert [json.loads(row["votes"]) for row in rows] == [{row["gold"]: 3} for row in rows]
    assert rows[0]["explanation"] == "学生答案是12，正确答案是15，判错"


def test_scores_vote_as_the_points_earned(site, model):
    model.script = lambda call: ["有2处错误，得3/5分", "Score: 3/5", "得分：3分"]
    ran = site.run([{"essay": "...", "gold": 3}], "--template", "Mark: {essay}", "--kind", "number")
    assert (ran.rows[0]["vote_ratio"], ran.rows[0]["correct"]) == (1, True)


def test_hundreds_of_labels_share_one_prefix_and_the_summary_shows_the_worst(site, model):
    site.write("labels.csv", "label,description\n" + "".join(f"topic {n},About {n}\n" for n in range(400)))
    rows = [{"question": f"q{n} => topic {n or 399}", "gold": f"topic {n}"} for n in range(120)]
    ran = site.run([*rows, {"question": "q => topic 1", "gold": "topik"}], "--choices", "labels.csv")
    assert "1 row counted as wrong for a gold that is not a possible answer" in ran.out
    assert ran.answers[:-1] == [f"topic {n or 399}" for n in range(120)]
    [shared] = {call.prompt.rpartition("\n")[0] for call in model.calls}
    assert "- topic 399: About 399" in shared
    assert " 0.0% of 1  topic 0" in ran.out and "and 108 labels that did no worse" in ran.out
