"""Deciding which statement is the final answer, and reading it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from earlyvote.voting.reading.doubt import RETRACTION, SECOND_THOUGHT, hedges, is_empty, refuses
from earlyvote.voting.reading.number import points_earned
from earlyvote.voting.reading.prose import before_remark, sentences, trimmed
from earlyvote.voting.reading.statements import Statement, statements
from earlyvote.voting.reading.values import LONGEST_VALUE, Reading, Value, located

Parse = Callable[[str], Value | None]

_BETWEEN_BOXES = re.compile(r"\}[\s$,]{0,8}(?:\\text\{)? ?(?:or|或)[\s$}]{1,8}\\boxed\{$")
_AFTER_BOX = re.compile(r"\}[$ ]{0,4},? or \$?-?\d")
_REASONING = re.compile(
    r"\W*(?:let|first|next|then|now|step|we|to |i (?:need|will)|首先|先|接下来|然后|我们)", re.I
)
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*")
_SHORT = 60


class Grammar(NamedTuple):
    """How one kind of answer is read."""

    stated: Parse
    """Reads the sentence after `Answer:`."""
    implied: Callable[[str], Reading | None]
    """Reads a finished text that has no such statement."""
    verbatim: Parse | None = None
    """Recognises a whole line as an answer before it can be taken for a refusal or cut into sentences."""
    boxed: Parse | None = None


def read_final(text: str, grammar: Grammar) -> Reading | None:
    """The last stated answer. `Score:` and `Result:` lines count only where no answer line outranks them."""
    standby: Reading | None = None
    for statement in statements(text):
        reading = read_statement(text, statement, grammar)
        if statement.form in ("verdict", "aside"):
            standby = standby or reading
            if reading and statement.form == "verdict":
                return _answer_line(text, grammar) or reading
        elif reading:
            retraction = RETRACTION.search(text, reading.end)
            return standby if retraction else reading
        elif statement.form != "prose" or _gives_up(text, statement):
            return standby
    return standby or _unstated(text, grammar)


def read_statement(text: str, statement: Statement, grammar: Grammar) -> Reading | None:
    form, start, end = statement
    whole = trimmed(text, start, end)
    if grammar.verbatim and (value := grammar.verbatim(text[start:end])):
        return located(value, *whole)
    if form == "box":
        if _BETWEEN_BOXES.search(text, max(start - 40, 0), start) or _AFTER_BOX.match(text, end):
            return None
    elif end - start <= LONGEST_VALUE:
        start, end = next(sentences(text, start, end), (start, end))
        if SECOND_THOUGHT.match(text, end) or text[start:end].endswith("?"):
            return None
    start, end = trimmed(text, start, end)
    if is_empty(before_remark(text[start:end])):
        return None
    sentence = points_earned(text[start:end]) if form == "verdict" else text[start:end]
    parse = grammar.boxed if form == "box" and grammar.boxed else grammar.stated
    return located(parse(sentence), start, end)


def _answer_line(text: str, grammar: Grammar) -> Reading | None:
    line = next((statement for statement in statements(text) if statement.form == "label"), None)
    return read_statement(text, line, grammar) if line else None


def _gives_up(text: str, statement: Statement) -> bool:
    """Whether an unreadable `the answer is ...` cancels earlier answers, rather than merely discussing them."""
    said = text[statement.start : min(statement.end, statement.start + LONGEST_VALUE)]
    return hedges(said) or is_empty(said.strip(" .。")) or len(said.split()) == 1


def _unstated(text: str, grammar: Grammar) -> Reading | None:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if grammar.verbatim and (value := grammar.verbatim(text)):
        return located(value, start, end)
    return grammar.implied(text) if start < end else None


def closing_sentence(text: str) -> tuple[int, int] | None:
    """The last sentence, unless it is a refusal or a question."""
    end = len(text.rstrip().removesuffix("```").rstrip())
    for opener, closer in (("$$", "$$"), ("\\[", "\\]")):
        if text.endswith(closer, 0, end) and (block := text.rfind(opener, 0, end - 2)) >= 0:
            return block, end
    *_, (start, end) = (0, 0), *sentences(text, text.rfind("\n", 0, end) + 1, end)
    sentence = text[start:end]
    if not 0 < len(sentence) <= LONGEST_VALUE or sentence.endswith("?") or refuses(sentence):
        return None
    return start, end


def read_conclusion(text: str, alone: Parse, in_sentence: Parse) -> Reading | None:
    """Read a text's last sentence: a value on its own, the one thing in bold, or a finished sentence."""
    span = closing_sentence(text)
    if not span:
        return None
    sentence = text[span[0] : span[1]]
    start, end = trimmed(text, *span)
    if is_empty(text[start:end]):
        return None
    if value := alone(text[start:end]):
        return located(value, start, end)
    if not is_finished(sentence) or hedges(sentence):
        return None
    bold = list(_BOLD.finditer(text, *span))
    if len(bold) == 1 and (value := alone(bold[0][1])):
        return located(value, *bold[0].span(1))
    return None if _REASONING.match(sentence) else located(in_sentence(text[start:end]), start, end)


def is_finished(text: str) -> bool:
    text = text.rstrip()
    return text.endswith("**") or (
        text.rstrip("*\"')").endswith((".", "!", "。")) and not text.endswith("...")
    )


def is_phrase(text: str) -> bool:
    """Whether words that nothing announces are few enough to be an answer, not a sentence cut short."""
    words = text.split()
    if len(words) > 2 and _REASONING.match(text) and not text.istitle():
        return False
    is_name = sum(word[0].islower() for word in words) <= len(words) // 2
    return len(text) <= (_SHORT if text.isascii() or len(words) > 1 else 16) and (len(words) <= 5 or is_name)
