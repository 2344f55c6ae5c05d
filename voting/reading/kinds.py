"""The grammar of each kind that needs no list of choices, and of `auto`, which tells them apart."""

import re

from earlyvote.voting.reading.boolean import read_boolean, read_opening, read_plain_boolean, read_verdict
from earlyvote.voting.reading.doubt import is_empty, refuses, unhedged
from earlyvote.voting.reading.final import Grammar, Parse, is_finished, is_phrase, read_conclusion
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
from earlyvote.voting.reading.prose import before_remark, trimmed
from earlyvote.voting.reading.statements import is_grading
from earlyvote.voting.reading.text import read_text, unstyled
from earlyvote.voting.reading.values import LONGEST_VALUE, Reading, Value, located

_LETTER = re.compile(
    r"(?:(?i:option|choice|definitely|probably|(?:I think )?it is) |[^.]{0,80}, option |选项?)?[*$]*"
    r"(?:([A-Za-z])项?|[(\[]([A-Za-z])[)\]]|\(?([A-J])\)\**\s.*|([A-E])\**(?:\. (?![a-z]|[A-Z]\.)|: |、)(?!.*[=]).+)"
)
_CODE = re.compile(r"0\d+|\d+(?:[-:]\d+)+|\d+(?:[./]\d+){2,}|\d+(?:, ?\d+)+|\d+[A-Z]|[A-Z]\w*[-/][A-Z\d]\w*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_SYMBOLIC = re.compile(r"[\\^=√]")
_CONCLUDES = re.compile(r"(?:so|thus|therefore|hence|in total|altogether)\b|所以|因此|故|一?共", re.I)
_NAMED_NUMBER = re.compile(r" [A-Z]\w* \d|\d [A-Z][a-z]")


def _quantity(clause: str) -> Value | None:
    """A number alone, or at the end of its working."""
    if value := read_quantity(clause):
        return value
    has_working = len(clause) <= LONGEST_VALUE and ("=" in clause or "≈" in clause or "\\approx" in clause)
    return read_quantity(result_of(simplified(clause))) if has_working else None


def _formula(clause: str) -> Value | None:
    return read_formula(clause) if looks_mathematical(clause) else None


def _number(clause: str) -> Value | None:
    if value := _quantity(clause):
        return value
    if "=" in clause and len(clause) <= LONGEST_VALUE and clause.count("=") == 1:
        clause = clause.rpartition("=")[2].strip()
    if _CODE.fullmatch(clause):
        return None
    formula = read_formula(clause) if _SYMBOLIC.search(simplified(clause[:LONGEST_VALUE])) else None
    is_number = formula and not re.search(r"[,a-df-zA-Z]", formula.key)
    return _quantity(clause) or (formula if is_number else read_embedded(clause))


def read_math(clause: str) -> Value | None:
    clause = unstyled(clause) if clause.startswith("\\text") else clause
    if value := _quantity(clause):
        return value
    if not looks_mathematical(clause) and len(clause) > 2 and "," not in clause:
        return read_text(clause)
    return read_formula(clause) or _unparsed(clause)


def _unparsed(clause: str) -> Value | None:
    return read_notation(clause) if _SYMBOLIC.search(unstyled(clause)) else read_text(clause)


def _letter(clause: str) -> Value | None:
    found = _LETTER.fullmatch(unstyled(clause))
    letter = found[found.lastindex or 0] if found else None
    return Value(letter.upper(), letter) if letter else None


def _yes_or_no(clause: str) -> Value | None:
    value = read_plain_boolean(clause)
    return (
        Value(value.key, unstyled(clause) if len(clause.split()) == 1 and "," not in clause else value.shown)
        if value
        else None
    )


def _typed(clause: str) -> Value | None:
    """A clause that is plainly a number, a yes or no, a letter or a formula."""
    if _CODE.fullmatch(clause) and not _THOUSANDS.fullmatch(clause):
        return Value(re.sub(r", ?", ",", value.key), value.shown) if (value := read_text(clause)) else None
    return _quantity(clause) or _yes_or_no(clause) or _letter(clause) or _formula(clause)


def _anything(clause: str) -> Value | None:
    return _typed(clause) or _unparsed(clause)


def _boxed(clause: str) -> Value | None:
    """In a box, 073 is how a contest writes 73."""
    return read_quantity(clause) if clause.isdigit() else _AUTO_STATED(clause)


def _stated(parse: Parse) -> Parse:
    def read(sentence: str) -> Value | None:
        if len(sentence) > LONGEST_VALUE:
            return parse(sentence)
        if parse in (read_math, _anything) and lists_solutions(sentence):
            return read_formula(sentence) or read_notation(sentence)
        return unhedged(unstyled(sentence) if "or" in sentence else sentence, parse)

    return read


def _short(parse: Parse) -> Parse:
    """Reads only what could be a bare answer."""

    def read(clause: str) -> Value | None:
        main = before_remark(clause)
        is_bare = is_phrase(main) or _quantity(main) or _formula(main) or (" " not in main and main.isascii())
        return _stated(parse)(clause) if is_bare else None

    return read


def _concluded_number(sentence: str) -> Value | None:
    return _number(sentence) if _CONCLUDES.match(sentence) and not _NAMED_NUMBER.search(sentence) else None


def _whole(text: str) -> Reading | None:
    """Finished prose with no answer marked in it is its own answer."""
    start, end = trimmed(text, 0, len(text))
    if not is_finished(text) or is_empty(text[start:end]) or refuses(text[-LONGEST_VALUE:]):
        return None
    return located(read_text(text[start:end]), start, end)


def _implied_text(text: str) -> Reading | None:
    return read_conclusion(text, _short(read_text), lambda _: None) or _whole(text)


def _implied_anything(text: str) -> Reading | None:
    if is_grading(text) and (verdict := read_verdict(text)):
        return verdict
    if (opening := read_opening(text)) and text[opening.end :].strip(" \n.。*"):
        return opening
    return read_conclusion(text, _short(_anything), _concluded_number) or _whole(text)


def _implied_number(text: str) -> Reading | None:
    return read_conclusion(text, _stated(lambda clause: _quantity(clause) or _bare_formula(clause)), _number)


def _bare_formula(clause: str) -> Value | None:
    return _number(clause) if _formula(clause) and _SYMBOLIC.search(clause) else None


_AUTO_STATED = _stated(_anything)
GRAMMARS = {
    "auto": Grammar(
        _AUTO_STATED, _implied_anything, lambda line: read_json_text(line, scalars=False), _boxed
    ),
    "number": Grammar(_stated(_number), _implied_number),
    "boolean": Grammar(_stated(read_boolean), read_verdict),
    "math": Grammar(
        _stated(read_math), lambda text: read_conclusion(text, _short(read_math), _concluded_number)
    ),
    "text": Grammar(_stated(read_text), _implied_text),
    "json": Grammar(read_json_text, lambda _: None, read_json_text),
}
