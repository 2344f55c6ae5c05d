"""A job's results as users get them, in files and over HTTP."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from earlyvote.files import passthrough_names
from earlyvote.models import questions, results
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.models.results import Shown
from earlyvote.models.rows import Row
from earlyvote.provisional import so_far

_ALWAYS = (
    "id",
    "status",
    "answer",
    "samples",
    "vote_ratio",
    "votes",
    "stop_reason",
    "tokens",
    "cost",
    "error",
    "answered_by",
)
_PAGE, _PAGE_CHARS = 2_000, 20_000_000
Record = dict[str, Any]


class ResultRows:
    """With `flat`, for a table, each field of a schema has its own column and one for its ratio."""

    def __init__(self, database: Database, job: Job, *, explain: bool = False, flat: bool = False) -> None:
        self._database, self._job, self._explain = database, job, explain
        plan, columns = job.plan, job.columns
        self._is_object = bool(plan.fields)
        self._known = columns["known"]
        with database.read() as connection:
            self._reviewed = results.has_feedback(connection, job.number)
        optional = {
            "field_ratios": self._is_object and not flat,
            "correct": "gold" in self._known,
            "feedback": self._reviewed,
            "correction": self._reviewed,
            "explanation": explain,
            "profile": job.profile is not None,
        }
        own = [*_ALWAYS, *(name for name, shown in optional.items() if shown), *self._known]
        fields = plan.reader().fields if flat and self._is_object else ()
        taken = {*own, *(f"{field}_ratio" for field in fields)}
        self._fields = {field: f"answer_{field}" if field.casefold() in taken else field for field in fields}
        self._ratios = {field: f"{self._fields[field]}_ratio" for field in fields if field in plan.fields}
        own[3:3] = [
            name for field in fields for name in (self._fields[field], self._ratios.get(field)) if name
        ]
        self._passed = passthrough_names(columns["other"], own)
        self.columns = [*own, *self._passed.values()]

    def in_input_order(self) -> Iterator[Record]:
        """Every row, finished or not."""
        job, last = self._job, 0
        while (after := last) < job.total:
            with self._database.read() as connection:
                last = questions.fitting(
                    connection, job.number, after, min(after + _PAGE, job.total), _PAGE_CHARS
                )
                found = results.between(connection, job.number, after, last, self._explain)
                rows = questions.between(connection, job.number, after, last)
                found |= so_far(connection, job, {at: row for at, row in rows.items() if at not in found})
            yield from self._records(rows, found)

    def since(self, cursor: int, limit: int) -> tuple[list[Record], int]:
        """Finished rows in the order that they finished, and the cursor to go on from."""
        with self._database.read() as connection:
            if not (found := results.since(connection, self._job.number, cursor, limit, self._explain)):
                return [], cursor
            rows = questions.at(connection, self._job.number, found)
        records = self._records({position: rows[position] for position in found}, found)
        return list(records), max(result.sequence for result in found.values())

    def _records(self, rows: dict[int, Row], found: dict[int, Shown]) -> Iterator[Record]:
        verdicts = {}
        if self._reviewed:
            with self._database.read() as connection:
                verdicts = results.verdicts(connection, self._job.number, found)
        status = "cancelled" if self._job.status == "cancelled" else "pending"
        blank: Record = dict.fromkeys(self.columns) | {
            "status": status,
            "samples": 0,
            "votes": {},
            "tokens": 0,
        }
        if self._job.profile:
            blank["profile"] = f"{self._job.profile}@{self._job.profile_version}"
        for position, row in rows.items():
            record = blank.copy()
            self._add_input(record, row)
            if result := found.get(position):
                self._add_result(record, result)
            if verdict := verdicts.get(position):
                record["feedback"], record["correction"] = "right" if verdict[0] else "wrong", verdict[1]
            yield record

    def _add_result(self, record: Record, result: Shown) -> None:
        record.update(
            status=result.status,
            answer=from_json(result.answer) if self._is_object and result.answer else result.answer,
            samples=result.samples,
            vote_ratio=result.vote_ratio,
            votes=from_json(result.votes),
            stop_reason=result.stop_reason,
            tokens=result.input_tokens + result.output_tokens,
            cost=result.cost and round(result.cost, 12),
            error=result.error,
            answered_by=result.answered_by if result.answer is not None else None,
        )
        if "gold" in self._known:
            record["correct"] = result.correct
        if self._explain:
            record["explanation"] = result.explanation
        if result.field_ratios:
            self._add_fields(record, from_json(result.field_ratios))

    def _add_input(self, record: Record, row: Row) -> None:
        record["id"] = row.id
        for name in self._known:
            record[name] = getattr(row, name)
        for name, value in row.columns.items():
            # An open job can gain a column after this reader was made.
            if name in self._passed:
                record[self._passed[name]] = value

    def _add_fields(self, record: Record, ratios: dict[str, float]) -> None:
        if not self._fields:
            record["field_ratios"] = ratios
        record.update({name: record["answer"].get(field) for field, name in self._fields.items()})
        record.update({name: ratios[field] for field, name in self._ratios.items()})
