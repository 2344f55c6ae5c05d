import csv
import json
import os
import subprocess
import sys

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyvote.files import (
    FORMATS,
    check_output,
    is_flat,
    passthrough_names,
    read_records,
    stream_table,
    write_table,
    xlsx,
)
from earlyvote.voting.errors import InputError


def round_trip(path, values):
    records = ({"id": f"r{number}", "value": value} for number, value in enumerate(values))
    assert write_table(path, ["id", "value"], records) == len(values)
    return [record["value"] for _, record in read_records(path, wanted=["id", "value"])]


@pytest.mark.parametrize("format", FORMATS)
def test_odd_text_comes_back_as_it_was(tmp_path, format):
    texts = [
        "007",
        "=1+1",
        "'=x",
        "a\0b",
        "a\r\nb\u2028",
        '"q"\t;',
        " 首都 ",
        "_x0041_",
        "<r>x</r>",
        "1.50",
        "#N/A",
    ]
    texts.append("x" * (30_000 if format == "xlsx" else 1_000_000))
    assert round_trip(tmp_path / f"out.{format}", texts) == texts


@pytest.mark.parametrize("format", FORMATS)
def test_a_lone_surrogate_costs_no_neighbour(tmp_path, format):
    path = tmp_path / f"out.{format}"
    before, odd, nested, after = round_trip(path, ["a", "é\ud83d", {"\ud83d": 1}, "b"])
    assert (before, after) == ("a", "b")
    assert (odd, nested) == (("é\\ud83d", '{"\\ud83d":1}') if is_flat(path) else ("é\ud83d", {"\ud83d": 1}))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    texts=st.lists(st.text("=+-@'\",;\t\r\n 5.a\0", max_size=5), max_size=8),
    format=st.sampled_from(["csv", "tsv"]),
)
def test_our_own_csv_reads_back_as_the_original_text(tmp_path_factory, texts, format):
    assert round_trip(tmp_path_factory.getbasetemp() / f"back.{format}", texts) == texts


def test_csv_holds_no_formula_and_keeps_numbers():
    values = ["=A1", "+a", "-1+1", "@x", "\t=1", -5, "-5", "-1.5e3", True, {"é": [1]}, float("nan")]
    text = b"".join(stream_table(["=v", "n"], ({"=v": value} for value in values), "csv")).decode()
    cells = [row[0] for row in csv.reader(text.splitlines())]
    assert cells == [
        "'=v",
        "'=A1",
        "'+a",
        "'-1+1",
        "'@x",
        "'\t=1",
        "-5",
        "-5",
        "-1.5e3",
        "true",
        '{"é":[1]}',
        "",
    ]


def test_xlsx_holds_no_formula_and_keeps_numbers(tmp_path):
    record = {
        "id": "7",
        "a": "=1+1",
        "b": "-5",
        "c": -5,
        "d": "007",
        "e": 10**18 + 1,
        "f": "0.75",
        "g": False,
    }
    write_table(tmp_path / "out.xlsx", list(record), [record])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in cells] == ["7", "=1+1", -5, -5, "007", str(10**18 + 1), 0.75, False]
    assert cells[1].data_type == "s"


@pytest.mark.parametrize(
    ("values", "message"), [(["x" * 32_768], "Row 2, column 'value'.*32,767"), ([1, 2, 3], "at most 2 rows")]
)
def test_xlsx_refuses_what_excel_would_cut(tmp_path, monkeypatch, values, message):
    monkeypatch.setattr(xlsx, "MAX_SHEET_ROWS", 3)
    with pytest.raises(InputError, match=message):
        round_trip(tmp_path / "out.xlsx", values)
    assert not list(tmp_path.iterdir())


def test_parquet_types_follow_the_whole_column(tmp_path):
    first = {"late": None, "mixed": 1, "wider": 1, "long": 1, "huge": 1, "never": None}
    last = {"late": 2.5, "mixed": "a", "wider": 0.5, "long": 2**62 + 1, "huge": 10**30, "never": None}
    write_table(tmp_path / "out.parquet", list(first), [first] * 100_000 + [last])
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.take([0, 100_000]).to_pylist() == [
        {**first, "mixed": "1", "huge": "1"},
        {**last, "huge": str(10**30)},
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_a_table_without_rows_is_still_a_table(tmp_path, format):
    assert round_trip(tmp_path / f"out.{format}", []) == []


@pytest.mark.parametrize("format", FORMATS)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, format):
    def interrupted():
        yield {"id": "x" * 30_000}
        raise KeyboardInterrupt

    out = tmp_path / f"out.{format}"
    out.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(out, ["id"], interrupted())
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "old")]


def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "real.jsonl", tmp_path / "link.jsonl"
    target.touch(0o600)
    link.symlink_to(target)
    write_table(link, ["id"], [{"id": 1, "unlisted": 2}])
    assert (target.read_text(), target.stat().st_mode & 0o777, link.is_symlink()) == (
        '{"id":1}\n',
        0o600,
        True,
    )


def test_standard_output_is_strict_jsonl(capfd):
    write_table("-", ["id", "text", "cost"], [{"id": 1, "text": "a\u2028b", "cost": float("nan")}])
    assert list(map(json.loads, capfd.readouterr().out.splitlines())) == [
        {"id": 1, "text": "a\u2028b", "cost": None}
    ]


def test_a_download_starts_before_the_rows_end():
    records = ({"id": number} for number in range(1_000_000))
    assert next(stream_table(["id"], records, "jsonl")).startswith(b'{"id":0}\n')
    assert next(records)["id"] < 20_000


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.doc", r"Use one of \.jsonl"),
        ("nowhere/out.csv", "does not exist"),
        ("folder.csv", "is a folder"),
        ("x" * 300 + ".csv", "Cannot write"),
        ("in.csv", "also an input"),
        ("soft.csv", "also an input"),
        ("hard.csv", "also an input"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_out_is_caught_beforehand(tmp_path, name, message):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [source])


def test_out_is_not_the_file_behind_standard_input(tmp_path, monkeypatch):
    (source := tmp_path / "in.jsonl").touch()
    with source.open() as redirected, pytest.raises(InputError, match="also an input"):
        monkeypatch.setattr(sys, "stdin", redirected)
        check_output(source, ["-"])


def test_checking_a_good_out_leaves_nothing_behind(tmp_path):
    check_output(tmp_path / "out.csv", [tmp_path / "in.csv"])
    assert not list(tmp_path.iterdir())


def test_a_column_that_collides_with_a_result_is_renamed():
    names = passthrough_names(["Answer", "answer", "INPUT_answer", "team"], ["id", "answer"])
    assert list(names.values()) == ["input_input_Answer", "input_input_input_answer", "INPUT_answer", "team"]


def test_spreadsheet_and_parquet_libraries_load_only_when_used():
    code = "import sys, earlyvote.files; print({'pyarrow', 'openpyxl', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
