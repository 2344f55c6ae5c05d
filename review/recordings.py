"""The recording format: one JSON line a question, with every sample's vote."""

import gzip
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Annotated, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from earlyvote.voting.errors import InputError

LONGEST_LINE = 16 * 2**20
Tokens = Annotated[int, Field(ge=0, le=10**9)]
_FIELD_VOTE = TypeAdapter(dict[str, str])


class Recording(BaseModel):
    """One question's samples. Equal strings are the same vote, and None is a sample with no answer."""

    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True)

    id: str
    gold: str | None = None
    answers: list[str | None]
    tokens: list[Tokens] = Field(default_factory=list)
    """Completion tokens of each sample, 0 where unknown."""
    prompt_tokens: Tokens = 0
    fields: list[str] = Field(default_factory=list)
    """With fields, each answer and the gold is the text of a JSON object of canonical strings."""
    model: str | None = Field(default=None, pattern=r"^\P{Cc}+$")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tokens and len(self.tokens) != len(self.answers):
            raise ValueError(f"there are {len(self.answers)} answers but {len(self.tokens)} token counts")
        for vote in {self.gold, *self.answers} if self.fields else ():
            try:
                _FIELD_VOTE.validate_json("{}" if vote is None else vote)
            except ValidationError:
                raise ValueError(f"with fields, {vote!r:.60} must be a JSON object of strings") from None
        return self


def distinct(recordings: Iterable[Recording]) -> list[Recording]:
    """One recording for each model and id: the one with the most samples, and the first among equals."""
    kept: dict[tuple[str | None, str], Recording] = {}
    for recording in recordings:
        key = recording.model, recording.id
        if len(recording.answers) > len(kept.setdefault(key, recording).answers):
            kept[key] = recording
    return list(kept.values())


def read_recordings(path: str | Path) -> list[Recording]:
    """The distinct questions of a .jsonl or .jsonl.gz file."""
    try:
        with _open(Path(path), "rt", "utf-8-sig") as file:
            lines = enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), start=1)
            recordings = distinct(_parse(line, f"{path}, line {at}") for at, line in lines if line.strip())
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if not recordings:
        raise InputError(f"{path} holds no recordings. `earlyvote record` makes them.")
    return recordings


def write_recordings(path: str | Path, recordings: Iterable[Recording]) -> None:
    """Write the whole file or, on any failure, leave what was there."""
    path = Path(path)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        with _open(draft, "wt", "utf-8") as file:
            for recording in recordings:
                unset = {
                    name for name in ("prompt_tokens", "fields", "model") if not getattr(recording, name)
                }
                file.write(recording.model_dump_json(exclude=unset) + "\n")
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _open(path: Path, mode: str, encoding: str) -> IO[str]:
    opener = gzip.open if path.suffix == ".gz" else open
    return opener(path, mode, encoding=encoding)  # type: ignore[return-value]


def _parse(line: str, where: str) -> Recording:
    if len(line) > LONGEST_LINE:
        raise InputError(f"{where}: the line is longer than {LONGEST_LINE:,} characters.")
    try:
        return Recording.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            cause = "missing. Is this a recording? `earlyvote record` makes one from a file of questions"
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{where}: {f'{key}: ' if key else ''}{cause}.") from error
