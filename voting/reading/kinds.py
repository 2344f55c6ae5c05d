"""The grammar of each kind that needs no list of choices, and of `auto`, which tells them apart."""

import re

from earlyvote.voting.reading.boolean import (
    read_boolean,
    read_closing,
    read_opening,
    read_plain_boolean,
    read_verdict,
)
from earlyvote.voting.reading.doubt import unhedged
from earlyvote.voting.reading.final import Grammar
from earlyvote.voting.reading.json_values import read_json_text
from earlyvote.voting.reading.latex import simplified
from earlyvote.voting.reading.maths import (
    lists_solutions,
    looks_mathematical,
    read_formula,
    read_notation,
    result_of,
)
from earlyvote.voting.reading.number import read_embedded, read_quantity
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.replies import complement, concludes, read_reply
from earlyvote.voting.reading.statements import is_grading
from earlyvote.voting.reading.text import read_text, unstyled
from earlyvote.voting.reading.unmarked import BOLD, read_conclusion, read_phrase
from earlyvote.voting.reading.values import LONGEST_VALUE, Parse, Reading, Value

_LETTER = pattern(
    r"(?:(?i:option|choice|definitely|probably|(?:I think )?it is) |[^.]{0,80}, option |选项?)?[*$]*"
    r"(?:([A-Za-z])项?|[(\[]([A-Za-z])[)\]]|\(?([A-J])\)\**\s.*"
    r"|([A-E])\**(?:\. (?![a-z]|[A-Z]\.)|: |、)(?!.*=|[A-E]$).+)"
)
_CODE = pattern(r"\d+(?:[-:]\d+)+|\d+(?:[./]\d+){2,}|\d+(?:, ?\d+)+|[A-Z]\w*-\d+")
_THOUSANDS = pattern(r"[1-9]\d{0,2}(?:,\d\d){0,3}(?:,\d{3})+")
_SYMBOLIC = pattern(r"[\\^=√]")
_JOINED_WORDS = pattern(r"(?=.*[a-zA-Z]{2})(?!pi\b)[a-zA-Z /-]+|\d+(?: (?!pi)[a-z]{2,}|[ap]m)")
_COUNTS = pattern(
    r"\b(?:so|thus|therefore|hence|total|altogether|she|he|they|is|are|was|were|has|have|had|costs?|needs?|"
    r"takes?|will)\b\D{1,40}\d|(?:所以|因此|故|共|需要|还剩)\D{0,12}\d",
    re.I,
)
_SOLVED = pattern(r"[^,=]{0,20}\d([a-z])[^,=]*=[^,=]+, so (\$?\1 ?=[^,=]+)")
_EARLIER_STEPS = pattern(r"^\D*\d.*(?=(?:, so |共)\D{0,40}\d)")
_NAMED_NUMBER = pattern(
    r"(?!So|Thus|Hence|Therefore)\b[A-Z]\w*[ -]?\d"
    r"|\d ?(?:[A-Z][a-z]|[ap]\.?m\b|B\.?C|A\.?D|月|年前|\w+ ago)|公元前"
)


def _quantity(clause: str, as_written: bool = False) -> Value | None:
    """A number alone, or at the end of its working."""
    if value := read_quantity(clause, as_written):
        return value
    has_working = "=" in clause or "≈" in clause or "\\approx" in clause
    return read_quantity(result_of(simplified(clause)), as_written) if has_working else None


def _formula(clause: str) -> Value | None:
    return read_formula(clause) if looks_mathematical(clause) else None


def _constant(clause: str) -> Value | None:
    """A number, or a formula for one, such as 2^10 or 9π."""
    if value := _quantity(clause.removesuffix("!")):
        return value
    formula = None if _CODE.fullmatch(clause) else _formula(clause)
    return formula if formula and not re.search(r"[\[{,=a-df-zA-Z]", formula.key) else None


def _number(clause: str) -> Value | None:
    if value := _constant(clause):
        return value
    result = clause.rpartition("=")[2].strip() if clause.count("=") == 1 else clause
    return _constant(result) or _in_bold(clause) or read_embedded(result)


def _last_step(sentence: str) -> str:
    """`6 rows of 7, so 42 chairs` comes to what follows `so`."""
    return _EARLIER_STEPS.sub("", sentence)


def _in_bold(sentence: str) -> Value | None:
    bold = BOLD.findall(sentence)
    return read_quantity(bold[0]) if len(bold) == 1 else None


