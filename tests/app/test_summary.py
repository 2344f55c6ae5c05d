import pytest

from earlyvote.cli.summary_text import summary_text
from earlyvote.summary import Summary

STEADY, RESCUED, SPOILED = "1", "2,1,1,1,1", "1,2,2,2,2"


def traffic(decks, gold):
    dealt = [deck for deck, count in decks.items() for _ in range(count)]
    return [{"question": f"q{n} => {deck}", "gold": gold} for n, deck in enumerate(dealt)]


@pytest.mark.parametrize(
    ("decks", "gold", "pays", "words"),
    [
        ({STEADY: 30, RESCUED: 10}, 1, True, "Voting pays here: 25.0 points"),
        ({STEADY: 200, RESCUED: 5, SPOILED: 5}, 1, False, "does not pay here: it was no more accurate"),
        ({STEADY: 30, RESCUED: 5, SPOILED: 4}, 1, None, "could be chance"),
        ({STEADY: 20, RESCUED: 2, SPOILED: 2}, 1, None, "more rows with gold might show a gain"),
        ({STEADY: 40}, None, False, "does not pay here: it changed under 1%"),
        ({STEADY: 30, RESCUED: 10}, None, None, "changed 10 of 40 answers.\n           A gold column"),
        ({STEADY: 10, "?": 10}, None, None, "10 no_answer"),
    ],
)
def test_the_summary_says_whether_voting_pays_only_when_it_can_tell(site, decks, gold, pays, words):
    summary = Summary(**site.run(traffic(decks, gold), "--json").summary)
    text = summary_text(summary)
    assert summary.comparison.voting_pays is pays
    assert words in text and ("does not pay" in text) is (pays is False)


def test_the_summary_says_when_a_long_prompt_makes_one_call_cheaper(site):
    ran = site.run(traffic({RESCUED: 2}, None), "--system", "A long preamble. " * 500)
    assert "--rule fixed is cheaper here" in ran.out


def test_max_failed_sets_when_the_exit_status_is_1(site):
    rows = traffic({STEADY: 9, "?": 1}, None)
    assert [site.run(rows, "--max-failed", share).code for share in (0.09, 0.1)] == [1, 0]
