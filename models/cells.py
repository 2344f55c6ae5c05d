"""Single values of a row: as JSON data, as text, as a list of choices, as chat messages."""

import ast
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from earlyvote.voting.errors import InputError

MAX_NESTING = 64

# Strongest first, so that "yes, often|no, never" is two choices.
_CHOICE_SEPARATORS = [re.compile(pattern) for pattern in (r"[\r\n]", "[|｜]", "[;；]", "[,，]", "、")]


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_data(value: Any, depth: int = 0) -> Any:
    """The value in JSON's types: dates as ISO text, decimals as text, bytes as base64, NaN as null."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth >= MAX_NESTING:
        raise InputError(f"a value is nested more than {MAX_NESTING} levels deep. Flatten it.")
    if isinstance(value, (list, tuple)):
        return [as_data(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {str(key): as_data(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return as_data(value.tolist(), depth + 1)
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)


def as_text(value: Any) -> str:
    """Text as it is, nothing as "", anything else as JSON."""
    value = whole(as_data(value))
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def whole(value: Any) -> Any:
    """7.0 as 7: spreadsheets and data frames hold whole numbers as floats."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def split_choices(text: str) -> list[str]:
    """Read a JSON or Python list, or labels separated by line breaks, `|`, `;` or commas."""
    text = text.strip()
    listed = _literal_list(text)
    if listed is None:
        separator = next((each for each in _CHOICE_SEPARATORS if each.search(text)), None)
        listed = separator.split(text) if separator else [text]
    return as_choices(listed) or []


def as_choices(value: Any) -> list[str] | None:
    if isinstance(value, str):
        return split_choices(value) or None
    value = as_data(value)
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, (list, dict)) for item in items):
        raise InputError('the choices must be a list of labels, such as ["yes", "no"] or yes|no.')
    return [label for item in items if (label := as_text(item).strip())] or None


def as_messages(value: Any) -> list[dict[str, str]]:
    """Chat messages, from a list or its JSON text. Content given as parts is joined."""
    listed = _literal_list(value.strip()) if isinstance(value, str) else as_data(value)
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        raise InputError('the messages must be a list such as [{"role": "user", "content": "..."}].')
    return [_message(item) for item in listed]


def _message(given: dict[str, Any]) -> dict[str, str]:
    role, content = given.get("role"), given.get("content")
    if role not in ("system", "developer", "user", "assistant") or given.get("tool_calls"):
        raise InputError(
            "only system, developer, user and assistant messages without tool calls can be sent."
        )
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        texts = [part for part in parts if isinstance(part, str)]
        content = "\n".join(texts) if len(texts) == len(parts) else None
    if not isinstance(content, str):
        raise InputError(
            "a message's content is missing or is not text. Images, audio and files cannot be sent."
        )
    name = {"name": as_text(given["name"])} if given.get("name") else {}
    return {"role": role, "content": content, **name}


def _literal_list(text: str) -> list[Any] | None:
    if text.startswith("[") and text.endswith("]"):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list into a CSV as Python
            try:
                value = parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            return value if isinstance(value, list) else None
    return None
