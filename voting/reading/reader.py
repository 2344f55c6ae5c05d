"""The reader: one set of settings, applied to any number of completions."""

import json
import string
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, get_args

from earlyvote.voting.errors import InputError
from earlyvote.voting.reading.choice import Choices
from earlyvote.voting.reading.final import Grammar, read_final
from earlyvote.voting.reading.json_values import Found, find_json, read_json_text
from earlyvote.voting.reading.kinds import GRAMMARS
from earlyvote.voting.reading.patterns import pattern
from earlyvote.voting.reading.prose import plain, trimmed, without_reasoning
from earlyvote.voting.reading.statements import statements
from earlyvote.voting.reading.values import Reading, Value, located
from earlyvote.voting.text import clean

if TYPE_CHECKING:
    from earlyvote.voting.reading.fields import Fields

Kind = Literal["auto", "number", "choice", "boolean", "math", "text", "json"]
KINDS = get_args(Kind)

_ANSWER = "Answer:"
# A last line like this is read alone, and its reading is remembered.
_DECISIVE_LINE = pattern(r"[*# ]*(?:(?:Final [Aa]|A)nswer|(?:最终)?答案)\**[:：]|.{0,200}?\\boxed\{")
_LONGEST_REMEMBERED = 200
_LONGEST_OBJECT_REMEMBERED = 2000


class Reader:
    """Reads completions of one kind. It is safe to share between threads.

    `lettered` says whether the prompt listed the choices as A, B, ...; if not, a stray letter is no vote.
    """

    def __init__(
        self,
        kind: Kind = "auto",
        choices: Sequence[str] | None = None,
        schema: Mapping[str, Any] | None = None,
        lettered: bool = True,
    ) -> None:
        if kind not in KINDS:
            raise InputError(f"Unknown kind {kind!r}. Use one of: {', '.join(KINDS)}.")
        if schema is not None and (choices or kind not in ("auto", "json")):
            raise InputError("A schema reads JSON objects, so it cannot go with choices or another kind.")
        self._schema = None if schema is None else _fields(_schema_text(schema))
        self._grammar = _grammar(kind, choices, lettered)
        self.fields: tuple[str, ...] = self._schema.names if self._schema else ()

    def read(self, text: str) -> Reading | None:
        """The final answer of a completion, or None when it casts no vote."""
        # A tag inside a JSON string is data, not a reasoning block.
        is_json = "<" in text and read_json_text(
            text.removeprefix(_ANSWER).strip(" \n`").removeprefix("json")
        )
        visible = text if is_json else without_reasoning(text)
        if visible is None:
            return None
        if self._schema:
            return _read_fields(visible, self._schema, validate=True)
        visible = visible.rstrip()
        start = visible.rfind("\n") + 1
        if self._grammar.json == "only" or not _DECISIVE_LINE.match(visible, start):
            start = 0
        if len(visible) - start > _LONGEST_REMEMBERED:
            return _read(visible, self._grammar)
        found = _read_short(visible[start:], self._grammar)
        return found and Reading(found.key, found.shown, found.start + start, found.end + start)

    def read_value(self, value: str) -> Reading | None:
        """A bare gold value or correction, with the key of a completion that states it."""
        if self._schema:
            return _read_fields(value, self._schema, validate=False)
        found = self.read(_ANSWER + value)
        return found and found._replace(
            start=max(found.start - len(_ANSWER), 0), end=found.end - len(_ANSWER)
        )

    def accepts(self, value: object) -> bool:
        """Whether a decoded object satisfies the schema. Without one, anything does."""
        return self._schema is None or self._schema.accepts(value)


def read_answer(text: str, kind: Kind = "auto", choices: Sequence[str] | None = None) -> str | None:
    """The completion's final answer as a canonical string: equal answers give equal strings."""
    reading = Reader(kind, choices).read(text)
    return reading.key if reading else None


def _grammar(kind: Kind, choices: Sequence[str] | None, lettered: bool) -> Grammar:
    if isinstance(choices, str) or not all(isinstance(label, str) for label in choices or ()):
        raise InputError("Choices must be a list of strings.")
    if choices:
        return _choices(tuple(choices), lettered)
    if kind != "choice":
        return GRAMMARS[kind]
    if choices is not None or not lettered:
        raise InputError("The kind 'choice' needs choices.")
    # The options are in the question itself, so all there is to read is a letter.
    return _choices(tuple(string.ascii_uppercase), False)


@lru_cache(maxsize=256)
def _choices(labels: tuple[str, ...], lettered: bool) -> Grammar:
    return Choices(labels, lettered).grammar


def _schema_text(schema: Mapping[str, Any]) -> str:
    try:
        return json.dumps({**schema})
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"The schema must be a JSON object: {error}") from None


@lru_cache(maxsize=32)
def _fields(schema: str) -> "Fields":
    from earlyvote.voting.reading.fields import Fields

    try:
        return Fields(json.loads(schema))
    except RecursionError:
        raise InputError("The schema is nested too deeply.") from None


def _read_fields(text: str, schema: "Fields", validate: bool) -> Reading | None:
    found = find_json(text, objects_only=True)
    if not found:
        return None
    read = _read_short_object if found.end - found.start <= _LONGEST_OBJECT_REMEMBERED else type(schema).read
    value = read(schema, text[found.start : found.end], validate)
    return value and Reading(clean(value.key), clean(value.shown), found.start, found.end)


@lru_cache(maxsize=2048)
def _read_short_object(schema: "Fields", source: str, validate: bool) -> Value | None:
    return schema.read(source, validate)


def _read(original: str, grammar: Grammar) -> Reading | None:
    # A label may itself look like a statement, or differ from another only in its full-width characters.
    start = len(_ANSWER) if original.startswith(_ANSWER) else 0
    if grammar.verbatim and (value := grammar.verbatim(original[start:])):
        return located(value, *trimmed(original, start, len(original)))
    text = plain(original)
    found = find_json(original) if grammar.json != "never" else None
    if found and _is_answer(text, found, grammar):
        source = original[found.start : found.end]
        value = read_json_text(source)
        # What has no quotes and fails as JSON may yet be an interval.
        if value or grammar.json == "only" or '"' in source:
            return located(value, found.start, found.end)
    reading = read_final(text, grammar)
    return _as_written(reading, text, original) if reading and not grammar.verbatim else reading


_read_short = lru_cache(maxsize=8192)(_read)


def _is_answer(text: str, found: Found, grammar: Grammar) -> bool:
    """Whether the JSON is the answer, rather than working that a stated answer outranks."""
    outside = (s for s in statements(text) if not found.start < s.start < found.end)
    last = next((s for s in outside if s.form in ("label", "box", "prose")), None)
    if grammar.json == "only":
        return not (last and last.start >= found.end and read_json_text(text[last.start : last.end]))
    if last and (
        last.start > found.start or (last.form != "prose" and text[last.start : found.start].strip())
    ):
        return False
    is_rating = text[found.start : found.end].strip("[]").isdigit() and text.startswith("[[", found.start)
    return text[found.start] == "{" or (
        found.announced and not is_rating and not text[found.end : found.end + 2].strip(" \n.。*`~<")
    )


def _as_written(reading: Reading, text: str, original: str) -> Reading:
    """Give Chinese text back its own punctuation."""
    if reading.shown.isascii() or reading.shown != text[reading.start : reading.end]:
        return reading
    return reading._replace(shown=clean(original[reading.start : reading.end]))
