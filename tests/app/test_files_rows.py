import json

import pytest

from earlyvote.models import rows
from earlyvote.models.rows import Layout, Row, split_choices, to_rows
from earlyvote.voting.errors import InputError


def convert(*records, first_number=1, **layout):
    located = ((f"row {number}", record) for number, record in enumerate(records, 1))
    return list(to_rows(located, Layout(**layout), first_number))


def test_ids_come_back_as_they_were_and_default_to_the_row_number():
    records = [{"id": "007", "question": "a"}, {"id": 7, "question": "b"}, "c", {"id": "", "question": "d"}]
    assert [row.id for row in convert(*records, first_number=11)] == ["007", 7, 13, 14]


@pytest.mark.parametrize(
    ("gold", "text"),
    [(0, "0"), (False, "false"), (4.0, "4"), ({"é": 1}, '{"é": 1}'), (" ", None), (None, None)],
)
def test_gold_is_text(gold, text):
    assert convert({"question": "a", "gold": gold})[0].gold == text


def test_flags_name_columns_whatever_their_case_and_spacing():
    record = {"Ticket No": 5, "Ticket  Text": "a", "id": "x", "LABEL": "yes"}
    [row] = convert(record, id_column="ticket_no", question_column="ticket-text", gold_column="label")
    assert row == Row(5, "a", None, "yes", {"id": "x"})


def test_a_template_over_other_columns_needs_no_question():
    record = {"Student Answer": "", "Key": "15"}
    [row] = convert(record, template_columns=("student_answer", "key", "id"), gold_column="key")
    assert row == Row(1, "", None, "15", record)


def test_messages_stand_in_for_a_missing_question():
    chat = [
        {"role": role, "content": text} for role, text in [("user", "a"), ("assistant", "b"), ("user", "c")]
    ]
    listed, as_cell, counted = convert(
        {"messages": chat}, {"messages": json.dumps(chat)}, {"question": "d", "messages": 3}
    )
    assert (listed.question, listed.messages, as_cell.messages) == ("c", chat, chat)
    assert counted == Row(3, "d", None, None, {"messages": 3})


@pytest.mark.parametrize(
    ("records", "layout", "message"),
    [
        ([{"id": 7, "question": "a"}, {"id": "7", "question": "b"}], {}, "row 2: duplicate id"),
        ([{"id": [1], "question": "a"}], {}, "id must be text or a number"),
        ([{"id": "x" * 513, "question": "a"}], {}, "longer than 512"),
        ([{"question": {"text": "a"}}], {}, "must be text"),
        ([{"question": "a", "Question": "b"}], {}, "both mean"),
        ([{"question": "a", "choices": {"A": "x"}}], {}, "list of labels"),
        ([{"question": "a", "x": json.loads("[" * 65 + "]" * 65)}], {}, "nested more than 64"),
        (
            [{"question": "a", f"c{number}": 1} for number in range(2000)],
            {},
            "row 2000: .*2,000 different columns",
        ),
        (["x" * 4_000_001], {}, "limit is 4,000,000"),
        (["a"], {"gold_column": "truth"}, "no 'truth' column.*--gold-column"),
        ([{"essay": "a"}], {"template_columns": ("essay", "rubric")}, "no 'rubric' column.*template"),
        ([{"essay": "a"}], {"template_columns": ("essay", "question")}, "no 'question' column"),
    ],
)
def test_a_bad_record_is_refused(records, layout, message):
    with pytest.raises(InputError, match=message):
        convert(*records, **layout)


def test_rows_already_in_a_job_count_towards_its_limit():
    with pytest.raises(InputError, match="row 2: a job holds at most 10,000,000"):
        convert("a", "b", first_number=rows.MAX_ROWS)


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ('["a, b", 2, true]', ["a, b", "2", "true"]),
        ("['a', 'b']", ["a", "b"]),
        ("yes, often | no, never", ["yes, often", "no, never"]),
        ("a;b\r\nc\n", ["a;b", "c"]),
        ("是，否", ["是", "否"]),
        ("[0, 1)|(1, 2]", ["[0, 1)", "(1, 2]"]),
        (" ", []),
    ],
)
def test_choices_split_at_their_strongest_separator(text, choices):
    assert split_choices(text) == choices
