"""What `earlyvote review report` shows."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel
from sqlalchemy import Connection

from earlyvote.models.jobs import Job
from earlyvote.models.tables import audits, jobs
from earlyvote.review import audit_report, queue
from earlyvote.review.audit_report import AuditReport
from earlyvote.review.drift import Drift, drift_flags
from earlyvote.review.error_rates import ErrorRates, Rate, error_rates
from earlyvote.review.overview import Overview, overview
from earlyvote.words import counted, money, printable, table

_DAYS_SHOWN = 14


class Report(BaseModel):
    overview: Overview
    audits: AuditReport
    audits_by_day: dict[date, AuditReport]
    drift: list[Drift]
    open_items: int
    feedback: ErrorRates

    def text(self) -> str:
        return printable("\n\n".join(self._paragraphs()))

    def _paragraphs(self) -> Iterator[str]:
        sums = self.overview
        scope = f"{'' if sums.complete else 'the newest '}{counted(sums.jobs, 'job')}"
        yield f"{counted(sums.questions, 'question')} in {scope}, at {sums.mean_samples:.2f} samples each."
        if sums.cost_fixed:
            yield (
                f"Spent {money(sums.spent)}, of it {money(sums.spent_on_audits)} on audits. Against a "
                f"fixed n_max that {'saved' if sums.saved >= 0 else 'lost'} about {money(abs(sums.saved))}."
            )
        yield self.audits.verdict
        if len(self.audits_by_day) > 1:
            days = list(self.audits_by_day.items())[-_DAYS_SHOWN:]
            rows = [
                [str(day), f"{on.audited:,}", f"{on.changed:,}", f"{on.unfinished:,}"] for day, on in days
            ]
            yield table([["DAY", "AUDITED", "CHANGED", "UNFINISHED"], *rows])
        yield from (
            f"Drift in {flag.profile}@{flag.version}: {flag.detail}" for flag in self.drift if flag.drifting
        )
        at_least = "At least " if self.open_items == queue.MOST_COUNTED else ""
        yield f"{at_least}{counted(self.open_items, 'item')} open in the review queue."
        if judged := self.feedback.overall.judged:
            yield (
                f"Feedback calls {self.feedback.overall.wrong:,} of {counted(judged, 'answer')} wrong. "
                "People chose them, so this is not the error rate of all answers."
            )
            yield _rates("SAMPLES", {str(key): rate for key, rate in self.feedback.by_samples.items()})
            yield _rates("VOTE RATIO", {_tenth(key): rate for key, rate in self.feedback.by_ratio.items()})


def gather(connection: Connection, job: Job | None) -> Report:
    return Report(
        overview=overview(connection, *([jobs.c.number == job.number] if job else [])),
        audits=audit_report.audit_report(
            connection, audits.c.job == job.number, job.plan.settings.max_changed
        )
        if job
        else audit_report.overall_report(connection),
        audits_by_day={} if job else audit_report.reports_by_day(connection),
        drift=[] if job else drift_flags(connection),
        open_items=queue.count(connection, queue.Filter(job)),
        feedback=error_rates(connection, job),
    )


def _tenth(tenths: int) -> str:
    return "100%" if tenths == 10 else f"{tenths * 10}-{tenths * 10 + 9}%"


def _rates(heading: str, rates: dict[str, Rate]) -> str:
    rows = [
        [key, f"{rate.judged:,}", f"{rate.wrong:,}", f"{rate.error_rate:.1%}"] for key, rate in rates.items()
    ]
    return table([[heading, "JUDGED", "WRONG", "RATE"], *rows])
