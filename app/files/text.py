"""Text files: decoding them, and reading a question a line."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from earlyvote.models.rows import MAX_ROW_CHARS
from earlyvote.voting.errors import InputError

TOO_LONG = f"the row is longer than the limit of {MAX_ROW_CHARS:,} characters. Shorten it."


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open the file after its byte-order mark. Bytes that do not decode are reported with their line."""
    try:
        "".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8, cp1252, gb18030 or utf-16.") from None
    with path.open("rb") as raw, io.TextIOWrapper(raw, encoding, newline="") as file:
        try:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
        except UnicodeError as error:
            unread = len(error.object) - error.start if isinstance(error, UnicodeDecodeError) else None
            line = 1 if unread is None else _line_at(path, raw.tell() - unread)
            raise InputError(
                f"line {line}: the bytes are not {encoding.upper()}. Save the file as UTF-8, or name its "
                "encoding, such as --encoding cp1252, --encoding gb18030 or --encoding utf-16."
            ) from None


def lines(file: TextIO) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_ROW_CHARS + 1):
        number += 1
        if len(line) > MAX_ROW_CHARS:
            raise InputError(f"line {number}: {TOO_LONG}")
        yield line


def read_lines(path: Path, encoding: str) -> Iterator[tuple[str, str]]:
    with open_text(path, encoding) as file:
        for number, line in enumerate(lines(file), 1):
            if text := line.strip():
                yield f"line {number}", text


def _line_at(path: Path, offset: int) -> int:
    line = 1
    with path.open("rb") as file:
        while offset > 0 and (chunk := file.read(min(offset, 1 << 20))):
            line += chunk.count(b"\n")
            offset -= len(chunk)
    return line
