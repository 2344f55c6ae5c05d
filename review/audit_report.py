"""How often stopping early changed the answer, by the audits that were picked blind."""

from pydantic import BaseModel, computed_field
from sqlalchemy import ColumnElement, Connection, func, select

from earlyvote.models.tables import audits
from earlyvote.voting.statistics import trials_needed, upper_bound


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

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        unfinished = f" {self.unfinished:,} more are unfinished." if self.unfinished else ""
        if not self.audited:
            return f"No audits have finished, too few to tell whether early stops were right.{unfinished}"
        found = (
            f"The full vote changed {self.changed:,} of {self.audited:,} audited answers "
            f"({self.changed / self.audited:.1%}; at most {self.upper_bound:.1%} with 95% confidence)."
        )
        if self.upper_bound > self.max_changed and self.audited < (
            needed := trials_needed(0, self.max_changed)
        ):
            found += f" That is too few to tell: it takes {needed:,} to show {self.max_changed:.1%}."
        return found + unfinished


def audit_report(connection: Connection, of_jobs: ColumnElement[bool], max_changed: float) -> AuditReport:
    """`of_jobs` is a condition on `audits.job`."""
    done, distinct = audits.c.state == "done", func.count(audits.c.series.distinct())
    query = select(distinct.filter(done), distinct.filter(done, audits.c.changed), func.count().filter(~done))
    audited, changed, unfinished = connection.execute(
        query.where(of_jobs, audits.c.kind != "requested")
    ).one()
    return AuditReport(audited=audited, changed=changed, unfinished=unfinished, max_changed=max_changed)
