"""One of the user's choices, by its text or its letter."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from earlyvote.voting.errors import InputError
from earlyvote.voting.reading.boolean import read_boolean, read_boolean_word, read_verdict
from earlyvote.voting.reading.doubt import hedges, unhedged
from earlyvote.voting.reading.final import Grammar
from earlyvote.voting.reading.kinds import read_math
from earlyvote.voting.reading.mentions import Finder, Mention, affirmed, chosen, words_of
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import bare, before_remark, plain, sentences
from earlyvote.voting.reading.text import unstyled
from earlyvote.voting.reading.unmarked import is_phrase, read_conclusion
from earlyvote.voting.reading.values import LONGEST_VALUE, Reading, Value, located

Key = TypeVar("Key")

_LETTER_LIKE = pattern(r"\(?[A-Za-z]\)?[+\-#.]*|\(?[A-Z][.):] .*", re.S)
_LEADING_LETTER = pattern(
    r"(?:(?i:option|choice|letter) |选项?)?[*$]*[(\[]?([A-Za-z])"
    r"(?:$|[*$]*(?:[)\]:、]|\.(?!\w)| -| (?=\()))(.*)",
    re.S,
)
_CONCLUDES = pattern(r"(?:, (?:so|but) |\b(?:leaves|leaving|I'd say) |,选)(?:option )?[*(]*([A-Z])\)?$")
_FORMULA = pattern(r"[\\^√]|\d ?[+*] ?\d")


def shows_letters(choices: Sequence[str]) -> bool:
    """Whether a prompt may list these choices as A, B, ... without a letter being mistaken for a label."""
    return 0 < len(choices) <= 26 and not any(
        _LETTER_LIKE.fullmatch(plain(label).strip()) for label in choices
    )


def _unambiguous(pairs: Iterable[tuple[Key, str]]) -> dict[Key, str]:
    found = list(pairs)
    counts = Counter(key for key, _ in found)
    return {key: label for key, label in found if key and counts[key] == 1}


def _vote(label: str | None) -> Value | None:
    return None if label is None else Value(label, label)


class Choices:
    """A list of labels. The indexes that only unusual answers need are built on first use."""

    def __init__(self, labels: Sequence[str], lettered: bool) -> None:
        self._exact: dict[str, str] = {}
        for label in labels:
            name = unicodedata.normalize("NFC", label.strip())
            if not name:
                raise InputError("A choice is empty.")
            if name in self._exact:
                raise InputError(f"The choice {label!r} is listed twice.")
            self._exact[name] = label
        self._labels = labels
        self._longest_spelling = 2 * max(map(len, labels)) + 40
        self._letters = (
            dict(zip(string.ascii_uppercase, labels, strict=False))
            if lettered and shows_letters(labels)
            else {}
        )
        self.grammar = Grammar(self._stated, self._implied, self._verbatim)

    @cached_property
    def _by_form(self) -> dict[str, str]:
        return _unambiguous((bare(plain(name)), label) for name, label in self._exact.items())

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], str]:
        return _unambiguous((words_of(plain(label)), label) for label in self._labels)

    @cached_property
    def _by_letter(self) -> dict[str, str]:
        """The prompt's letters, or those that the labels are or begin with."""
        own = ((_LEADING_LETTER.fullmatch(plain(label).strip()), label) for label in self._labels)
        return self._letters or _unambiguous((found[1].upper(), label) for found, label in own if found)

    @cached_property
    def _by_value(self) -> dict[str, str]:
        values = ((read_math(bare(plain(label))), label) for label in self._labels if re.search(r"\d", label))
        return _unambiguous((value.key, label) for value, label in values if value)

    @cached_property
    def _by_verdict(self) -> dict[str, str]:
        """The labels for yes and for no, where the choices are a verdict."""
        named = (label for label in self._labels if not label.isdigit())
        values = ((read_boolean_word(label.strip()), label) for label in named)
        verdicts = _unambiguous((value.key, label) for value, label in values if value)
        return verdicts if len(verdicts) == 2 else {}

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._by_words, self._by_letter)

    def _verbatim(self, line: str) -> Value | None:
        line = line.strip()
        return _vote(self._exact.get(line) or self._letters.get(line) or self._named(line))

    def _named(self, text: str) -> str | None:
        if len(text) > self._longest_spelling:
            return None
        text = unstyled(bare(text))
        return self._by_form.get(text) or self._by_words.get(words_of(text))

    def _stated(self, sentence: str) -> Value | None:
        sentence = unstyled(sentence)[:LONGEST_VALUE]
        if label := self._named(sentence):
            return _vote(label)
        # A label's own `or`, as in `lost or stolen card`, is no hedge.
        if any(re.search(r"\bor\b|或", sentence[m.start : m.end]) for m in self._finder.mentions(sentence)):
            return self._clause(before_remark(sentence))
        return unhedged(sentence, self._clause) or self._concluded(sentence)

    def _concluded(self, sentence: str) -> Value | None:
        found = None if hedges(sentence) else _CONCLUDES.search(sentence)
        return _vote(self._by_letter.get(found[1])) if found else None

    def _clause(self, clause: str) -> Value | None:
        if label := self._named(clause):
            return _vote(label)
        if (leading := _LEADING_LETTER.fullmatch(clause)) and (
            label := self._by_letter.get(leading[1].upper())
        ):
            rest = leading[2].strip()
            if not re.match(r"[,/&]? ?(?:and )?\(?[A-Z]\)?$", rest):
                return _vote(label if self._named(rest) in (None, label) else None)
        mentions = list(self._finder.mentions(clause))
        if self._is_verdict(clause, mentions):
            return self._verdict(read_boolean(clause))
        if label := self._equal_in_value(clause):
            return _vote(label)
        label = chosen(clause, mentions)
        # The 2 in √2 is not the choice 2.
        return None if label and label[-1].isdigit() and _FORMULA.search(clause) else _vote(label)

    def _is_verdict(self, text: str, mentions: Iterable[Mention]) -> bool:
        """Whether to read a yes or no: the choices are a verdict, and no other label or letter is named."""
        return bool(self._by_verdict) and all(
            mention.label in self._by_verdict.values()
            and text[mention.start : mention.end] not in self._letters
            for mention in mentions
        )

    def _verdict(self, value: Value | Reading | None) -> Value | None:
        return _vote(self._by_verdict[value.key]) if value else None

    def _equal_in_value(self, clause: str) -> str | None:
        value = read_math(clause) if self._by_value else None
        label = self._by_value.get(value.key) if value else None
        # Values compare without their units, so 5 km must not be taken for 5 m.
        return None if label and all(re.search(r"\d ?[^\W\d]", side) for side in (label, clause)) else label

    def _implied(self, text: str) -> Reading | None:
        ending = text[-LONGEST_VALUE:]
        if self._is_verdict(ending, self._finder.mentions(ending)):
            verdict = read_verdict(text)
            return located(self._verdict(verdict), verdict.start, verdict.end) if verdict else None
        start, end = next(sentences(text, 0, min(len(text), LONGEST_VALUE)), (0, 0))
        opening = located(self._alone(bare(text[start:end])), start, end)
        lines = [
            line for line in text[: 2 * LONGEST_VALUE].splitlines() if _LEADING_LETTER.fullmatch(line.strip())
        ]
        if len(lines) > 1:
            return None
        return opening or read_conclusion(text, self._alone, self._in_sentence)

    def _alone(self, clause: str) -> Value | None:
        is_short = is_phrase(clause) and len(clause.split()) <= 3
        return (
            self._stated(clause)
            if is_short or self._named(clause) or _LEADING_LETTER.fullmatch(clause)
            else None
        )

    def _in_sentence(self, sentence: str) -> Value | None:
        labels = {mention.label for mention in affirmed(sentence, self._finder.mentions(sentence))}
        return _vote(labels.pop()) if len(labels) == 1 else self._concluded(sentence)
