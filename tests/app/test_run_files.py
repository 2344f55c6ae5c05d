"""Files through the command line, from the input's bytes to the output's."""

import json
import subprocess

import openpyxl
import pytest

from tests.review import console

cli = console.cli
GOOD = "id,question\n" + "".join(f"{n},q{n} => {n}\n" for n in range(6_000))


@pytest.fixture
def run(cli):
    return lambda *arguments, code=0: cli("run", *arguments, "--audit", 0, code=code)


def test_a_spreadsheet_comes_back_with_its_cells_as_they_were(site, run):
    book = openpyxl.Workbook()
    for row in (["Tickets"], [], ["ID", "Question ", "Answer", "note"], [7, "a\nb => -5", "mine", "=1+1"]):
        book.active.append(row)
    book.active.append(["008", "c => 12", None, -5])
    book.active["A4"].number_format = "000"
    book.active["D4"].data_type = "s"
    book.save("in.xlsx")
    run("in.xlsx", "-o", "out.xlsx", "--model", "m")
    header, *rows = openpyxl.load_workbook(site.folder / "out.xlsx").active.rows
    first, second = ({name.value: cell for name, cell in zip(header, row, strict=True)} for row in rows)
    shown = ("id", "question", "answer", "input_Answer", "note")
    assert [first[name].value for name in shown] == ["007", "a\nb => -5", -5, "mine", "=1+1"]
    assert [second[name].value for name in shown] == ["008", "c => 12", 12, None, -5]
    assert first["note"].data_type == "s"


def test_a_table_piped_in_is_answered_on_standard_output(site):
    process = site.start("run", "-", "--model", "m", stdin=subprocess.PIPE)
    process.communicate("\ufeffID;Question\r\n007;é => 1\r\n\r\n8;b => 2\r\n".encode())
    ran = site.finish(process)
    rows = map(json.loads, ran.out.splitlines())
    assert ran.code == 0
    assert [(row["id"], row["question"], row["answer"]) for row in rows] == [
        ("007", "é => 1", "1"),
        ("8", "b => 2", "2"),
    ]


def test_a_batch_file_brings_its_ids_messages_and_settings(site, model, run):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "a => 4"}]
    body = {"model": "m", "messages": messages, "temperature": 0.3, "top_p": 0.9}
    line = {"custom_id": "req-1", "method": "POST", "url": "/v1/chat/completions", "body": body}
    run(site.write("batch.jsonl", [line]), "-o", "out.jsonl")
    assert [(row["id"], row["answer"]) for row in site.rows()] == [("req-1", "4")]
    assert model.calls
    assert all(body.items() <= call.body.items() for call in model.calls)


@pytest.mark.parametrize(
    ("ending", "flags", "said"),
    [
        (b"5,again\n", (), ("line 6002", "duplicate id '5'", "--id-column")),
        (b"x,caf\xe9\n", (), ("line 6002", "not UTF-8", "--encoding cp1252")),
        (b"x,\n", (), ("line 6002", "empty", "Fill it in")),
        (b'x,"open\n', (), ("line 6002", "not closed", "Put quotes")),
        (b"", ("--encoding", "undefined"), ("--encoding undefined is unknown", "utf-8")),
        (b"", ("-o", "out.docx"), ("out.docx", ".xlsx")),
        (b"", ("-o", "nowhere/out.csv"), ("nowhere",)),
        (b"", ("-o", "./in.csv"), ("in.csv", "input")),
        (b"", ("--choices", "a,caf\udce9"), ("choices", "UTF-8")),
        (b"", ("--system", "caf\udce9"), ("system is not valid UTF-8",)),
    ],
)
def test_a_fault_is_named_with_its_cure_and_nothing_is_bought_or_left(site, model, run, ending, flags, said):
    content, file = GOOD.encode() + ending, site.folder / "in.csv"
    file.write_bytes(content)
    message = run("in.csv", "-o", "out.csv", "--model", "m", *flags, code=2).err
    assert all(words in message for words in said), message
    assert file.read_bytes() == content
    assert {path.name for path in site.folder.iterdir()} <= {"in.csv", "earlyvote.toml", "home"}
    assert (model.calls, model.probes) == ([], 0)
    if (site.folder / "home").exists():
        assert site.sql("SELECT number FROM jobs UNION SELECT job FROM questions") == []


def test_choices_that_would_be_stored_alike_are_refused_on_submission(site, run):
    rows = [{"id": "odd", "question": "Which?", "choices": ["\0", "\ud800"]}]
    assert "Question 'odd'" in run(site.write("in.jsonl", rows), "--model", "m", code=2).err
    assert site.sql("SELECT number FROM jobs") == []


@pytest.mark.parametrize("flag", ["--choices", "--choices-file"])
def test_the_file_of_labels_is_not_overwritten(site, run, flag):
    labels = site.write("labels.csv", "label\nup\ndown\n")
    questions = site.write("in.csv", "question\nq => up\n")
    assert "input" in run(questions, "-o", labels, flag, labels, "--model", "m", code=2).err
    assert (site.folder / labels).read_text() == "label\nup\ndown\n"
