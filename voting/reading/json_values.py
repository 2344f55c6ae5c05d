"""Finding the JSON in a completion, and spelling it one way."""

import json
import math
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from earlyvote.voting.reading.numerals import from_digits, spelling
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.values import Value

DEEPEST = 64
MOST_CANDIDATES = 200

_OPENING = pattern(
    r'[{\[](?:(?<=\{)(?=\s*+(?:"|\Z))|(?<![\w\\}^]\{)(?<=\{)(?=\s*+\})'
    r'|(?<![\w\\]\[)(?<=\[)(?=\s*+(?:[-\d"{\[\]]|true|false|null|\Z)))'
)
_PIECE = pattern(r'"(?:[^"\\]++|\\.)*+"?|[(\[{}\])]', re.S)
_ANNOUNCED = pattern(r"(?:(?:```|~~~)\w*|<answer>|(?:answer|答案)(?: is|是|为)?[*\s]*[:：]?)[*`\s]*\Z", re.I)
_SET_APART = pattern(r"(?:\A|[\n:：])[ *`]*\Z")


class Found(NamedTuple):
    start: int
    end: int
    announced: bool
    """Whether it follows `Answer:` or a fence, or has a line to itself."""


class _Decimal(float):
    """A float to a schema, which keeps its digits for comparing."""

    def __init__(self, digits: str) -> None:
        self.digits = digits
        if math.isinf(self):
            _refuse(digits)


def _refuse(number: str) -> NoReturn:
    raise ValueError(f"{number} is not a finite number")


_DECODER = json.JSONDecoder(parse_float=_Decimal, parse_constant=_refuse, strict=False)


def decode(source: str) -> Any:
    """Raises ValueError for what is not JSON or is nested too deeply."""
    if source.count("[") + source.count("{") > DEEPEST and _extent(source.lstrip(), 0)[1] > DEEPEST:
        raise ValueError("nested too deeply")
    return _DECODER.decode(source)


def canonical(
    value: Any, string: Callable[[str], str] = lambda text: unicodedata.normalize("NFC", text)
) -> str:
    """JSON with sorted keys, no spaces and one spelling for each number."""
    if isinstance(value, dict):
        members = sorted(f"{canonical(key)}:{canonical(item, string)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(canonical(item, string) for item in value) + "]"
    if isinstance(value, _Decimal):
        number = from_digits(value.digits) if len(value.digits) < 400 and value else None
        return spelling(number) if number else "0" if not value else value.digits
    return json.dumps(string(value) if isinstance(value, str) else value, ensure_ascii=False)


def read_json_text(source: str) -> Value | None:
    try:
        value = decode(source)
    except ValueError:
        return None
    return Value(canonical(value), json.dumps(value, ensure_ascii=False))


def find_json(text: str, objects_only: bool = False) -> Found | None:
    """The last object or array that is offered as the answer, rather than mentioned in passing.

    One that is cut off runs to the end of the text, so that no inner or earlier one is read in its place.
    """
    if "{" not in text and "[" not in text:
        return None
    best, best_rank = None, 0
    for start, end in deque(_spans(text), MOST_CANDIDATES):
        before = text[max(start - 40, 0) : start]
        is_object = text[start] == "{"
        announced = _ANNOUNCED.search(before) is not None or not (
            text[end : end + 9].strip() or before.strip()
        )
        if objects_only and not is_object and not announced:
            continue
        apart = _SET_APART.search(before) and (is_object or text[end : end + 1] in ("", "\n"))
        rank = 3 if announced or (apart and (is_object or best_rank < 2)) else 2 if is_object else 1
        if rank >= best_rank or (is_object and text[end - 1] != "}"):
            best, best_rank = Found(start, end, announced or bool(apart)), rank
    return best


def _spans(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while opening := _OPENING.search(text, position):
        position = _extent(text, opening.start())[0]
        yield opening.start(), position


def _extent(text: str, start: int) -> tuple[int, int]:
    """Where the bracket at `start` closes, and how deep it goes. `[0, 1)` closes too."""
    depth = deepest = 0
    for piece in _PIECE.finditer(text, start):
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        deepest = max(deepest, depth)
        if depth <= 0:
            return piece.end(), deepest
    return len(text), deepest
