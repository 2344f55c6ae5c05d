import datetime as dt
import io
import json
import sys
from decimal import Decimal
from unittest import mock

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyvote.files import FORMATS, QuestionFile, json_values, read_choices, read_records, write_table
from earlyvote.models.rows import MAX_ROW_CHARS, Layout, Row
from earlyvote.voting.errors import InputError

CSV = 'id,question,team\n007,"One, two\nthree?",café\nb,Why?,\n'
ROWS = [
    Row("007", "One, two\nthree?", None, None, {"team": "café"}),
    Row("b", "Why?", None, None, {"team": ""}),
]
PLAIN = Layout()


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def read(path, layout=PLAIN, **options):
    return list(QuestionFile(path, layout, **options))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def batch_line(custom_id, content="Why?", **body):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": content}]
    line = {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions"}
    return json.dumps({**line, "body": {"model": "m", "messages": messages, **body}}) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV,
        CSV.replace("\n", "\r\n"),
        "Tickets, March\n\n" + CSV + "\n,,\n  \n",
        "Question\n" + CSV,
        "ID,1234\nExported,today\n" + CSV,
        'sep=;\nid;question;team\n007;"One, two\nthree?";café\nb;Why?;',
        'id\tquestion\tteam\n007\t"One, two\nthree?"\tcafé\nb\tWhy?\t\n',
        ' ID , Question ,team\n007, "One, two\nthree?", café\nb, Why?\n',
        ',id,question,team,\n,007,"One, two\nthree?",café,\n,b,Why?,,\n',
        CSV.replace("b,Why", "id,question,team\nb,Why"),
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_rows(saved, text):
    assert read(saved("q.CSV", text)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"question": "a"}\r\n\r\n\ufeff{"Question": "b"}',
        '[\n {"question": "a"},\n {\n  "question": "b"\n }\n]\n',
        '["a", "b"]',
        '{"questions": [{"question": "a"}, "b"]}',
        '{"question": "a", "id": null}\n{"question": null, "id": null}\n"b"',
    ],
)
@pytest.mark.parametrize("name", ["q.json", "q.jsonl"])
def test_json_reads_as_lines_or_as_an_array(saved, name, text):
    assert [(row.id, row.question) for row in read(saved(name, text))] == [(1, "a"), (2, "b")]


json_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(values=st.lists(json_data, max_size=4), chunk=st.integers(1, 9), indent=st.none() | st.just(1))
def test_an_array_reads_the_same_wherever_its_chunks_end(tmp_path_factory, values, chunk, indent):
    path = tmp_path_factory.getbasetemp() / "chunks.json"
    path.write_text(json.dumps(values, indent=indent))
    with mock.patch.object(json_values, "CHUNK_CHARS", chunk):
        assert [value for _, value in json_values.read_json(path, "utf-8")] == values


@pytest.mark.parametrize(
    ("name", "text"), [("q.txt", "1, 2; 3?\r\n\n b \n"), ("q.csv", "question\n1, 2; 3?\nb\n")]
)
def test_one_column_keeps_its_commas(saved, name, text):
    assert [(row.id, row.question) for row in read(saved(name, text))] == [(1, "1, 2; 3?"), (2, "b")]


