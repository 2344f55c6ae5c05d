"""Model-written replies to prompts that never asked for an `Answer:` line."""

import pytest

from earlyvote.voting.reading import Reader, read_answer

PROSE = "The city grew along the river over many centuries, and its people built much of it by hand. " * 6

# fmt: off
REPLIES = {
    "Paris": [
        "The capital of France is Paris.", "The capital of France is **Paris**.",
        "The capital of France is Paris", "France's capital is Paris, which lies on the Seine.",
        "Sure! The capital of France is Paris. Anything else?", "Answer: The capital of France is Paris.",
        "The capital of France is Paris. It has 2 million people.", PROSE + "So the capital is Paris.",
    ],
    "巴黎": ["法国的首都是巴黎。", "法国的首都是**巴黎**。", "法国的首都是巴黎。它位于塞纳河畔。"],
    "William Shakespeare": ["Hamlet was written by William Shakespeare."],
    "blue whale": ["The largest mammal is the blue whale."],
    "1945-09-02": ["The war ended on September 2, 1945."],
    "4": [
        "2 + 2 is 4.", "The result is 4", "Two plus two equals four.", "2加2等于4。", "猫有4条腿。",
        "A cat has 4 legs. Let me know if you need more!",
    ],
}
DIFFERENT = [
    ("The red ball is {}.", "heavier", "lighter"), ("The {} ball is heavier.", "red", "blue"),
    ("The {} is the fastest animal.", "cheetah", "falcon"), ("The {} one is wrong.", "first", "second"),
    ("The capital is {}Sydney.", "", "not "),
    ("The largest city is Sydney. The capital is {}.", "Perth", "Hobart"),
    ("The capital is Sydney. It is actually {}.", "Perth", "Hobart"),
    ("The method is correct, but the sum is {}.", "off", "untidy"),
    ("A spider has {} legs. Insects have 6.", "8", "10"), ("The battle was in 44 {}.", "BC", "AD"),
    ("In today's world, the internet is {}.", "vital to us all", "a danger to us all"),
    ("Answer: Based on the text, the winner was {}.", "Ann", "Bob"),
    ("```python\n{}\nx = 5\n```", "import os", "import re"),
    ("{}来了，万物复苏。\n小鸟在歌唱。", "春天", "清晨"),
    ("Fruits:\n{}\nPear", "Apple", "Plum"),
]
ESSAYS = [
    "Paris\n\n{}", "The capital of France is Paris. {}", "{}It was rebuilt in 1889.",
    "{}It is a **great** place.",
    "{}Thus, the future is bright.", "{}The result: a fine town.", "{}\n\nBest regards,\nJohn",
    "{}\n\nThe End", "{}\n\nConclusion:\nIn summary, the city is {}",
]
APART = [
    "5", "5 million", "5 thousand", "5 millions", "5 bn", "5k", "5M", "5万", "5 pm", "5 am", "5 BC", "5 AD",
    "5 Downing Street", "5 high street", "5 years ago", "5 fewer", "5年前", "5个半", "5折",
    "5.0.0", "A", "A*",
]
# fmt: on


@pytest.mark.parametrize("answer", REPLIES)
def test_an_ordinary_reply_votes_with_its_bare_answer(answer):
    for kind in ["auto"] if answer == "4" else ["auto", "text"]:
        votes = {reply: read_answer(reply, kind) for reply in REPLIES[answer]}
        assert votes == dict.fromkeys(votes, read_answer(answer, kind) or "a vote")


@pytest.mark.parametrize("kind", ["auto", "text"])
def test_replies_that_say_different_things_never_agree(kind):
    pairs = [[frame.format(part) for part in parts] for frame, *parts in DIFFERENT]
    pairs += [
        [frame.format(body, body) for body in (PROSE, PROSE.replace("river", "sea"))] for frame in ESSAYS
    ]
    votes = {one: (read_answer(one, kind), read_answer(other, kind)) for one, other in pairs}
    assert [text for text, (one, other) in votes.items() if one and one == other] == []


def test_words_that_change_a_number_keep_it_apart():
    votes = [read_answer(f"Answer: {answer}") for answer in APART]
    assert [
        answer for answer, vote in zip(APART, votes, strict=True) if not vote or votes.count(vote) > 1
    ] == []


@pytest.mark.parametrize("answer", ["5 km", "$5", "€5", "3 pears", "35%", "007", "3.10"])
def test_auto_shows_what_the_vote_drops(answer):
    assert Reader().read(f"Answer: {answer}").shown == answer


def test_the_kind_number_shows_the_number_alone():
    assert Reader("number").read("Answer: $5 each").shown == "5"
