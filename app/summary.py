"""What a job did and what it cost: the `--json` summary, and a job's status over HTTP."""

import math
import time
from collections import Counter

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from earlyvote.models import ledger
from earlyvote.models.jobs import Job, Status
from earlyvote.models.tables import audits, results
from earlyvote.review.audit_report import AuditReport, audit_report

_MOST_CONFUSIONS = 10
_ENOUGH_TO_JUDGE = 20
_FEW_CHANGES = 0.01
_LARGE_GAIN = 0.05
_OF_THE_JOB = ("id", "name", "profile", "profile_version", "created_at")
_OF_ITS_STATE = ("status", "open", "pause_kind", "pause_cause", "cut_short", "total", "finished")


class Spent(BaseModel):
    model: str
    purpose: str = Field(description="answer, audit, warmup, probe, or discarded (copies and lost races).")
    calls: int
    samples: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None


class Comparison(BaseModel):
    """The counted samples, reused ones included, beside estimates for the main model alone."""

    cost: float | None
    cost_single: float | None
    cost_fixed: float | None
    times_single: float
    share_of_fixed: float
    changed_by_vote: int = Field(description="Answers that differ from their first sample.")
    voting_pays: bool | None = Field(description="Against one sample; null where this job cannot tell.")


class LabelAccuracy(BaseModel):
    label: str
    questions: int
    correct: int


class Confusion(BaseModel):
    gold: str
    answer: str | None
    questions: int


class Accuracy(BaseModel):
    graded: int
    voted: float
    single: float = Field(description="The accuracy of each question's first sample.")
    unreadable_gold: int = Field(0, description="Graded rows whose gold is no possible answer.")
    by_label: list[LabelAccuracy] = []
    confusions: list[Confusion] = []


class Summary(BaseModel):
    id: str
    name: str | None
    status: Status
    open: bool
    pause_kind: str | None
    pause_cause: str | None
    cut_short: str | None
    model: str
    first: str | None
    rule: str
    n_max: int
    profile: str | None
    profile_version: int | None
    created_at: float
    seconds: float

    total: int
    finished: int
    statuses: dict[str, int]
    stop_reasons: dict[str, int]
    answered_by: dict[str, int]
    samples: int = Field(description="Samples that the results count.")
    mean_samples: float
    histogram: dict[int, int] = Field(description="Questions by their number of samples.")

    spend: float | None = Field(description="What this job paid in USD; null if a price is unknown.")
    unconfirmed: float = Field(description="Charged to the budget for calls that were never answered.")
    budget: float | None
    spent: list[Spent]
    surplus_samples: int = Field(description="Bought for answers, but counted by none so far.")
    reused_samples: int
    reused_questions: int
    oldest_reused: float | None

    comparison: Comparison | None
    accuracy: Accuracy | None
    audits: AuditReport


def summarise(connection: Connection, job: Job, by_label: bool = False) -> Summary:
    """`by_label` reads every result. All else takes the same time however large the job is."""
    totals, settings = job.totals, job.plan.settings
    spent = [Spent(**line._asdict()) for line in ledger.spent(connection, job.number)]
    unfinished = {"cancelled" if job.status == "cancelled" else "pending": job.total - job.finished}
    for_answers = sum(line.samples for line in spent if line.purpose == "answer")
    return Summary(
        **{name: getattr(job, name) for name in (*_OF_THE_JOB, *_OF_ITS_STATE)},
        **settings.model_dump(include={"model", "first", "rule", "n_max"}),
        **totals.model_dump(
            include={"stop_reasons", "answered_by", "reused_samples", "reused_questions", "oldest_reused"}
        ),
        seconds=(job.ended_at or time.time()) - job.created_at,
        statuses={status: count for status, count in (totals.statuses | unfinished).items() if count},
        samples=totals.sample_count,
        mean_samples=totals.mean_samples,
        histogram=dict(sorted(totals.samples.items())),
        spend=ledger.total([line.cost for line in spent]) if spent or totals.priced else None,
        unconfirmed=ledger.held(connection, job.number)[1],
        budget=job.controls.budget,
        spent=spent,
        surplus_samples=max(0, for_answers - totals.sample_count + totals.reused_samples),
        comparison=_comparison(job),
        accuracy=_accuracy(connection, job, by_label),
        audits=audit_report(connection, audits.c.job == job.number, settings.max_changed),
    )


def _comparison(job: Job) -> Comparison | None:
    totals = job.totals
    if not totals.questions:
        return None
    # A free model still spends time, so its ratios are in samples.
    free = not totals.cost_single
    return Comparison(
        cost=totals.cost if totals.priced else None,
        cost_single=totals.cost_single if totals.priced else None,
        cost_fixed=totals.cost_fixed if totals.priced else None,
        times_single=totals.mean_samples if free else totals.cost / totals.cost_single,
        share_of_fixed=totals.mean_samples / job.plan.settings.n_max
        if free
        else totals.cost / totals.cost_fixed,
        changed_by_vote=totals.changed_by_vote,
        voting_pays=_voting_pays(job),
    )


def _voting_pays(job: Job) -> bool | None:
    totals = job.totals
    answers = totals.questions - totals.statuses.get("no_answer", 0)
    really_voted = totals.mean_samples > 1 and not job.cut_short and not totals.stop_reasons.get("copies")
    # A cascade's first samples come from two models, so they stand for neither alone.
    if job.status != "done" or answers < _ENOUGH_TO_JUDGE or not really_voted or job.plan.settings.first:
        return None
    if totals.graded >= _ENOUGH_TO_JUDGE:
        gain = totals.correct - totals.correct_single
        # A sign test: by chance alone, each changed answer is as likely to lose as to gain.
        chance = 2 * math.sqrt(min(totals.changed_by_vote, totals.graded))
        if gain > chance:
            return True
        if gain <= 0 and gain + chance < _LARGE_GAIN * totals.graded:
            return False
    return False if totals.changed_by_vote < _FEW_CHANGES * answers else None


def _accuracy(connection: Connection, job: Job, by_label: bool) -> Accuracy | None:
    totals, settings = job.totals, job.plan.settings
    if not totals.graded:
        return None
    accuracy = Accuracy(
        graded=totals.graded,
        voted=totals.correct / totals.graded,
        single=totals.correct_single / totals.graded,
    )
    if by_label:
        unread = (results.c.job == job.number, results.c.correct.is_not(None), results.c.gold.is_(None))
        accuracy.unreadable_gold = connection.scalar(select(func.count()).where(*unread)) or 0
    if by_label and (settings.choices or settings.kind == "boolean"):
        pair = (results.c.gold, results.c.answer, results.c.correct)
        query = select(*pair, func.count()).where(results.c.job == job.number, results.c.gold.is_not(None))
        asked, right, confused = Counter[str](), Counter[str](), Counter[tuple[str, str | None]]()
        for gold, answer, correct, count in connection.execute(query.group_by(*pair).order_by(*pair)):
            asked[gold] += count
            if correct:
                right[gold] += count
            else:
                confused[gold, answer] += count
        worst_first = sorted(asked, key=lambda label: right[label] / asked[label])
        accuracy.by_label = [
            LabelAccuracy(label=each, questions=asked[each], correct=right[each]) for each in worst_first
        ]
        accuracy.confusions = [
            Confusion(gold=gold, answer=answer, questions=count)
            for (gold, answer), count in confused.most_common(_MOST_CONFUSIONS)
        ]
    return accuracy
