import gzip
import json
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.reading import hostile_texts
from earlyvote.voting.errors import InputError
from earlyvote.voting.reading import Reader, read_answer, shows_letters

SHARED = Path(__file__).parents[3] / "shared"
KINDS = ["auto", "number", "choice", "boolean", "math", "text", "json"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared cases and recordings are absent")
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@needs_shared
@pytest.mark.parametrize("hinted", [True, False])
def test_every_shared_case_reads_right_with_or_without_its_kind(hinted):
    cases = [json.loads(line) for line in (SHARED / "extraction-cases.jsonl").read_text("utf-8").splitlines()]
    assert cases
    for case in cases:
        how = case["kind"] if hinted else "auto", case.get("choices")
        vote = read_answer(case["completion"], *how)
        if case["same_as"] is None:
            assert vote is None, case["id"]
            continue
        assert vote is not None, case["id"]
        assert vote == read_answer(f"Answer: {case['same_as']}", *how), case["id"]
        assert vote not in [read_answer(f"Answer: {other}", *how) for other in case["differs_from"]], case[
            "id"
        ]


@needs_shared
def test_recorded_answers_are_readable_and_different_numbers_stay_apart():
    answers = Counter()
    for path in (SHARED / "recordings").glob("*.jsonl.gz"):
        for line in gzip.decompress(path.read_bytes()).splitlines():
            answers.update(filter(None, json.loads(line)["answers"]))
    votes = {answer: read_answer(f"Working.\nAnswer: {answer}") for answer in answers}
    assert {answer for answer, vote in votes.items() if vote is None and answer[-1] not in "?\\"} == set()
    for answer in answers:
        if answers[answer] > 20:
            assert read_answer(f"So \\boxed{{{answer}}}.", "math") == read_answer(f"Answer: {answer}", "math")
        if answer.lstrip("-").replace("/", "", 1).isdigit() and answer[0] != "0":
            assert Fraction(votes[answer]) == Fraction(answer)


@pytest.mark.parametrize(
    ("text", "shown", "read"),
    [
        ("The capital.\nAnswer: **Lisbon**.", "Lisbon", "Lisbon"),
        ("<think>Answer: 1</think> So the answer is $0.750$.", "0.75", "0.750"),
        ("İİ\nAnswer: 3/8\nThanks.", "3/8", "3/8"),
        ("Answer: 12.5 %", "12.5%", "12.5 %"),
        ("最终答案：４０８元。", "４０８元", "４０８元"),
        ("答案：你好，世界", "你好，世界", "你好，世界"),
        ("Score: 3/5", "3", "3/5"),
        ("Hence $\\boxed{5\\sqrt3}$.", "5\\sqrt3", "5\\sqrt3"),
        ('Here:\n```json\n{"b":1,  "a":2}\n```', '{"b": 1, "a": 2}', '{"b":1,  "a":2}'),
    ],
)
def test_a_reading_shows_the_answer_and_where_it_was_read(text, shown, read):
    reading = Reader().read(text)
    assert (reading.shown, text[reading.start : reading.end]) == (shown, read)
    assert Reader().read_value(shown).key == reading.key


@pytest.mark.parametrize(
    ("labels", "text", "label"),
    [
        (["billing", "billing dispute"], "Answer: This is a billing dispute.", "billing dispute"),
        (["billing", "billing dispute"], "Category: Billing\nConfidence: high", "billing"),
        (["spam", "not spam"], "This message is not spam.", "not spam"),
        (["spam", "ham"], "Answer: not spam", None),
        (["card_lost", "card_stolen"], "Answer: Card lost", "card_lost"),
        (["lost_or_stolen_card", "refund"], "Answer: it is a lost or stolen card", "lost_or_stolen_card"),
        (["正确", "不正确", "部分正确"], "答案：部分正确", "部分正确"),
        (["correct", "partly correct", "incorrect"], "The work is partly correct.", "partly correct"),
        (["退款", "退款纠纷"], "答案：属于退款纠纷类", "退款纠纷"),
        (["Yes", "No", "Cannot be determined"], "Answer: cannot be determined.", "Cannot be determined"),
        (["bug", "unknown", "N/A"], "Hmm.\nAnswer: N/A", "N/A"),
        (["C", "C++", "C#"], "Answer: it is written in C++", "C++"),
        (["C", "C++", "C#"], "Answer: B", None),
        (["A+", "A", "A-"], "Grade: A-", "A-"),
        (["B", "A"], "A careful look says the answer is A.", "A"),
        (["A. Paris", "B. Rome"], "Answer: B", "B. Rome"),
        (["CO", "Co"], "Answer: Co", "Co"),
        (["CO", "Co"], "Answer: co", None),
        (["1/2", "1/3", "-1/2"], "Answer: -0.5", "-1/2"),
        (["5 m", "7 m"], "Answer: 5 km", None),
        (["x+1", "x-1"], "Answer: x + 1", "x+1"),
        (["2", "3"], "Answer: \\sqrt{2}", None),
        (["correct", "incorrect"], "**B**", "incorrect"),
        (["0", "3", "5"], "得分：3/5分", "3"),
        (["0", "3", "5"], "Score: 3/5", "3"),
        (["👍", "👎"], "Answer: 👎", "👎"),
        ([" Tech Support", "Sales"], "tech-support", " Tech Support"),
    ],
)
def test_a_label_reads_by_its_longest_match_and_is_shown_as_given(labels, text, label):
    reading = Reader(choices=labels).read(text)
    assert (reading and reading.shown) == label


def test_each_of_a_thousand_labels_reads_as_itself():
    labels = [f"topic_{n}" for n in range(1000)]
    reader = Reader(choices=labels)
    assert [reader.read(f"Answer: surely Topic {n}.").key for n in range(1000)] == labels
    assert reader.read("Answer: B") is None


def test_a_letter_is_a_vote_only_when_the_prompt_showed_letters():
    assert Reader(choices=["spam", "ham"]).read("Answer: B").shown == "ham"
    assert Reader(choices=["spam", "ham"], lettered=False).read("Answer: B") is None
    assert read_answer("So the answer is (c).", "choice") == "C"
    lists = [["spam", "ham"], ["对", "错"], ["B", "A"], ["I", "II"], ["A+", "O-"], list(map(str, range(27)))]
    assert list(map(shows_letters, lists)) == [True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "date"}, "Unknown kind"),
        ({"kind": "choice", "lettered": False}, "needs choices"),
        ({"choices": ["a b", "a b "]}, "twice"),
        ({"choices": ["spam", " "]}, "empty"),
        ({"choices": "spam,ham"}, "list of strings"),
        ({"choices": [1, 2]}, "list of strings"),
    ],
)
def test_nonsense_settings_are_refused_with_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        Reader(**settings)


