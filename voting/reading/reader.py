import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Kind = Literal["auto", "number", "choice", "boolean", "math", "text", "json"]


class Reading(NamedTuple):
    key: str
    shown: str
    start: int
    end: int


def shows_letters(choices: Sequence[str]) -> bool:
    return len(choices) <= 26 and not any(
        len(label) == 1 and label.isalpha() and label.isascii() for label in choices
    )


class Reader:
    def __init__(
        self,
        kind: Kind = "auto",
        choices: Sequence[str] | None = None,
        schema: Mapping[str, Any] | None = None,
        lettered: bool = True,
    ) -> None:
        self._schema = schema
        self._labels = {label.casefold(): label for label in choices or ()}
        if choices and lettered and shows_letters(choices):
            self._labels |= {chr(97 + i): label for i, label in enumerate(choices)}
        self.fields: tuple[str, ...] = tuple(schema["properties"]) if schema else ()

    def read(self, text: str) -> Reading | None:
        shown = text.rpartition("Answer:")[2].strip()
        key: str | None = shown.casefold()
        if self._schema:
            try:
                value = json.loads(shown)
            except ValueError:
                return None
            if not self.accepts(value):
                return None
            key = json.dumps({k: json.dumps(v) for k, v in value.items()}, ensure_ascii=False, sort_keys=True)
        elif self._labels:
            key = self._labels.get(shown.casefold())
            shown = key or ""
        return Reading(key, shown, 0, len(text)) if key else None

    def read_value(self, value: str) -> Reading | None:
        return self.read(value)

    def accepts(self, value: object) -> bool:
        import jsonschema

        return jsonschema.Draft202012Validator(self._schema or {}).is_valid(value)  # type: ignore[arg-type]


def read_answer(text: str, kind: Kind = "auto", choices: Sequence[str] | None = None) -> str | None:
    reading = Reader(kind, choices).read(text)
    return reading.key if reading else None
