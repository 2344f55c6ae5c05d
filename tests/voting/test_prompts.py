from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyvote import InputError
from earlyvote.models.plan import Plan
from earlyvote.models.rows import Row
from earlyvote.models.settings import Settings, validated
from earlyvote.voting.reading.reader import KINDS

LABELS = ["billing", "shipping"]


def planned(**values):
    return Plan(validated(Settings, {"model": "m", **values}))


def sent(plan, question="Where is my parcel?", choices=None, **columns):
    return plan.messages(plan.prompt(Row(1, question, choices, None, columns)))[-1]["content"]


def test_the_docs_show_the_default_prompt():
    page = (Path(__file__).parents[2] / "docs" / "prompts.md").read_text(encoding="utf-8")
    assert f"```text\n{sent(planned(choices=LABELS))}\n```" in page


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_asks_for_a_last_line_with_no_placeholder_and_puts_the_row_last(kind):
    shared, _, row = sent(planned(kind=kind)).rpartition("\n\n")
    assert '"Answer:"' in shared and not set("$<{") & set(shared)
    assert row == "Where is my parcel?"


@pytest.mark.parametrize(
    ("values", "lettered"),
    [
        ({"choices": LABELS}, True),
        ({"choices": [f"topic {n}" for n in range(27)]}, False),
        ({"choices": ["A+", "C", "fail"]}, False),
        ({"choices": LABELS, "instruction": False}, False),
    ],
)
def test_a_letter_votes_exactly_when_the_prompt_lists_it(values, lettered):
    plan = planned(**values)
    assert ("\nB. " in sent(plan)) is lettered
    assert bool(plan.reader().read("Answer: B")) is lettered


def test_options_inside_the_question_are_asked_for_by_letter():
    assert "the letter" in sent(planned(kind="choice"))


def test_with_no_instruction_only_the_template_is_sent():
    plan = planned(choices=LABELS, instruction=False, template='{Ticket Text} {{x}} {"a": 1}')
    assert sent(plan, ticket_text="Hello") == 'Hello {x} {"a": 1}'


def test_a_template_can_place_the_rows_choices():
    plan = planned(instruction=False, template="{choices}\nPick for: {question}")
    assert sent(plan, "Q", LABELS) == "Choices:\nA. billing\nB. shipping\nPick for: Q"


@settings(derandomize=True, deadline=None)
@given(st.text("{}ab\\1 \n"))
def test_a_value_is_never_expanded(value):
    assert sent(planned(instruction=False, template="<{a}|{b}>"), a=value, b="B") == f"<{value}|B>"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"choices": ["labels.yaml"]}, "only one choice"),
        ({"template": "$question"}, "names no column"),
        ({"instruction": False, "reasoning": False}, "reasoning"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        planned(**values)