def test_essays_that_differ_only_at_the_end_get_short_keys_that_differ():
    one, other = (read_answer("Answer: " + "long words " * 500 + end) for end in ("here", "there"))
    assert one != other
    assert len(one) < 100


def test_hostile_texts_give_a_storable_key_or_none():
    readers = [*map(Reader, KINDS), Reader(schema={"properties": {"a": {}}})]
    for name, text in hostile_texts(12_000).items():
        for reading in filter(None, (reader.read(text) for reader in readers)):
            assert 0 < len(reading.key.encode()) < 1000, name


PIECES = [
    *(
        "Answer:",
        "the answer is ",
        "答案：",
        "Score: ",
        "\\boxed{",
        "<think>",
        "</think>",
        "\\frac",
        "\\sqrt",
    ),
    *(
        "yes",
        " or ",
        "1e5",
        "万",
        "三",
        "点",
        "分之",
        "\\text{",
        "\\pm",
        "\\sin",
        "one ",
        "**",
        "\0",
        "\ud800",
    ),
    *'{}[]()"\\^_/=,.:!$-+ \n012xAi²٣',
]


@settings(quick, max_examples=300)
@given(st.sampled_from(["", "Answer: "]), st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_reading_never_raises_and_points_into_the_text(prefix, text):
    for reading in filter(None, (Reader(kind).read(prefix + text) for kind in KINDS)):
        assert reading.key.encode() and b"\0" not in (reading.key + reading.shown).encode()
        assert 0 <= reading.start < reading.end <= len(prefix + text)


@quick
@given(st.fractions(-(10**20), 10**20, max_denominator=10**6), st.integers(1, 9))
def test_a_fraction_votes_as_its_exact_value(number, scale):
    top, bottom = number.numerator * scale, number.denominator * scale
    for kind in ("auto", "number", "math"):
        assert Fraction(read_answer(f"Answer: {top}/{bottom}", kind)) == number
        assert Fraction(read_answer(f"\\boxed{{\\dfrac{{{top}}}{{{bottom}}}}}", kind)) == number


@quick
@given(*[st.integers(-9, 9)] * 4)
def test_products_agree_exactly_when_they_expand_alike(a, b, c, d):
    product = read_answer(f"Answer: (x{a:+})(x{b:+})")
    assert product == read_answer(f"Answer: {a * b}{a + b:+}x+x^2")
    assert (product == read_answer(f"Answer: (x{c:+})(x{d:+})")) == (sorted([a, b]) == sorted([c, d]))


def test_reading_without_a_schema_does_not_load_jsonschema():
    code = (
        "import sys, earlyvote.voting.reading as r; r.read_answer('1'); sys.exit('jsonschema' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
