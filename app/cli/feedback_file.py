"""A table of verdicts, as people and their spreadsheets leave it."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from earlyvote.files import read_records
from earlyvote.models import jobs
from earlyvote.models.cells import as_text, is_blank
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.models.rows import header_key
from earlyvote.models.settings import validated
from earlyvote.models.tables import questions
from earlyvote.review import decisions, feedback
from earlyvote.review.feedback import Verdict
from earlyvote.voting.errors import InputError
from earlyvote.words import counted

_VERDICT_COLUMNS = ("verdict", "feedback", "correct")
_COLUMNS = ("id", "job", "correction", "comment", *_VERDICT_COLUMNS)
_RIGHT = "right|correct|yes|y|true|t|1|ok|good|对|對|对的|正确|正確|是|✓|✔|√|✅"
_WRONG = "wrong|incorrect|no|n|false|f|0|x|bad|错|錯|错的|错误|錯誤|不对|不對|不正确|不正確|否|✗|✘|×|❌"
_VERDICTS = dict.fromkeys(_RIGHT.split("|"), True) | dict.fromkeys(_WRONG.split("|"), False)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")


class _Line(NamedTuple):
    verdict: Verdict
    row: str | None
    """The question's position, which only a review sheet has."""


def take_feedback(
    database: Database, file: str, job_id: str | None, author: str, reading: Mapping[str, Any]
) -> str:
    """Store the whole file or none of it, and say what was done."""
    lines, skipped = _read(file, job_id, reading)
    with database.read() as connection:
        found = sorted((jobs.find(connection, key) for key in lines), key=lambda job: job.number)
        judged = [feedback.judge(connection, job, _placed(connection, job, lines[job.id])) for job in found]
    with database.write() as connection:
        for job, verdicts in zip(found, judged, strict=True):
            feedback.store(connection, job, verdicts, author)
            from_sheet = (each for each, line in zip(verdicts, lines[job.id], strict=True) if line.row)
            settled = [each.position for each in from_sheet if each.correct or each.correction]
            decisions.close(connection, job, settled, author)
    right = [each.correct for verdicts in judged for each in verdicts]
    stored = f"Stored {counted(len(right), 'verdict')}: {sum(right):,} right, {right.count(False):,} wrong."
    return stored + (f" Skipped {counted(skipped, 'row')} with no verdict or correction." if skipped else "")


def _read(file: str, job_id: str | None, reading: Mapping[str, Any]) -> tuple[dict[str, list[_Line]], int]:
    lines: dict[str, list[_Line]] = {}
    skipped, headers, given = 0, set[str](), job_id
    for location, record in read_records(file, wanted=_COLUMNS, **reading):
        cells = {header_key(name): value for name, value in record.items()}
        headers.update(cells)
        try:
            if not (line := _line(cells)):
                skipped += 1
                continue
            # A row that someone added to a sheet belongs to the job of the row above.
            job_id = as_text(cells.get("job")).strip() or job_id
            if not job_id:
                raise InputError("there is no job column. Name the job with --job.")
            if given not in (None, job_id):
                raise InputError(f"this row is for job {job_id[:40]}, but --job says {given}.")
        except InputError as error:
            raise InputError(f"{file}: {location}: {error}") from None
        lines.setdefault(job_id, []).append(line)
    if skipped and headers.isdisjoint(("correction", *_VERDICT_COLUMNS)):
        raise InputError(f"{file} has no verdict or correction column.")
    return lines, skipped


def _line(cells: dict[str, Any]) -> _Line | None:
    said = as_text(next((cells[name] for name in _VERDICT_COLUMNS if name in cells), None))
    word = unicodedata.normalize("NFKC", said).casefold().strip(" \t\r\n.。!\ufe0f").removesuffix(".0")
    if word and word not in _VERDICTS:
        raise InputError(
            f"{said[:40]!r} is not a verdict. Write right or wrong, and an answer under correction."
        )
    if not word and is_blank(cells.get("correction")):
        return None
    if is_blank(cells.get("id")):
        raise InputError("the id is missing.")
    texts = {name: as_text(cells.get(name)) for name in ("id", "correction", "comment")}
    row = as_text(cells.get("row")) if "reasons" in cells else None
    return _Line(validated(Verdict, {**texts, "correct": _VERDICTS.get(word)}), row)


def _placed(connection: Connection, job: Job, lines: list[_Line]) -> list[Verdict]:
    """The verdicts under the job's own ids. A spreadsheet returns 007 as 7, and long numbers rounded."""
    stored = connection.execute(
        select(questions.c.position, questions.c.id).where(questions.c.job == job.number)
    )
    by_row = {str(position): str(key) for position, key in stored.all()}
    known = set(by_row.values())
    alike: dict[str | Decimal, list[str]] = {}
    for key in known:
        alike.setdefault(_loosely(key), []).append(key)

    def own_id(line: _Line) -> str:
        given, in_row = str(line.verdict.id), by_row.get(line.row or "")
        candidates = alike.get(_loosely(given), [])
        if in_row and (in_row in candidates or not candidates):
            return in_row
        return candidates[0] if given not in known and len(candidates) == 1 else given

    return [line.verdict.model_copy(update={"id": own_id(line)}) for line in lines]


def _loosely(key: str) -> str | Decimal:
    bare = key.strip().removeprefix("'")
    return Decimal(bare) if _NUMBER.fullmatch(bare) else bare
