"""Flags for a profile whose traffic no longer behaves as it did."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Literal

from pydantic import BaseModel
from pydantic_core import from_json
from sqlalchemy import Connection, select

from earlyvote.models.tables import jobs
from earlyvote.review import blind_audits, profiles
from earlyvote.review.blind_audits import Audit
from earlyvote.review.change_points import Stretch, splits
from earlyvote.review.profiles import Profile

MOST_JOBS = 1_000
SMALLEST_MOVE = 0.05
"""Of samples a question. With enough traffic every move is significant, but not every move matters."""
Finding = tuple[bool, str]


class Drift(BaseModel):
    profile: str
    version: int
    measure: Literal["samples", "changed"]
    drifting: bool
    detail: str


def drift_flags(connection: Connection) -> list[Drift]:
    """Both measures of every profile's current version."""
    return [
        flag
        for profile in profiles.every(connection)
        for flag in version_flags(connection, profile, blind_audits.of_version(connection, profile))
    ]


def version_flags(connection: Connection, profile: Profile, its_audits: list[Audit]) -> list[Drift]:
    before = (blind_audits.first_job(connection, profile) or 0) - 1
    rules = [stage.rule for stage in profile.plan.stages]
    fewest, most = rules[0].step(0, 0, 0).more, sum(rule.n_max for rule in rules)
    findings: dict[Literal["samples", "changed"], Finding] = {
        "samples": samples_drift(list(_samples(connection, profile, before)), fewest, most),
        "changed": changed_drift(list(_changes(its_audits, before)), profile.certified),
    }
    return [
        Drift(
            profile=profile.name, version=profile.version, measure=measure, drifting=drifting, detail=detail
        )
        for measure, (drifting, detail) in findings.items()
    ]


def samples_drift(stretches: Sequence[Stretch], fewest: int, most: int) -> Finding:
    if not (found := list(splits(stretches, fewest, most))):
        return False, "No job has finished with this version."
    before, since = max(
        found, key=lambda pair: max(pair[1].lower - pair[0].upper, pair[0].lower - pair[1].upper)
    )
    if max(since.lower - before.upper, before.lower - since.upper) > SMALLEST_MOVE * before.mean:
        return True, (
            f"Samples a question {'rose' if since.mean > before.mean else 'fell'} from {before.mean:.2f} "
            f"to {since.mean:.2f} over the last {since.values:,} questions."
        )
    whole = found[0][1]
    return False, f"No drift seen: {whole.mean:.2f} samples a question over {whole.values:,} questions."


def changed_drift(stretches: Sequence[Stretch], certified: float | None) -> Finding:
    if not (found := list(splits(stretches, 0, 1))):
        return False, "No audit has finished with this version."
    for before, since in found:
        seen = f"The full vote changed {since.mean:.1%} of the last {since.values:,} audited answers"
        if certified and since.lower > certified:
            return True, f"{seen}, above the certified {certified:.1%}."
        if since.lower > before.upper:
            return True, f"{seen}, up from {before.mean:.1%}."
    whole = found[0][1]
    return (
        False,
        f"No drift seen: the full vote changed {whole.mean:.1%} of {whole.values:,} audited answers.",
    )


def _samples(connection: Connection, profile: Profile, before: int) -> Iterator[Stretch]:
    """Only jobs with every answer in: easy questions finish first. Reused ones are no new evidence."""
    whole = (jobs.c.finished == jobs.c.total) & jobs.c.cut_short.is_(None)
    query = select(jobs.c.number, jobs.c.settings, jobs.c.totals, whole).where(
        blind_audits.in_version(profile)
    )
    rows = connection.execute(query.order_by(jobs.c.number.desc()).limit(MOST_JOBS)).all()
    governed = blind_audits.governed_plans(profile, (settings for _, settings, _, _ in rows))
    for number, settings, stored, is_whole in reversed(rows):
        totals = from_json(stored)
        questions = sum(totals["samples"].values())
        if is_whole and settings in governed and (new := questions - totals["reused_questions"]):
            bought = sum(int(samples) * count for samples, count in totals["samples"].items())
            yield Stretch(number - before, new, new * bought / questions)


def _changes(audits: list[Audit], before: int) -> Iterator[Stretch]:
    """Of each job, only the audits before its first unfinished one: the rest are those that were quick."""
    by_job = attrgetter("job")
    settled = [
        audit
        for _, of_job in groupby(audits, by_job)
        for audit in takewhile(lambda audit: audit.state in ("done", "failed"), of_job)
    ]
    for job, of_job in groupby(blind_audits.trials(settled), by_job):
        changes = [bool(audit.changed) for audit in of_job]
        yield Stretch(job - before, len(changes), sum(changes))
