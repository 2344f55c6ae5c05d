"""How often stopping early changed the answer, by the audits that were picked blind."""

from collections import defaultdict
from datetime import UTC, date, datetime

from pydantic import BaseModel, computed_field
from sqlalchemy import ColumnElement, Connection, func, select

from earlyvote.models.database import among
from earlyvote.models.tables import audits, jobs
from earlyvote.review import blind_audits
from earlyvote.review.blind_audits import BLIND, Audit
from earlyvote.review.profiles import Profile
from earlyvote.voting.statistics import anytime_bounds, trials_needed, upper_bound


class AuditReport(BaseModel):
    audited: int
    """Distinct questions: the same prompt audited twice is one trial."""
    changed: int
    unfinished: int
    max_changed: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def changed_share(self) -> float | None:
        return self.changed / self.audited if self.audited else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def upper_bound(self) -> float:
        """Exact and one-sided, at 95%."""
        return upper_bound(self.changed, self.audited)

    @property
    def too_few(self) -> bool:
        unclear = self.upper_bound > self.max_changed and not self.above_limit
        return unclear and self.audited < trials_needed(0, self.max_changed)

    @property
    def above_limit(self) -> bool:
        return anytime_bounds(self.changed, self.audited)[0] > self.max_changed

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        unfinished = f" Unfinished: {self.unfinished:,} more." if self.unfinished else ""
        if not self.audited:
            return f"No audits have finished, too few to tell whether early stops were right.{unfinished}"
        found = (
            f"The full vote changed {self.changed:,} of {self.audited:,} audited answers "
            f"({self.changed / self.audited:.1%}; at most {self.upper_bound:.1%} with 95% confidence)."
        )
        if self.above_limit:
            found += f" That is above the limit of {self.max_changed:.1%}."
        elif self.too_few:
            needed = trials_needed(0, self.max_changed)
            found += f" That is too few to tell: it takes {needed:,} to show {self.max_changed:.1%}."
        return found + unfinished


def audit_report(connection: Connection, of_jobs: ColumnElement[bool], max_changed: float) -> AuditReport:
    """`of_jobs` is a condition on `audits.job`."""
    done, distinct = audits.c.state == "done", func.count(audits.c.series.distinct())
    query = select(distinct.filter(done), distinct.filter(done, audits.c.changed), func.count().filter(~done))
    audited, changed, unfinished = connection.execute(query.where(of_jobs, BLIND)).one()
    return AuditReport(audited=audited, changed=changed, unfinished=unfinished, max_changed=max_changed)


def version_report(profile: Profile, its_audits: list[Audit]) -> AuditReport:
    return _report(its_audits, profile.certified or profile.plan.settings.max_changed)


def reports_by_day(
    connection: Connection, found: list[Audit] | None = None, max_changed: float = 0.01
) -> dict[date, AuditReport]:
    """The changed share over time, by the UTC day on which the jobs were submitted, oldest first."""
    found = blind_audits.newest(connection) if found is None else found
    submitted = select(jobs.c.number, jobs.c.created_at)
    submitted = submitted.where(among(connection, jobs.c.number, {audit.job for audit in found}))
    days = {job: datetime.fromtimestamp(at, UTC).date() for job, at in connection.execute(submitted).all()}
    by_day: dict[date, list[Audit]] = defaultdict(list)
    for audit in found:
        if audit.job in days:  # unless it has just been purged
            by_day[days[audit.job]].append(audit)
    return {day: _report(by_day[day], max_changed) for day in sorted(by_day)}


def overall_report(connection: Connection, found: list[Audit] | None = None) -> AuditReport:
    """`found` saves reading the newest audits again."""
    return _report(blind_audits.newest(connection) if found is None else found, 0.01)


def _report(found: list[Audit], max_changed: float) -> AuditReport:
    trials = blind_audits.trials(found)
    return AuditReport(
        audited=len(trials),
        changed=sum(bool(audit.changed) for audit in trials),
        unfinished=sum(audit.state != "done" for audit in found),
        max_changed=max_changed,
    )
