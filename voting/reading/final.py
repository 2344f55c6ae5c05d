"""Deciding which statement is the final answer, and reading it."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from earlyvote.voting.reading.doubt import RETRACTION, SECOND_THOUGHT, hedges, is_empty
from earlyvote.voting.reading.number import points_earned
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import before_remark, sentences, trimmed
from earlyvote.voting.reading.statements import Statement, statements
from earlyvote.voting.reading.unmarked import is_finished
from earlyvote.voting.reading.values import LONGEST_VALUE, Parse, Reading, located

_BETWEEN_BOXES = pattern(r"\}[\s$,]{0,8}(?:\\text\{)? ?(?:or|或)[\s$}]{1,8}\\boxed\{$")
_BOX = pattern(r"\\boxed\{((?:[^{}]|\{[^{}]*\})++)\}")
_LISTED_BOXES = pattern(r"(?:\\boxed\{(?:[^{}]|\{[^{}]*\})++\}\$?(?:,? and |, ?| ?[和、] ?)\$?)+\\boxed\{$")
_AFTER_BOX = pattern(r"\}[$ ]{0,4},? or \$?-?\d")
_DESCRIPTION = pattern(r"(?!(?:yes|no|true|false)$)(?:[a-z]{2}|a |\S+ [a-z]+ )")
_CORRECTS = pattern(r"\b(?:wait|actually|but|however|hmm|no|so|sorry|final|correct|instead|on \w+)\b", re.I)


class Grammar(NamedTuple):
    """How one kind of answer is read."""

    stated: Parse
    """Reads the sentence after `Answer:`."""
    implied: Callable[[str], Reading | None]
    """Reads a finished text that has no such statement."""
    verbatim: Parse | None = None
    """Recognises a whole line as an answer before it can be taken for a refusal or cut into sentences."""
    json: Literal["never", "maybe", "only"] = "never"


def read_final(text: str, grammar: Grammar) -> Reading | None:
    """The last stated answer. `Score:` and `Result:` lines count only where nothing outranks them."""
    standby: Reading | None = None
    for statement in statements(text):
        reading = _read_statement(text, statement, grammar)
        if statement.form == "verdict":
            if reading:
                return _answer_line(text, grammar) or reading
        elif statement.form in ("score", "aside"):
            standby = standby or (None if _trails_off(text, statement.end) else reading)
        elif statement.form == "prose" and _is_commentary(text, statement, reading, grammar):
            continue
        elif reading:
            return None if RETRACTION.search(text, reading.end) else reading
        elif statement.form != "prose" or _gives_up(text, statement):
            return standby
    return standby or _unstated(text, grammar)


def _read_statement(text: str, statement: Statement, grammar: Grammar) -> Reading | None:
    form, start, end = statement
    if grammar.verbatim and (value := grammar.verbatim(text[start:end])):
        return located(value, *trimmed(text, start, end))
    if form == "box":
        if _BETWEEN_BOXES.search(text, max(start - 40, 0), start) or _AFTER_BOX.match(text, end):
            return None
    elif end - start <= LONGEST_VALUE:
        start, end = next(sentences(text, start, end), (start, end))
        if SECOND_THOUGHT.match(text, end) or _asks(text[start:end]):
            return None
        # `The answer is 42!` is no factorial.
        end -= form == "prose" and text.endswith("!", start, end)
    start, end = trimmed(text, start, end)
    sentence = text[start:end]
    if is_empty(before_remark(sentence) if end - start <= LONGEST_VALUE else sentence):
        return None
    if form in ("verdict", "score"):
        sentence = points_earned(sentence)
    elif form == "box" and (listed := _LISTED_BOXES.search(text, max(start - 200, 0), statement.start)):
        sentence, start = ", ".join(dict.fromkeys([*_BOX.findall(listed[0]), sentence])), listed.start()
    return located(grammar.stated(sentence), start, end)


def _asks(sentence: str) -> bool:
    is_title = sentence.istitle() and " " in sentence
    return sentence.endswith("?") and not is_title


def _trails_off(text: str, position: int) -> bool:
    last_line = text[position:].rpartition("\n")[2]
    return bool(last_line) and ":" not in last_line and not is_finished(last_line)


def _answer_line(text: str, grammar: Grammar) -> Reading | None:
    line = next((statement for statement in statements(text) if statement.form == "label"), None)
    return _read_statement(text, line, grammar) if line else None


def _is_commentary(text: str, statement: Statement, reading: Reading | None, grammar: Grammar) -> bool:
    """After an answer line, `the answer is an integer` describes that answer; it does not replace it."""
    is_words = reading and _DESCRIPTION.match(reading.shown) and not grammar.verbatim
    if not is_words or _CORRECTS.search(text, max(statement.start - 120, 0), statement.start):
        return False
    return any(other.form in ("label", "box") and other.start < statement.start for other in statements(text))


def _gives_up(text: str, statement: Statement) -> bool:
    """Whether an unreadable `the answer is ...` cancels earlier answers, rather than discussing them."""
    said = text[statement.start : min(statement.end, statement.start + LONGEST_VALUE)]
    return hedges(said) or is_empty(said.strip(" .。")) or len(said.split()) == 1


def _unstated(text: str, grammar: Grammar) -> Reading | None:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if grammar.verbatim and (value := grammar.verbatim(text)):
        return located(value, start, end)
    return grammar.implied(text) if start < end else None
