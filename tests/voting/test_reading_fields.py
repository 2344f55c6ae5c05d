import json

import pytest

from earlyvote.voting.errors import InputError
from earlyvote.voting.reading import Reader
from earlyvote.voting.tally import ABSENT, Poll

INVOICE = {
    "type": "object",
    "properties": {
        "number": {"type": "string"},
        "total": {"$ref": "#/$defs/money"},
        "tax": {"type": "number"},
        "note": {"type": ["string", "null"]},
        "unit": {"enum": ["mW", "MW"]},
    },
    "required": ["number", "total"],
    "$defs": {"money": {"type": "number", "minimum": 0}},
}
reader = Reader(schema=INVOICE)


def votes(**fields):
    return json.loads(reader.read(json.dumps({"number": "1", "total": 1} | fields)).key)


def test_each_field_is_read_by_its_type():
    one = reader.read('Found it.\n```json\n{"total": 12.50, "number": " Café  007"}\n```')
    other = reader.read('{"number": "CAFE\\u0301 007", "total": 12.5, "extra": 1}')
    assert one.key == other.key
    assert json.loads(one.shown) == {"total": 12.5, "number": " Café  007"}
    assert votes(number="007") != votes(number="7")
    assert votes(unit="mW") != votes(unit="MW")


def test_empty_null_and_absent_are_three_different_votes():
    notes = [votes(note="")["note"], votes(note=None)["note"], votes(note="null")["note"], ABSENT]
    assert len(set(notes)) == 4
    assert "note" not in votes()


@pytest.mark.parametrize(
    "text",
    [
        '{"number": 7, "total": 1}',
        '{"number": "7"}',
        '{"number": "7", "total": -1}',
        '{"number": "7", "total": NaN}',
        '{"number": "7", "total": 1',
        '[{"number": "7", "total": 1}]',
        '<think>{"number": "7", "total": 1}</think>Sorry.',
    ],
)
def test_an_invalid_sample_is_no_vote(text):
    assert reader.read(text) is None


def test_fields_win_separately():
    samples = [("A", 1), ("B", 2), ("A", 2), ("C", 3)]
    keys = [reader.read(json.dumps({"number": number, "total": total})).key for number, total in samples]
    assert json.loads(Poll(reader.fields[:2], keys).winner) == votes(number="A", total=2)


def test_a_correction_may_give_some_fields_as_a_sheet_holds_them():
    correction = json.loads(reader.read_value('{"tax": "1,200.50", "total": "3", "number": "007"}').key)
    assert correction == votes(tax=1200.5, total=3, number="007")
    assert json.loads(reader.read_value('{"tax": 2}').key).keys() == {"tax"}


def test_a_voted_object_can_be_checked_against_the_schema():
    assert reader.accepts({"number": "7", "total": 1})
    assert not reader.accepts({"number": "7"})


def test_an_unknown_keyword_may_hold_anything():
    schema = {"type": "object", "properties": {"a": {}}, "x": {"enum": 5, "anyOf": 5}}
    assert Reader(schema=schema).read('{"a": 1}').shown == '{"a": 1}'


def test_a_schema_whose_root_is_a_reference_has_that_part_s_fields():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    assert Reader(schema={"$ref": "#/$defs/node", "$defs": {"node": node}}).fields == ("next",)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "thing"}, "not valid JSON Schema"),
        ({"properties": {"a": {"pattern": "("}}}, "not valid JSON Schema"),
        ({"type": "array"}, "must describe an object"),
        ({"type": "object"}, "must describe an object"),
        (["a"], "must be a JSON object"),
        ({"properties": {"default": {"$ref": "other.json"}}}, "outside itself"),
        ({"properties": {"a": {"$ref": "#/$defs/gone"}}}, "does not define"),
        ({"properties": {"a": {"$ref": "#/x"}}, "x": {"enum": 5}}, "not valid JSON Schema at #/x.enum"),
        ({"properties": {"a": {}}, "x": {"$ref": []}}, "outside itself"),
        ({"$ref": "#/x", "x": {"properties": 5}}, "not valid JSON Schema"),
    ],
)
def test_an_unusable_schema_is_refused_with_its_cause(schema, cause):
    with pytest.raises(InputError, match=cause):
        Reader(schema=schema)