def test_columns_without_a_name_of_their_own_are_kept(saved):
    [row] = read(saved("q.csv", ",question,note,note\n0,a,x,y\n"))
    assert row.columns == {"column_1": "0", "note": "x", "note_2": "y"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", 'id,question\n1,"a\nb"\n\n1,c\n', r"q\.csv: line 5: duplicate id '1'.*--id-column"),
        ("q.csv", "id,question\n1,a\n2, \n", "line 3: the question is empty"),
        ("q.csv", "id,question\n1,a,b\n", "line 2: there are 3 cells.*quotes"),
        ("q.csv", 'id,question\n1,"a\n2,b\n', "line 2: a quoted cell is not closed"),
        ("q.csv", "text,label\nHow?,question\nBye,other\n", "'text', 'label'.*--question-column"),
        ("q.csv", "question,question\na,b\n", "line 1: two columns"),
        ("q.csv", b"question\n" + b"fine\n" * 5000 + b"caf\xe9\n", "line 5002: .*not UTF-8.*--encoding"),
        ("q.csv", CSV.encode("utf-16"), "line 1: .*--encoding utf-16"),
        ("q.csv", "id,question\n", "no questions"),
        ("q.jsonl", "", "no questions"),
        ("q.jsonl", b'"a"\n' * 30_000 + b'"\xff"\n', "line 30001: .*--encoding"),
        ("q.jsonl", '"a"\n{"question": "b"\n"c"\n', "line 2: this is not valid JSON"),
        ("q.jsonl", '"a"\n5\n', "line 2: a row must be"),
        ("q.jsonl", '{"prompt": "a", "options": ["x", "y"]}', "--question-column"),
        ("q.jsonl", '{"question": "a", "x": ' + "[" * 100_000, "line 1: nested"),
        ("q.json", '["a",\n"b"', "line 2: the JSON array is never closed"),
        ("q.json", '["a",\n""]', r"item 2 \(line 2\): the question is empty"),
        ("q.json", '["a"]\n["b"]', "line 2: there is more after the array"),
        ("q.xlsx", CSV, "not a readable XLSX"),
        ("q.parquet", CSV, "not a readable Parquet"),
        ("q.docx", "", "--format"),
        (
            "q.jsonl",
            batch_line("a") + batch_line("b", temperature=0),
            "line 2: temperature is 0, but not set",
        ),
        ("q.jsonl", batch_line("a") + '{"question": "b"}', "line 2: .*custom_id"),
        ("q.jsonl", batch_line("a", [{"type": "image_url"}]), "line 1: .*Images"),
        ("q.jsonl", '{"custom_id": "a", "body": {"input": "x"}}', "/v1/chat/completions"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_bad_file_is_refused_with_the_row_and_the_cure(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(name, content))


@pytest.mark.parametrize("name", ["q.csv", "q.jsonl", "q.txt"])
def test_an_endless_line_is_refused(saved, name):
    with pytest.raises(InputError, match="line 1: the row is longer"):
        read(saved(name, '"' + "x" * (MAX_ROW_CHARS + 9)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nope\.xlsx: No such file"):
        read(tmp_path / "nope.xlsx")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_a_named_encoding_is_used(saved, encoding):
    assert read(saved("q.csv", CSV.encode(encoding)), encoding=encoding) == ROWS


def test_an_unknown_encoding_is_refused(saved):
    with pytest.raises(InputError, match="--encoding ansi-ish is unknown"):
        read(saved("q.csv", CSV), encoding="ansi-ish")


@pytest.mark.parametrize("format", FORMATS)
def test_standard_input_takes_any_table_and_can_be_read_twice(tmp_path, monkeypatch, format):
    path = tmp_path / f"q.{format}"
    write_table(path, ["id", "question"], [{"id": "007", "question": "Why?"}])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    questions = QuestionFile("-", PLAIN)
    assert list(questions) == list(questions) == [Row("007", "Why?", None, None, {})]


def test_plain_text_on_standard_input_is_not_guessed_at(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Why?\nHow?\n")))
    with pytest.raises(InputError, match=r"standard input: line 1.*--format"):
        read("-")


def test_a_batch_file_keeps_its_messages_and_reports_its_parameters(saved):
    parts = [{"type": "text", "text": "How?"}]
    lines = batch_line("a", max_tokens=9, user="x") + batch_line("b", parts, max_tokens=9, user="y")
    questions = QuestionFile(saved("q.jsonl", lines), PLAIN)
    first, second = questions
    assert first[:5] == ("a", "Why?", None, None, {})
    assert second.messages == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "How?"},
    ]
    assert questions.batch_body == {"model": "m", "max_tokens": 9}


def test_a_workbook_reads_as_its_table_is_shown(tmp_path):
    path = tmp_path / "q.xlsx"
    table = [["Tickets"], [], ["ID", "Question", "Gold", "due"], [7, "a_x000D_\nb", 0, dt.date(2024, 3, 1)]]
    book = workbook(path, Notes=[["Read me"]], Data=table)
    book["Data"]["A4"].number_format = "000"
    book.save(path)
    assert read(path) == [Row("007", "a\nb", None, "0", {"due": "2024-03-01"})]


def test_two_sheets_of_questions_need_a_choice(tmp_path):
    path = tmp_path / "q.xlsx"
    workbook(path, May=[["id", "question"], [1, "a"]], June=[["question"], ["b"]])
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        read(path)
    assert read(path, sheet="june")[0].question == "b"


def test_parquet_types_become_json_data(tmp_path):
    columns = {
        "id": [7.0],
        "question": ["a"],
        "choices": [["x", "y"]],
        "at": pa.array([1_000_000_001], pa.timestamp("ns")),
        "price": [Decimal("12.50")],
        "more": [{"day": dt.date(2024, 3, 1), "score": float("nan")}],
        "__index_level_0__": [3],
    }
    pq.write_table(pa.table(columns), tmp_path / "q.parquet")
    others = {"at": "1970-01-01T00:00:01", "price": "12.50", "more": {"day": "2024-03-01", "score": None}}
    assert read(tmp_path / "q.parquet") == [Row(7, "a", ["x", "y"], None, others)]


def test_other_tables_are_found_below_their_title(saved):
    path = saved("f.csv", "Review\n\nID;Correct answer\n007;4\n")
    assert list(read_records(path, wanted=["id", "correct_answer"])) == [
        ("line 4", {"ID": "007", "Correct answer": "4"})
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.txt", "bill:vat: Money, tax\n\nname\n"),
        ("c.txt", "bill:vat\tMoney, tax\nname\n"),
        ("c.csv", 'bill:vat,"Money, tax"\nname\n'),
        ("c.csv", "Description;Label\nMoney, tax;bill:vat\n;name\n"),
        ("c.tsv", "Labels for May\n\nlabel\tdescription\nbill:vat\tMoney, tax\nname\n"),
        ("c.json", '{"bill:vat": "Money, tax", "name": null}'),
        ("c.json", '{"labels": {"bill:vat": "Money, tax", "name": ""}}'),
        ("c.json", '{"choices": [{"label": "bill:vat", "description": "Money, tax"}, "name"]}'),
        ("c.jsonl", '{"id": 1, "name": "bill:vat", "about": "Money, tax"}\n{"id": 2, "name": "name"}'),
    ],
)
def test_choices_come_with_their_descriptions(saved, name, text):
    assert read_choices(saved(name, text)) == {"bill:vat": "Money, tax", "name": ""}


def test_a_bare_list_of_labels_loses_none(saved, tmp_path):
    workbook(tmp_path / "c.xlsx", Labels=[["bug"], ["code"], [3]])
    for path in (
        saved("c.csv", "bug\ncode\n3\n"),
        saved("c.json", '["bug", "code", 3]'),
        tmp_path / "c.xlsx",
    ):
        assert list(read_choices(path)) == ["bug", "code", "3"]


@pytest.mark.parametrize(("text", "message"), [("a\nb\na: again\n", "line 3.*twice"), ("\n", "no labels")])
def test_a_bad_list_of_labels_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_choices(saved("c.txt", text))
