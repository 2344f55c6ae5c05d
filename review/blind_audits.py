"""The audits that were picked blind, across jobs. Only the newest are read, so that no report grows slow."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from earlyvote.models.database import among
from earlyvote.models.plan import Plan, plan_for
from earlyvote.models.questions import same_question, unpack_row
from earlyvote.models.rows import Row
from earlyvote.models.tables import audits, jobs, questions
from earlyvote.review.profiles import Profile

MOST_AUDITS = 5_000
BLIND = audits.c.kind != "requested"


class Audit(NamedTuple):
    job: int
    position: int
    state: str
    series: str | None
    """Equal for two finished audits of one question."""
    changed: bool | None


def newest(connection: Connection, *conditions: ColumnElement[bool]) -> list[Audit]:
    """Oldest first."""
    query = select(*audits.c[Audit._fields]).where(BLIND, *conditions)
    query = query.order_by(audits.c.job.desc(), audits.c.position.desc()).limit(MOST_AUDITS)
    return list(map(Audit._make, reversed(connection.execute(query).all())))


def in_version(profile: Profile) -> ColumnElement[bool]:
    return (jobs.c.profile == profile.name) & (jobs.c.profile_version == profile.version)


def first_job(connection: Connection, profile: Profile) -> int | None:
    number: int | None = connection.scalar(select(func.min(jobs.c.number)).where(in_version(profile)))
    return number


def of_version(connection: Connection, profile: Profile) -> list[Audit]:
    found, plans = with_plans(connection, profile)
    # Buying afresh gives one question several series.
    fresh = select(jobs.c.number).where(among(connection, jobs.c.number, plans), jobs.c.fresh)
    if len(plans) > 1 and connection.scalar(fresh.limit(1)):
        return _by_prompt(connection, found, plans)
    return found


def with_plans(connection: Connection, profile: Profile) -> tuple[list[Audit], dict[int, Plan]]:
    """A version's audits and their jobs' plans, without jobs that put another rule or model on top of it."""
    if (first := first_job(connection, profile)) is None:
        return [], {}
    last = connection.scalar(select(func.max(jobs.c.number)).where(in_version(profile)))
    # Audits lead, and each looks up its job: there may be a hundred times more jobs than audits.
    belongs = select(in_version(profile)).where(jobs.c.number == audits.c.job).scalar_subquery()
    found = newest(connection, audits.c.job.between(first, last), belongs)
    theirs = select(jobs.c.number, jobs.c.settings)
    theirs = theirs.where(among(connection, jobs.c.number, {audit.job for audit in found}))
    rows = connection.execute(theirs).all()
    governed = governed_plans(profile, (settings for _, settings in rows))
    plans = {number: governed[settings] for number, settings in rows if settings in governed}
    return [audit for audit in found if audit.job in plans], plans


def governed_plans(profile: Profile, settings: Iterable[str]) -> dict[str, Plan]:
    """Those of these jobs' settings that keep to the profile."""
    return {text: plan_for(text) for text in set(settings) if profile.governs(plan_for(text))}


def trials(found: Iterable[Audit]) -> list[Audit]:
    """The first finished audit of each distinct question."""
    first: dict[str | None, Audit] = {}
    for audit in found:
        if audit.state == "done":
            first.setdefault(audit.series, audit)
    return list(first.values())


def question_key(plan: Plan, row: Row) -> str:
    prompt = plan.prompt(row)
    return str(prompt.messages) if prompt.messages else prompt.text


def within(connection: Connection, found: Collection[Audit]) -> ColumnElement[bool]:
    """A condition on `audits` that these meet, and few others."""
    return BLIND & among(connection, audits.c.job, {audit.job for audit in found})


def _by_prompt(connection: Connection, found: list[Audit], plans: dict[int, Plan]) -> list[Audit]:
    query = select(*questions.c["job", "position", "id", "question", "rest"])
    query = query.join_from(audits, questions, same_question(audits, questions))
    rows = connection.execute(query.where(within(connection, found))).all()
    keys = {(job, at): question_key(plans[job], unpack_row(*stored)) for job, at, *stored in rows}
    return [audit._replace(series=keys[audit.job, audit.position]) for audit in found]
