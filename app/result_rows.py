"""A job's results as users get them, in files and over HTTP."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json

from earlyvote.files import passthrough_names
from earlyvote.models import results
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.models.questions import unpack_row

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
_PAGE = 2_000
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
        for after in range(0, self._job.total, _PAGE):
            last = min(after + _PAGE, self._job.total)
            with self._database.read() as connection:
                found = results.in_input_order(connection, self._job.number, after, last, self._explain)
            yield from self._records(found)

    def since(self, cursor: int, limit: int) -> tuple[list[Record], int]:
        """Finished rows in the order that they finished, and the cursor to go on from."""
        with self._database.read() as connection:
            found = results.in_finishing_order(connection, self._job.number, cursor, limit, self._explain)
        return list(self._records(found)), found[-1].sequence if found else cursor

    def _records(self, found: Sequence[Any]) -> Iterator[Record]:
        verdicts = {}
        if self._reviewed:
            with self._database.read() as connection:
                verdicts = results.verdicts(connection, self._job.number, [stored[0] for stored in found])
        blank = dict.fromkeys(self.columns)
        if self._job.profile:
            blank["profile"] = f"{self._job.profile}@{self._job.profile_version}"
        for stored in found:
            record = self._record(blank.copy(), stored)
            if verdict := verdicts.get(stored[0]):
                record["feedback"], record["correction"] = "right" if verdict[0] else "wrong", verdict[1]
            yield record

    def _record(self, record: Record, stored: Any) -> Record:
        row = unpack_row(*stored[1:4])
        status, answer, votes, samples, ratio, ratios, reason, tokens_in, tokens_out, cost = stored[5:15]
        error, answered_by, correct, explanation = stored[15:]
        record.update(
            id=row.id,
            status=status or ("cancelled" if self._job.status == "cancelled" else "pending"),
            answer=from_json(answer) if self._is_object and answer else answer,
            samples=samples or 0,
            vote_ratio=ratio,
            votes=from_json(votes or "{}"),
            stop_reason=reason,
            tokens=tokens_in + tokens_out if status else 0,
            cost=cost and round(cost, 12),
            error=error,
            answered_by=answered_by if answer is not None else None,
        )
        for name in self._known:
            record[name] = getattr(row, name)
        if "correct" in record:
            record["correct"] = correct
        if self._explain:
            record["explanation"] = explanation
        if ratios:
            self._add_fields(record, from_json(ratios))
        for name, value in row.columns.items():
            # An open job can gain a column after this reader was made.
            if name in self._passed:
                record[self._passed[name]] = value
        return record

    def _add_fields(self, record: Record, ratios: dict[str, float]) -> None:
        if not self._fields:
            record["field_ratios"] = ratios
        record.update({name: record["answer"].get(field) for field, name in self._fields.items()})
        record.update({name: ratios[field] for field, name in self._ratios.items()})
