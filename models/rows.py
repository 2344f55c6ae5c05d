"""Question rows, and the one place where records from files, requests and the client become them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from earlyvote.models.cells import (
    MAX_NESTING,
    as_choices,
    as_data,
    as_messages,
    as_text,
    is_blank,
    split_choices,
    whole,
)
from earlyvote.voting.errors import InputError

__all__ = [
    "MAX_COLUMNS",
    "MAX_ID_CHARS",
    "MAX_NESTING",
    "MAX_QUESTION_CHARS",
    "MAX_ROWS",
    "MAX_ROW_CHARS",
    "Layout",
    "Row",
    "header_key",
    "split_choices",
    "to_rows",
]

MAX_QUESTION_CHARS = 4_000_000
MAX_ROW_CHARS = 16_000_000
MAX_ID_CHARS = 512
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000

_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")


class Row(NamedTuple):
    id: str | int
    question: str
    choices: list[str] | None
    gold: str | None
    columns: dict[str, Any]
    """The pass-through columns, under their original headers."""
    messages: list[dict[str, str]] | None = None


@dataclass(frozen=True)
class Layout:
    """Which columns hold what. A column left unnamed is looked for under its usual name."""

    question_column: str | None = None
    id_column: str | None = None
    choices_column: str | None = None
    gold_column: str | None = None
    template_columns: tuple[str, ...] = ()

    @property
    def named(self) -> dict[str, str | None]:
        return {
            "question": self.question_column,
            "id": self.id_column,
            "choices": self.choices_column,
            "gold": self.gold_column,
        }

    @property
    def needs_question(self) -> bool:
        return not self.template_columns or "question" in map(header_key, self.template_columns)

    @property
    def header_keys(self) -> set[str]:
        """The keys of all columns that mean something, by which a header row is recognised."""
        names = [name or role for role, name in self.named.items()]
        return {header_key(name) for name in (*names, *self.template_columns, "messages")}


def header_key(name: str) -> str:
    """What is left of a header without its case, spaces, underscores and hyphens."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


def to_rows(
    records: Iterable[tuple[str, Mapping[str, Any] | str]], layout: Layout, first_number: int = 1
) -> Iterator[Row]:
    """Check each (location, record). A record is a mapping of columns, or the bare question.

    A row without an id gets its number, counted from `first_number`.
    """
    seen: set[str] = set()
    all_headers: set[str] = set()

    @lru_cache(maxsize=256)
    def roles_of(headers: tuple[str, ...]) -> _Roles:
        all_headers.update(headers)
        if len(all_headers) > MAX_COLUMNS:
            raise InputError(f"the rows have more than {MAX_COLUMNS:,} different columns. Remove some.")
        return _find_roles(headers, layout)

    for number, (location, record) in enumerate(records, first_number):
        try:
            if number > MAX_ROWS:
                raise InputError(f"a job holds at most {MAX_ROWS:,} rows. Split the input.")
            if type(record) is not dict:
                record = _as_record(record, layout)
            row = _row(record, roles_of(tuple(record)), number)
            if (key := str(row.id)) in seen:
                raise InputError(
                    f"duplicate id {row.id!r}: an earlier row has it too. "
                    "Give each row its own id, or name another column with --id-column."
                )
        except InputError as error:
            raise InputError(f"{location}: {error}") from None
        seen.add(key)
        yield row


class _Roles(NamedTuple):
    question: str | None
    id: str | None
    choices: str | None
    gold: str | None
    messages: str | None
    others: list[str]
    needs_question: bool


def _as_record(record: object, layout: Layout) -> Mapping[str, Any]:
    if isinstance(record, str):
        return {layout.question_column or "question": record}
    if isinstance(record, Mapping):
        return record
    raise InputError('a row must be the text of a question, or an object such as {"question": "..."}.')


def _find_roles(headers: tuple[str, ...], layout: Layout) -> _Roles:
    keys = [header_key(str(header)) for header in headers]

    def find(name: str) -> str | None:
        wanted = header_key(name)
        matches = [header for header, key in zip(headers, keys, strict=True) if key == wanted]
        if len(matches) > 1:
            raise InputError(f"the columns {matches[0]!r} and {matches[1]!r} both mean {name!r}. Rename one.")
        return matches[0] if matches else None

    found = {role: find(name or role) for role, name in layout.named.items()}
    for role, name in layout.named.items():
        if name and found[role] is None:
            raise _missing(name, headers, f"Check --{role}-column.")
    templated = set()
    for name in layout.template_columns:
        if found.get(header_key(name)) is None and header_key(name) != "id":
            if (header := find(name)) is None:
                raise _missing(name, headers, "The prompt template uses it.")
            templated.add(header)
    question = found["question"]
    messages = find("messages") if question is None and not layout.template_columns else None
    if layout.needs_question and question is None and messages is None:
        raise _missing("question", headers, "Name the one that holds the questions with --question-column.")
    taken = {*found.values(), messages} - templated
    others = [header for header in headers if header not in taken]
    return _Roles(
        question, found["id"], found["choices"], found["gold"], messages, others, layout.needs_question
    )


def _missing(name: str, headers: tuple[str, ...], cure: str) -> InputError:
    shown = ", ".join(repr(str(header)[:40]) for header in headers[:20]) + (", ..." if headers[20:] else "")
    return InputError(f"there is no {name!r} column (found: {shown or 'none'}). {cure}")


def _row(record: Mapping[str, Any], roles: _Roles, number: int) -> Row:
    messages = None
    if roles.messages is not None:
        messages = as_messages(record[roles.messages])
        question = next((each["content"] for each in reversed(messages) if each["role"] == "user"), "")
        size = sum(len(each["content"]) for each in messages)
    else:
        question = "" if roles.question is None else _question(record[roles.question])
        size = len(question)
    if roles.needs_question and not question.strip():
        raise InputError("the question is empty. Fill it in, or delete the row.")
    if size > MAX_QUESTION_CHARS:
        raise InputError(
            f"the question has {size:,} characters, and the limit is {MAX_QUESTION_CHARS:,}. Shorten it."
        )
    return Row(
        number if roles.id is None else _id(record[roles.id], number),
        question,
        None if roles.choices is None else as_choices(record[roles.choices]),
        None if roles.gold is None else as_text(record[roles.gold]).strip() or None,
        {str(header): as_data(record[header]) for header in roles.others},
        messages,
    )


def _question(value: Any) -> str:
    if not isinstance(value, str):
        if isinstance(as_data(value), (list, dict)):
            raise InputError("the question must be text, not a list or an object.")
        value = as_text(value)
    # Windows line ends and stray spaces must not change a prompt, or it would be bought again.
    return str(value).replace("\r\n", "\n").strip()


def _id(value: Any, number: int) -> str | int:
    if type(value) is not str:
        value = whole(as_data(value))
        if isinstance(value, (bool, list, dict)):
            raise InputError("the id must be text or a number. Name another column with --id-column.")
    if is_blank(value):
        return number
    text = str(value)
    if len(text) > MAX_ID_CHARS:
        raise InputError(
            f"the id is longer than {MAX_ID_CHARS} characters. Name another column with --id-column."
        )
    return value if isinstance(value, int) else text
