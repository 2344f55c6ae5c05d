"""How often people called an answer wrong. They chose what to judge, so these rates carry no bound."""

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import Connection, func, select, text

from earlyvote.models.jobs import Job
from earlyvote.models.tables import feedback

MOST_VERDICTS = 20_000


class Rate(BaseModel):
    judged: int = 0
    wrong: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def error_rate(self) -> float | None:
        return self.wrong / self.judged if self.judged else None


class ErrorRates(BaseModel):
    """Of the newest verdicts, one a question."""

    overall: Rate
    by_samples: dict[int, Rate]
    by_ratio: dict[int, Rate] = Field(description="By vote ratio in tenths, rounded down.")


def error_rates(connection: Connection, job: Job | None = None) -> ErrorRates:
    query = select(*feedback.c["samples", "ratio", "correct"]).where(text("latest"))
    if job:
        query = query.where(feedback.c.job == job.number)
    newest = query.order_by(feedback.c.number.desc()).limit(MOST_VERDICTS).subquery()
    groups = connection.execute(select(*newest.c, func.count().label("size")).group_by(*newest.c)).all()
    overall = Rate()
    by_samples = {samples: Rate() for samples in sorted({group.samples for group in groups})}
    by_ratio = {ratio: Rate() for ratio in sorted({group.ratio for group in groups})}
    for group in groups:
        for rate in (overall, by_samples[group.samples], by_ratio[group.ratio]):
            rate.judged += group.size
            rate.wrong += 0 if group.correct else group.size
    return ErrorRates(overall=overall, by_samples=by_samples, by_ratio=by_ratio)
