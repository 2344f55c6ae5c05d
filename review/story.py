"""Everything that is known of one question."""

from itertools import accumulate
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Table, select

from earlyvote.models import tables as t
from earlyvote.models.jobs import Job
from earlyvote.models.plan import Stage
from earlyvote.models.questions import unpack_row
from earlyvote.review.decisions import why_not_buy
from earlyvote.review.queue import Reason
from earlyvote.review.stop_words import why_it_stopped
from earlyvote.voting.errors import InputError
from earlyvote.voting.outcome import conclude
from earlyvote.voting.rules import PASSED_ON
from earlyvote.voting.tally import Poll, walk
from earlyvote.voting.text import clean


class NoSuchQuestion(InputError):
    pass


class _Stored(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Sample(_Stored):
    slot: int
    text: str
    span_start: int | None = Field(description="text[span_start:span_end] is what was read.")
    span_end: int | None
    vote: str | None
    shown: str | None = Field(description="The vote as this sample spelled it.")
    finish: str
    output_tokens: int
    cost: float | None


class Batch(BaseModel):
    size: int
    samples: int = Field(description="Samples so far.")
    votes: dict[str, Any] = Field(description="The tally so far, commonest first; with fields, one a field.")
    lead: int
    ratio: float


class StageStory(BaseModel):
    model: str
    counted: int = Field(
        description="The first so many samples voted. The rest are an audit's, or another job's."
    )
    samples: list[Sample]
    batches: list[Batch]
    why: str


class Result(_Stored):
    status: str
    answer: str | None
    samples: int
    vote_ratio: float | None
    stop_reason: str | None
    cost: float | None
    error: str | None
    answered_by: str | None
    correct: bool | None


class AuditStory(_Stored):
    kind: str
    state: str
    samples: int | None
    answer: str | None
    changed: bool | None
    error: str | None


class Given(_Stored):
    correct: bool
    correction: str | None
    comment: str | None
    author: str
    created_at: float


class Story(BaseModel):
    job: str
    position: int
    id: str | int
    question: str = Field(description="The row's own part of the prompt.")
    gold: str | None
    columns: dict[str, Any]
    messages: list[dict[str, str]] = Field(description="The prompt as it was sent.")
    result: Result | None
    stages: list[StageStory]
    audit: AuditStory | None
    reasons: list[Reason] = Field(description="Why it is in the review queue, worst first.")
    feedback: list[Given] = Field(description="Newest first: the first one stands.")
    cannot_buy: str | None = Field(description="Why its remaining samples cannot be bought, if so.")


def position_of(connection: Connection, job: Job, question_id: str | int) -> int:
    query = select(t.questions.c.position).filter_by(job=job.number, id=clean(str(question_id)))
    if (position := connection.scalar(query)) is None:
        raise NoSuchQuestion(f"Job {job.id} has no question {question_id!r:.80}.")
    return int(position)


def story(connection: Connection, job: Job, position: int) -> Story:
    def rows(table: Table) -> list[Any]:
        return list(connection.execute(select(table).filter_by(job=job.number, position=position)))

    if not 1 <= position <= job.total or not (asked := rows(t.questions)):
        raise NoSuchQuestion(f"Job {job.id} has no row {position}.")
    row = unpack_row(asked[0].id, asked[0].question, asked[0].rest)
    result, audit = (next(iter(rows(table)), None) for table in (t.results, t.audits))
    return Story(
        job=job.id,
        position=position,
        id=row.id,
        question=job.plan.prompt(row).text or row.question,
        gold=row.gold,
        columns=row.columns,
        messages=job.plan.messages(job.plan.prompt(row)),
        result=result and Result.model_validate(result),
        stages=_stages(connection, job, result, audit) if result else [],
        audit=audit and AuditStory.model_validate(audit),
        reasons=[Reason.of(each) for each in sorted(rows(t.suspects), key=lambda each: -each.severity)],
        feedback=[
            Given.model_validate(each) for each in sorted(rows(t.feedback), key=lambda each: -each.number)
        ],
        cannot_buy=why_not_buy(connection, job, position),
    )


def _stages(connection: Connection, job: Job, result: Any, audit: Any) -> list[StageStory]:
    """Each stage that it reached, and then the strong model's if only its audit got there."""
    visits = [(result.series, result.counted, result.stop_reason or "failed")]
    if result.passed_series:
        visits.insert(0, (result.passed_series, result.samples - result.counted, PASSED_ON))
    if audit and audit.series:
        visits.append((audit.series, 0, "audit"))
    return [
        _stage(connection, stage, job.plan.fields, *visit)
        for stage, visit in zip(job.plan.stages, visits, strict=False)
    ]


def _stage(
    connection: Connection, stage: Stage, fields: Any, series: str, counted: int, reason: str
) -> StageStory:
    stored = connection.execute(select(t.samples).filter_by(series=series).order_by(t.samples.c.slot))
    samples = list(map(Sample.model_validate, stored))
    votes, shown = [each.vote for each in samples[:counted]], [each.shown for each in samples[:counted]]
    sizes = walk(stage.rule, votes, fields).batches
    if unfinished := len(votes) - sum(sizes):
        sizes.append(unfinished)
    poll, batches = Poll(fields), []
    for size, end in zip(sizes, accumulate(sizes), strict=True):
        for vote in votes[end - size : end]:
            poll.add(vote)
        outcome, lead = conclude(poll, votes[:end], shown[:end]), poll.weakest.top - poll.weakest.second
        batches.append(Batch(size=size, samples=end, votes=outcome.votes, lead=lead, ratio=outcome.ratio))
    why = why_it_stopped(reason, stage.rule, poll.weakest)
    return StageStory(model=stage.model, counted=counted, samples=samples, batches=batches, why=why)
