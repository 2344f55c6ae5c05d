"""The figures of many jobs at once, from their running sums."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, func, select

from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.models.database import among
from earlyvote.models.jobs import Job

MOST_JOBS = 2_000


class Overview(BaseModel):
    jobs: int
    complete: bool = Field(description="False if there were more jobs, and only the newest were summed.")
    since: float | None = Field(description="When the oldest of them was submitted.")
    questions: int
    mean_samples: float
    statuses: dict[str, int]
    histogram: dict[int, int] = Field(description="Questions by their number of samples.")
    ratios: dict[int, int] = Field(description="Questions by their vote ratio in tenths, rounded down.")
    spent: float = Field(description="USD paid for anything, where the price is known.")
    spent_on_audits: float
    cost_fixed: float = Field(description="An estimate in USD of the priced jobs at a fixed n_max.")
    saved: float = Field(
        description="cost_fixed less the counted samples and the audits. Reuse is no saving here."
    )
    unpriced_jobs: int = Field(description="Jobs that the amounts of money leave out.")


def overview(connection: Connection, *conditions: ColumnElement[bool]) -> Overview:
    """`conditions` are on the `jobs` table."""
    query = select(*t.jobs.c["number", "created_at", "totals"]).where(*conditions)
    found = connection.execute(query.order_by(t.jobs.c.number.desc()).limit(MOST_JOBS + 1)).all()
    summed = found[:MOST_JOBS]
    totals = [from_json(stored) for _, _, stored in summed]
    priced = [each for each in totals if each["priced"]]
    paid = select(t.spend.c.purpose, func.coalesce(func.sum(t.spend.c.cost), 0.0)).group_by(t.spend.c.purpose)
    paid = paid.where(among(connection, t.spend.c.job, [number for number, _, _ in summed]))
    spent = {row.purpose: row[1] for row in connection.execute(paid)}
    on_audits = spent.get("audit", 0) + spent.get("warmup", 0)
    histogram = _by_number(_added(totals, "samples"))
    questions, cost_fixed = sum(histogram.values()), sum(each["cost_fixed"] for each in priced)
    return Overview(
        jobs=len(summed),
        complete=len(found) == len(summed),
        since=summed[-1].created_at if summed else None,
        questions=questions,
        mean_samples=sum(samples * count for samples, count in histogram.items()) / (questions or 1),
        statuses=_added(totals, "statuses"),
        histogram=histogram,
        ratios=_by_number(_added(totals, "ratios")),
        spent=sum(spent.values()),
        spent_on_audits=on_audits,
        cost_fixed=cost_fixed,
        saved=cost_fixed - sum(each["cost"] for each in priced) - on_audits,
        unpriced_jobs=len(totals) - len(priced),
    )


def live_jobs(connection: Connection, limit: int = 50) -> list[Job]:
    """Running and paused jobs, newest first."""
    # Sorting by an expression keeps a planner from walking all jobs backwards to find a few.
    query = select(t.jobs.c.number).where(jobs.UNFINISHED).order_by(-t.jobs.c.number).limit(limit)
    return jobs.where(connection, t.jobs.c.number.in_(connection.scalars(query).all()))


def _added(totals: list[dict[str, Any]], name: str) -> dict[str, int]:
    counts = Counter[str]()
    for each in totals:
        for key, count in each[name].items():
            counts[key] += count
    return counts


def _by_number(counts: dict[str, int]) -> dict[int, int]:
    return dict(sorted((int(key), count) for key, count in counts.items()))
