"""Finding labels and their letters among other words."""

import re
import string
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import HAN
from earlyvote.voting.reading.text import folded

_WORD = pattern(
    rf"(?:(?<!\w)-)?\d+(?:[.,/]\d+)*|[^\W\d_\u3400-\u9fff]+(?:'t|[+#]+(?!\w)|-(?![\w-]))?|{HAN}|[<>=≤≥+^√]"
)
_ORDINARY_WORD = pattern(r"(?:A|I)(?:'| (?!(?:is|or|and|because|since|seems|fits|was the|would be)\b)\w)")
_NAMES_LETTER = pattern(r"option|choice|letter|answer|so|thus|therefore|hence|either|both|maybe|not|\w+ly")
_NEGATED = pattern(
    r"(?:\b(?:not|non|neither|nor|than|except)|n't|不是?|非|没有|排除)[ -]?(?:an? |the |option )?\(?$"
)
_LISTED = pattern(r"[\s)*\"']*(?:[,/&、和与]|and|,? and|)[\s(*\"']*(?:option )?")
_REJECTED = pattern(r"[)*项 ]*(?:is (?:not|wrong|incorrect)|isn't|错|不)")


class Mention(NamedTuple):
    label: str
    start: int
    end: int


def words_of(text: str) -> tuple[str, ...]:
    """The words that identify a label: `card_lost` and `Card lost` have the same."""
    return tuple(_WORD.findall(folded(text)))


class Finder:
    def __init__(self, by_words: Mapping[tuple[str, ...], str], by_letter: Mapping[str, str]) -> None:
        self._by_words = by_words
        self._by_letter = by_letter
        self._lengths = sorted(set(map(len, by_words)), reverse=True)

    def mentions(self, text: str) -> Iterator[Mention]:
        """Labels and letters from left to right, the longest label first."""
        found = list(_WORD.finditer(text))
        words = tuple(folded(word[0]) for word in found)
        position = 0
        while position < len(words):
            runs = (words[position : position + length] for length in self._lengths)
            run = next((run for run in runs if run in self._by_words), words[position : position + 1])
            is_letter = len(run) == 1 == len(run[0]) and run[0] in string.ascii_lowercase
            label = self._letter_at(text, found, position) if is_letter else self._by_words.get(run)
            if label:
                yield Mention(label, found[position].start(), found[position + len(run) - 1].end())
            position += len(run)

    def _letter_at(self, text: str, words: list[re.Match[str]], position: int) -> str | None:
        """The label for a lone letter, unless it is `a planet`, `I think` or `Vitamin C`."""
        word, previous = words[position], words[position - 1][0] if position else ""
        if previous.lower() in ("option", "choice") or text.startswith(")", word.end()):
            return self._by_letter.get(word[0].upper())
        in_name = previous.istitle() and len(previous) > 1 and not _NAMES_LETTER.fullmatch(previous.lower())
        if _ORDINARY_WORD.match(text, word.start()) or (in_name and text[word.start() - 2].isalpha()):
            return None
        return self._by_letter.get(word[0])


def affirmed(clause: str, mentions: Iterable[Mention]) -> list[Mention]:
    return [
        mention
        for mention in mentions
        if not _NEGATED.search(clause[max(mention.start - 20, 0) : mention.start].lower())
        and not _REJECTED.match(clause, mention.end)
    ]


def chosen(clause: str, mentions: Iterable[Mention]) -> str | None:
    """The only label affirmed, or the one that the clause opens with unless it opens a list."""
    candidates = affirmed(clause, mentions)
    if not candidates:
        return None
    first = candidates[0]
    rival = next((mention for mention in candidates if mention.label != first.label), None)
    if rival and (first.start > 1 or _LISTED.fullmatch(clause, first.end, rival.start)):
        return None
    return first.label
