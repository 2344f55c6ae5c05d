"""Mathematical answers: expressions, and the sets, tuples, intervals and equations made of them."""

import re

from earlyvote.voting.reading.algebra import add, monic, negate, spell
from earlyvote.voting.reading.expression import DEEPEST, evaluate
from earlyvote.voting.reading.latex import simplified
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.values import LONGEST_VALUE, Value

_SIGNS = pattern(
    r"[\\^=√π∞≤≥≈∪∅±⟨×²³]|sqrt|\d_|\w ?[+*/<>] ?[\w(]|\d ?[a-z(]|^[-(\[{].*\w|(?<!\w\w)\w ?- ?\w|\d!"
)
_SEPARATOR = pattern(r"[(\[{]|[)\]}]|\\cup|[,=≈<>≤≥≠]")
_NAME = pattern(
    r"(?:[a-zA-Z]{1,12}|\\[a-zA-Z]+ ?[A-Z]{0,3})'?(?:_\{?\w+\}?)? ?(?:\(\w\))?|\([a-z](?:, ?[a-z])+\)"
)
_LETTER = pattern(r"(?<![\\a-zA-Z])[a-zA-Z]")
_MEMBER = pattern(r"^[a-z] ?\\in(?!f)")
_UNIT = pattern(r"(?<=[\d}i])\s*(?:\\[, ]\s*)?\\(?:text|mathrm|mbox)\{ ?[a-z][a-z /]+\}(?:\^\{?\d\}?)?$")
_PLAIN_UNIT = pattern(
    r"(?<=[\d}i)]) (?:(?:square|cubic) )?(?:[ck]?m|units|inches|feet|degrees|radians)(?:\^\{?\d\}?)?$"
)
_AND = pattern(r",? (?:and|or) |或|和|、")
_SOLUTIONS = pattern(r"([a-z]) ?[=<>≤≥].*(?: or |或) ?\1 ?[=<>≤≥].*")
_FLIPPED = {">": "<", "≥": "≤"}


def looks_mathematical(clause: str) -> bool:
    return len(clause) <= LONGEST_VALUE and _SIGNS.search(clause) is not None


def lists_solutions(clause: str) -> bool:
    """`x = 2 or x = 3` gives both roots; it is no hedge."""
    return len(clause) <= LONGEST_VALUE and _SOLUTIONS.fullmatch(simplified(clause)) is not None


def read_formula(clause: str) -> Value | None:
    """A formula in its normal form, or None when it does not parse."""
    if len(clause) > LONGEST_VALUE:
        return None
    source = _PLAIN_UNIT.sub("", simplified(_UNIT.sub("", clause)))
    source = _AND.sub(",", _MEMBER.sub("", source)).replace("°", "").replace("\\{", "{").replace("\\}", "}")
    try:
        return Value(_normal(source, 0), _shown(clause))
    except (ValueError, ArithmeticError):
        return None


def read_notation(clause: str) -> Value | None:
    """A formula that does not parse equals only itself, spacing and styling aside."""
    if clause.count("{") > clause.count("}"):
        return None
    key = "".join((simplified(clause) if len(clause) <= LONGEST_VALUE else clause).split())
    return Value(key, _shown(clause)) if key else None


def result_of(clause: str) -> str:
    """What `x = 7` or `14 + 9 = 23` comes to. A true equation, such as a line's, is left whole."""
    sides, signs = _split(clause, "=", "≈")
    if not signs or len(_split(clause, ",", "<", ">", "≤", "≥")[0]) > 1 + len(
        re.findall(r"\d,\d{3}", clause)
    ):
        return clause
    if signs[-1] == "≈" and not _NAME.fullmatch(sides[-2]) and sides[-2]:
        return sides[-2]
    is_working = len(sides) > 2 or not _LETTER.search(sides[0] + sides[-1].partition(" ")[0])
    return sides[-1] if is_working or _NAME.fullmatch(sides[0]) else clause


def _shown(clause: str) -> str:
    return " ".join(clause.replace("$", "").replace("\\displaystyle", "").split())


def _split(source: str, *separators: str) -> tuple[list[str], list[str]]:
    """The parts between separators that are outside all brackets, and those separators."""
    parts, signs, depth, start = [], [], 0, 0
    for found in _SEPARATOR.finditer(source):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if not depth and found[0] in separators:
            parts.append(source[start : found.start()].strip())
            signs.append(found[0])
            start = found.end()
    return [*parts, source[start:].strip()], signs


def _is_enclosed(source: str) -> bool:
    depth = 0
    for position, char in enumerate(source):
        depth += (char in "([{") - (char in ")]}")
        if depth <= 0:
            return depth == 0 < position == len(source) - 1
    return False


def _normal(source: str, depth: int) -> str:
    source = source.strip()
    if depth > DEEPEST:
        raise ValueError("too deep")
    if len(items := _items(source)) > 1:
        return _unordered(items, depth)
    if len(parts := _split(source, "\\cup")[0]) > 1:
        return "∪".join(sorted(_normal(part, depth + 1) for part in parts))
    if (result := result_of(source)) != source:
        return _normal(result, depth + 1)
    sides, signs = _split(source, "=", "<", ">", "≤", "≥", "≠")
    if signs:
        return _relation(sides, signs)
    if _is_enclosed(source):
        inside = source[1:-1].strip()
        if source[0] + source[-1] == "{}":
            return "{" + (_unordered(_items(inside), depth) if inside else "") + "}"
        if len(items := _split(inside, ",")[0]) > 1 or source[0] == "[":
            return source[0] + ",".join(_normal(item, depth + 1) for item in items) + source[-1]
    return spell(evaluate(source))


def _items(source: str) -> list[str]:
    items = _split(source, ",")[0]
    if len(items) == 1 == source.count("\\pm"):
        return [source.replace("\\pm", sign) for sign in "+-"]
    return items


def _unordered(items: list[str], depth: int) -> str:
    """Solutions in any order. Where they are of different unknowns, each keeps its name."""
    names = [item.partition("=")[0].strip() if "=" in item else "" for item in items]
    keys = [_normal(item, depth + 1) for item in items]
    if len(set(names) - {""}) > 1:
        keys = [f"{name}={key}" for name, key in zip(names, keys, strict=True)]
    return ",".join(sorted(keys))


def _relation(sides: list[str], signs: list[str]) -> str:
    values = [evaluate(side) for side in sides]
    if signs == ["="]:
        return spell(monic(add(values[0], negate(values[1])))) + "=0"
    if all(sign in _FLIPPED for sign in signs):
        values, signs = values[::-1], [_FLIPPED[sign] for sign in reversed(signs)]
    return "".join(spell(value) + sign for value, sign in zip(values, [*signs, ""], strict=True))
