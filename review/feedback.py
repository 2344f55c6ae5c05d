"""People's verdicts on answers. A question has one, and its earlier ones stay as history."""

import json
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator, model_validator
from sqlalchemy import Connection, delete, select, update

from earlyvote.models import audits, jobs
from earlyvote.models import tables as t
from earlyvote.models.database import Database, among, insert_rows
from earlyvote.models.jobs import Job
from earlyvote.models.question_ids import with_ids
from earlyvote.models.questions import unpack_row
from earlyvote.models.results import verdicts as latest_verdicts
from earlyvote.voting.errors import InputError
from earlyvote.voting.text import clean

LONGEST_TEXT = 100_000
WRONG = "feedback_wrong"
_CHUNK = 5_000


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str | StrictInt = Field(description="The question's id.")
    correct: bool | None = Field(None, description="Whether the voted answer is right.")
    correction: str | None = Field(
        None,
        max_length=LONGEST_TEXT,
        description="The right answer. Alone, it means wrong unless it reads the same as the voted one.",
    )
    comment: str | None = Field(None, max_length=LONGEST_TEXT)

    @field_validator("correction", "comment", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> str | None:
        text = value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return clean(text or "").strip() or None

    @model_validator(mode="after")
    def _say_something(self) -> Self:
        if self.correct is None and self.correction is None:
            raise ValueError("A verdict needs correct (true or false) or a correction.")
        return self


class Judged(NamedTuple):
    """A verdict that has been checked against its question: some columns of `feedback`."""

    position: int
    correct: bool
    correction: str | None
    comment: str | None
    samples: int
    ratio: int


def give(database: Database, job: Job, verdicts: Iterable[Verdict], author: str) -> int:
    """Store all of them or none, and return how many. Of two for one question, the later stands."""
    with database.read() as connection:
        judged = judge(connection, job, list(verdicts))
    with database.write() as connection:
        store(connection, job, judged, author)
    return len(judged)


def judge(connection: Connection, job: Job, verdicts: Sequence[Verdict]) -> list[Judged]:
    judged = []
    for start in range(0, len(verdicts), _CHUNK):
        chunk = verdicts[start : start + _CHUNK]
        ids = [clean(str(verdict.id)) for verdict in chunk]
        questions = with_ids(connection, job.number, ids)
        answered = select(*t.results.c["position", "answer", "vote", "samples", "vote_ratio"]).where(
            t.results.c.job == job.number,
            among(connection, t.results.c.position, [each.position for each in questions.values()]),
            t.results.c.status != "failed",
        )
        results = {result.position: result for result in connection.execute(answered)}
        for key, verdict in zip(ids, chunk, strict=True):
            if key not in questions:
                raise InputError(f"Job {job.id} has no question {key[:80]!r}. No feedback was stored.")
            position, _, _, rest = questions[key]
            if position not in results:
                raise InputError(f"Question {key[:80]!r} has no result to judge. No feedback was stored.")
            judged.append(_judged(job, verdict, results[position], rest))
    return judged


def store(connection: Connection, job: Job, judged: Sequence[Judged], author: str) -> None:
    """The job's lock puts concurrent verdicts in an order."""
    jobs.get(connection, job.number, lock=True)
    shared = {"job": job.number, "author": clean(author), "created_at": time.time()}
    for start in range(0, len(judged), _CHUNK):
        chunk = judged[start : start + _CHUNK]
        last = {each.position: each for each in chunk}
        before = latest_verdicts(connection, job.number, last)
        replaced = [t.feedback.c.job == job.number, among(connection, t.feedback.c.position, before)]
        connection.execute(update(t.feedback).where(*replaced, t.feedback.c.latest).values(latest=False))
        rows = [shared | each._asdict() | {"latest": each is last[each.position]} for each in chunk]
        insert_rows(connection, t.feedback, rows)
        news = [each for at, each in last.items() if before.get(at) != (each.correct, each.correction)]
        _update_queue(connection, job, news)


def _update_queue(connection: Connection, job: Job, news: list[Judged]) -> None:
    """A new `wrong` opens the item even if it was reviewed, and a `right` takes an unreviewed one back."""
    wrong = [each.position for each in news if not each.correct]
    mine = delete(t.suspects).where(t.suspects.c.job == job.number, t.suspects.c.reason == WRONG)
    touched = among(connection, t.suspects.c.position, [each.position for each in news])
    superseded = t.suspects.c.reviewed_by.is_(None) | among(connection, t.suspects.c.position, wrong)
    connection.execute(mine.where(touched, superseded))
    audits.flag(connection, job.number, [(position, WRONG) for position in wrong])


def _judged(job: Job, verdict: Verdict, result: Any, rest: str | None) -> Judged:
    correct, correction = verdict.correct, verdict.correction
    if correction is not None and correct is not False:
        same = _reads_the_same(job, correction, result, unpack_row("", "", rest).choices)
        if correct and not same:
            raise InputError(
                f"Question {verdict.id!r:.80} is marked right, but its correction {correction[:80]!r} is "
                "another answer. No feedback was stored."
            )
        correct, correction = same, None if same else correction
    ratio = int(result.vote_ratio * 10 + 1e-9)
    return Judged(result.position, bool(correct), correction, verdict.comment, result.samples, ratio)


def _reads_the_same(job: Job, correction: str, result: Any, choices: list[str] | None) -> bool:
    if correction == result.answer:
        return True
    reader = job.plan.reader(choices)
    if result.answer is None or not (reading := reader.read_value(correction)):
        return False
    if not reader.fields:
        return bool(reading.key == result.vote)
    # An object is judged on the fields that the correction names, voted on or not.
    voted, named = reader.read_value(result.answer), json.loads(reading.key)
    return bool(voted and named and named.items() <= json.loads(voted.key).items())
