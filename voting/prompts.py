"""The words sent to the model. What all rows share comes first, so that prefix caches hit."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any

_WANTED = {
    "auto": "your final answer and nothing else",
    "number": "the final number, without units",
    "choice": "the one choice that fits best, exactly as listed",
    "letter": "the letter of the one choice that fits best",
    "boolean": "yes or no",
    "math": "the final result in its simplest form",
    "text": "your final answer in as few words as possible",
    "json": "the JSON value",
}
_PLACEHOLDER = re.compile(r"\{(\{\w[^{}\n\"':\\]*\})\}|\{(\w[^{}\n\"':\\]*)\}")


def instruction(kind: str, reasoning: bool) -> str:
    """`kind` is a kind of answer, or `letter` for choices that are listed by letter."""
    if reasoning:
        return f'Think step by step. End with one line that starts with "Answer:" and gives {_WANTED[kind]}.'
    return f"Reply with only {_WANTED[kind]}. Do not explain."


def schema_instruction(schema: Mapping[str, Any]) -> str:
    shape = json.dumps(schema, ensure_ascii=False)
    return f"Reply with one JSON object that follows this JSON Schema, and nothing else.\n{shape}"


def list_choices(choices: Sequence[str], descriptions: Mapping[str, str], lettered: bool) -> str:
    marks = [f"{letter}." for letter in ascii_uppercase] if lettered else ["-"] * len(choices)
    lines = [
        f"{mark} {choice}: {descriptions[choice]}" if descriptions.get(choice) else f"{mark} {choice}"
        for mark, choice in zip(marks, choices, strict=False)
    ]
    return "\n".join(["Choices:", *lines])


def template_columns(template: str) -> tuple[str, ...]:
    """The columns that a template names as `{column}`."""
    return tuple(dict.fromkeys(name for _, name in _PLACEHOLDER.findall(template) if name))


def fill_template(template: str, value: Callable[[str], str]) -> str:
    """`{{x}}` gives a literal `{x}`. Braces around anything but a name, as in JSON, stay as they are."""
    return _PLACEHOLDER.sub(lambda found: found[1] or value(found[2]), template)