def _counted(sentence: str) -> Value | None:
    """`She has 18 apples` gives a number, where `It was Apollo 11` does not."""
    sentence = _last_step(sentence)
    if not _COUNTS.search(sentence) or _NAMED_NUMBER.search(sentence):
        return None
    is_plain = "=" in sentence or len(re.findall(r"\d[\d,./]*", sentence)) == 1
    return _number(sentence) if is_plain else _in_bold(sentence)


def read_math(clause: str) -> Value | None:
    clause = unstyled(clause) if clause.startswith("\\text") else clause
    is_words = not looks_mathematical(clause) and len(clause) > 2 and "," not in clause
    return _quantity(clause) or (None if is_words else read_formula(clause)) or _unparsed(clause)


def _unparsed(clause: str) -> Value | None:
    is_notation = _SYMBOLIC.search(unstyled(clause))
    return _counted(clause) or (read_notation(clause) if is_notation else read_text(clause))


def _letter(clause: str) -> Value | None:
    found = _LETTER.fullmatch(unstyled(clause))
    letter = found[found.lastindex or 0] if found else None
    return Value(letter.upper(), letter) if letter else None


def _yes_or_no(clause: str) -> Value | None:
    value, word = read_plain_boolean(clause), unstyled(clause)
    return Value(value.key, word) if value and word.isalpha() else value


def _typed(clause: str) -> Value | None:
    """A clause that is plainly a code, a number, a yes or no, a letter or a formula."""
    if _CODE.fullmatch(clause) and not _THOUSANDS.fullmatch(clause):
        value = read_text(clause)
        return value and Value(value.key.replace(", ", ","), value.shown)
    value = _quantity(clause, as_written=True) or _yes_or_no(clause) or _letter(clause)
    return value or (None if _JOINED_WORDS.fullmatch(clause) else _formula(clause))


def _anything(clause: str) -> Value | None:
    return _typed(clause) or _told(clause) or _unparsed(clause)


def _told(sentence: str) -> Value | None:
    said = complement(sentence)
    return _typed(said) or read_text(said) if said else None


def _text(clause: str) -> Value | None:
    return read_text(complement(clause) or clause)


def _stated(parse: Parse, *, formulas: bool = False, essays: bool = False) -> Parse:
    """Reads a sentence with `parse`, past its remarks and unless it hedges."""

    def read(sentence: str) -> Value | None:
        if len(sentence) > LONGEST_VALUE:
            return read_text(sentence) if essays or sentence.isdigit() else None
        if "=" in sentence and (solved := _SOLVED.fullmatch(sentence)):
            sentence = solved[2]
        if formulas and lists_solutions(sentence):
            return read_formula(sentence) or read_notation(sentence)
        return unhedged(unstyled(sentence) if "or" in sentence else sentence, parse)

    return read


_stated_anything = _stated(_anything, formulas=True, essays=True)
_stated_math = _stated(read_math, formulas=True, essays=True)
_stated_text = _stated(_text, essays=True)


def _implied_anything(text: str) -> Reading | None:
    if is_grading(text) and (verdict := read_verdict(text)):
        return verdict
    if (opening := read_opening(text)) and text[opening.end :].strip(" \n.。*"):
        return opening
    alone = _stated(_typed, formulas=True)
    return (
        read_reply(text, lambda sentence: _told(sentence) or _counted(sentence))
        or read_conclusion(text, alone, _counted if concludes(text) else lambda _: None)
        or read_closing(text)
        or read_phrase(text, _stated_anything)
    )


def _implied_number(text: str) -> Reading | None:
    return read_conclusion(text, _stated(_constant), lambda sentence: _number(_last_step(sentence)))


def _implied_text(text: str) -> Reading | None:
    reply = read_reply(text, lambda sentence: read_text(complement(sentence) or ""))
    return reply or read_phrase(text, _stated_text)


def _implied_math(text: str) -> Reading | None:
    alone = _stated(lambda clause: _quantity(clause) or _formula(clause), formulas=True)
    return read_conclusion(text, alone, _counted) or read_phrase(text, _stated_math)


GRAMMARS = {
    "auto": Grammar(_stated_anything, _implied_anything, json="maybe"),
    "number": Grammar(_stated(_number), _implied_number),
    "boolean": Grammar(_stated(read_boolean), read_verdict),
    "math": Grammar(_stated_math, _implied_math),
    "text": Grammar(_stated_text, _implied_text),
    "json": Grammar(read_json_text, lambda _: None, verbatim=read_json_text, json="only"),
}
