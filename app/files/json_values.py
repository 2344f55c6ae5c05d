"""JSONL and JSON arrays, read a value at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from earlyvote.files.text import TOO_LONG, open_text
from earlyvote.models.rows import MAX_NESTING, MAX_ROW_CHARS
from earlyvote.voting.errors import InputError

CHUNK_CHARS = 1 << 16

# Files joined with `cat` keep their byte-order marks.
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_decode = json.JSONDecoder().raw_decode


def read_json(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """The items of an array, or else the values that follow one another, whatever the extension says."""
    with open_text(path, encoding) as file:
        window = _Window(file)
        if window.peek() == "[":
            yield from _items(window)
            if window.peek():
                raise InputError(f"line {window.line}: there is more after the array. Give one object a row.")
        while window.peek():
            location = f"line {window.line}"
            yield location, window.take_value(location)


def _items(window: "_Window") -> Iterator[tuple[str, Any]]:
    window.skip()
    number = 0
    while (sign := window.peek()) != "]":
        number += 1
        if not sign:
            raise InputError(f"line {window.line}: the JSON array is never closed. Is the file cut off?")
        location = f"item {number} (line {window.line})"
        yield location, window.take_value(location)
        if (sign := window.peek()) == ",":
            window.skip()
        elif sign not in ("]", ""):
            raise InputError(f"{location}: this is not valid JSON. A comma or ] must follow the item.")
    window.skip()


class _Window:
    """The part of a file that the standard library's decoder is looking at."""

    def __init__(self, file: TextIO) -> None:
        self.line = 1
        self._file = file
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """Move to the next character that is not a space and return it, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._widen():
                return ""
        self._move(found.start())
        return found[0]

    def skip(self) -> None:
        self._at += 1

    def take_value(self, location: str) -> Any:
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_by_window = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut_by_window and self._widen()):
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise InputError(
                        f"{location}: this is not valid JSON ({cause}). Repair or delete it."
                    ) from None
            except RecursionError:
                raise InputError(
                    f"{location}: nested more than {MAX_NESTING} levels deep. Flatten it."
                ) from None
            except ValueError:
                raise InputError(f"{location}: a number has too many digits. Put it in quotes.") from None
            else:
                number_may_go_on = end > len(self._text) - 3 and isinstance(value, (int, float))
                if not (number_may_go_on and self._widen()):
                    self._move(end)
                    return value

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _widen(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_ROW_CHARS:
            raise InputError(f"line {self.line}: {TOO_LONG}")
        more = self._file.read(min(max(held, CHUNK_CHARS), MAX_ROW_CHARS + 1 - held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
