"""Stored samples as recordings."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from earlyvote.models.database import among
from earlyvote.models.jobs import Job
from earlyvote.models.plan import Plan
from earlyvote.models.questions import same_question, unpack_row
from earlyvote.models.rows import Row
from earlyvote.models.tables import questions, results, samples
from earlyvote.review.blind_audits import question_key
from earlyvote.review.recordings import Recording

_PAGE = 2_000


class Asked(NamedTuple):
    """A question, and the series of each of its job's stages."""

    job: int
    position: int
    plan: Plan
    row: Row
    path: list[str]


def of_whole_job(connection: Connection, job: Job) -> Iterator[Recording]:
    """The questions of a job with rule fixed, in input order. A repeated prompt is there once."""
    pages = (
        whole_questions(
            connection,
            {job.number: job.plan},
            results.c.position.between(after + 1, after + _PAGE),
            questions.c.position.between(after + 1, after + _PAGE),
        )
        for after in range(0, job.total, _PAGE)
    )
    return recordings(
        connection, distinct(asked for page in pages for asked in page), -1, job.plan.settings.n_max
    )


def whole_questions(
    connection: Connection, plans: Mapping[int, Plan], *conditions: ColumnElement[bool]
) -> list[Asked]:
    """Those that have their job's full vote as their result."""
    query = (
        select(*results.c["job", "position", "series", "counted"], *questions.c["id", "question", "rest"])
        .join_from(results, questions, same_question(results, questions))
        .where(among(connection, results.c.job, plans), results.c.status != "failed", *conditions)
        .order_by(results.c.job, results.c.position)
    )
    return [
        Asked(job, position, plans[job], unpack_row(*stored), [series])
        for job, position, series, counted, *stored in connection.execute(query).all()
        if counted == plans[job].audit_rule.n_max
    ]


def distinct(asked: Iterable[Asked]) -> Iterator[Asked]:
    seen: set[int] = set()
    for each in asked:
        if (key := hash(question_key(each.plan, each.row))) not in seen:
            seen.add(key)
            yield each


def recordings(connection: Connection, asked: Iterable[Asked], stage: int, depth: int) -> Iterator[Recording]:
    """Each question's first `depth` samples in one stage."""
    remaining = iter(asked)
    while page := list(islice(remaining, _PAGE)):
        series: dict[str, list[tuple[str | None, int, int]]] = {each.path[stage]: [] for each in page}
        query = select(*samples.c["series", "vote", "output_tokens", "prompt_tokens"])
        query = query.where(among(connection, samples.c.series, series), samples.c.slot < depth)
        for key, vote, tokens, prompt in connection.execute(
            query.order_by(samples.c.series, samples.c.slot)
        ).all():
            series[key].append((vote, tokens, prompt))
        for each in page:
            votes = series[each.path[stage]]
            yield Recording(
                id=str(each.row.id),
                gold=_gold(each.plan, each.row),
                answers=[vote for vote, _, _ in votes],
                tokens=[tokens for _, tokens, _ in votes],
                prompt_tokens=max((prompt for _, _, prompt in votes), default=0),
                fields=list(each.plan.fields),
                model=each.plan.stages[stage].model,
            )


def _gold(plan: Plan, row: Row) -> str | None:
    """As in a run, a gold that cannot be read matches no vote."""
    if row.gold is None:
        return None
    reading = plan.reader(row.choices).read_value(row.gold)
    return reading.key if reading else None if plan.fields else ascii(row.gold)
