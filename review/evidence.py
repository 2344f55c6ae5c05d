"""What a job or a profile has already bought that tuning may replay: never a question that stopped early."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from earlyvote.models.jobs import Job
from earlyvote.models.plan import Plan
from earlyvote.models.prices import Price
from earlyvote.models.questions import same_question, unpack_row
from earlyvote.models.tables import audits, jobs, questions, results
from earlyvote.review import blind_audits, profiles, stored_votes
from earlyvote.review.blind_audits import Audit
from earlyvote.review.recordings import Recording
from earlyvote.review.stored_votes import Asked
from earlyvote.review.tuning import ModelRecordings, Setting, Tuning, tune
from earlyvote.voting.errors import InputError

MOST_QUESTIONS = 10_000
_SAME_VOTES = ("model", "kind", "choices", "answer_schema", "vote_fields")


class NothingToTune(InputError):
    pass


@dataclass(frozen=True)
class Evidence:
    plan: Plan
    """Of the newest job that it comes from."""
    current: Setting
    by_model: dict[str, list[Recording]]
    unfinished: int

    @property
    def asked_with(self) -> dict[str, Any]:
        """For `profiles.apply`."""
        return self.plan.settings.model_dump(mode="json", exclude_defaults=True, exclude={"audit"})

    def tune(self, price_of: Callable[[str], Price | None], **options: Any) -> Tuning:
        """`options` are those of `tuning.tune`."""
        strong, *cheap = (ModelRecordings(name, held, price_of(name)) for name, held in self.by_model.items())
        unpriced = [model.name for model in (strong, *cheap) if cheap and not model.price]
        reference = self.plan.audit_rule.n_max
        found = tune(strong, [] if unpriced else cheap, reference=reference, current=self.current, **options)
        if unpriced:
            found.conclusions.append(f"No cascade was tried: {unpriced[0]} has no price.")
        if self.unfinished:
            found.conclusions.append(
                f"Left out as unfinished: {self.unfinished:,}. Hard ones finish last, so tune again later."
            )
        return found


def of_job(connection: Connection, job: Job) -> Evidence:
    plans = {job.number: job.plan}
    if _is_whole(job.plan):
        asked, unfinished = _whole(connection, plans, job.total), job.total - job.totals.questions
    else:
        asked, unfinished = _audited(
            connection, plans, blind_audits.newest(connection, audits.c.job == job.number)
        )
    return _evidence(connection, f"Job {job.id}", job.plan, asked, unfinished)


def of_profile(connection: Connection, label: str) -> Evidence:
    """NAME@VERSION is that version. For NAME, earlier ones serve too if they differ only in their rule."""
    profile = profiles.find(connection, label)
    asked: list[Asked] = []
    unfinished = 0
    for version in [profile] if "@" in label else profiles.history(connection, profile.name):
        if len(asked) < blind_audits.MOST_AUDITS and _asks_alike(version, profile):
            found, waiting = _of_version(connection, version)
            asked, unfinished = found + asked, unfinished + waiting
    return _evidence(connection, f"Profile {label}", profile.plan, asked, unfinished)


def _asks_alike(one: profiles.Profile, other: profiles.Profile) -> bool:
    changed = profiles.untuned(profiles.differences(one, other)).keys() - {"audit", "service_tier"}
    return not changed and one.plan.audit_rule == other.plan.audit_rule


def _of_version(connection: Connection, version: profiles.Profile) -> tuple[list[Asked], int]:
    if not _is_whole(version.plan):
        found, plans = blind_audits.with_plans(connection, version)
        return _audited(connection, plans, found)
    query = select(*jobs.c["number", "settings", "total", "finished"]).where(blind_audits.in_version(version))
    rows = connection.execute(query.order_by(jobs.c.number.desc()).limit(MOST_QUESTIONS)).all()
    governed = blind_audits.governed_plans(version, (row.settings for row in rows))
    kept = [row for row in rows if row.settings in governed]
    total = sum(row.total for row in kept)
    asked = _whole(connection, {row.number: governed[row.settings] for row in kept}, total)
    return asked, total - sum(row.finished for row in kept)


def _is_whole(plan: Plan) -> bool:
    return [stage.rule for stage in plan.stages] == [plan.audit_rule]


def _whole(connection: Connection, plans: Mapping[int, Plan], total: int) -> list[Asked]:
    """Of too many, a share spread by a multiplicative hash, since a file may be sorted."""
    lot = (results.c.job + results.c.position) * 40_503 % 65_521
    share = min(1, MOST_QUESTIONS / (total or 1))
    return stored_votes.whole_questions(connection, plans, lot < round(share * 65_521))


def _audited(
    connection: Connection, plans: Mapping[int, Plan], found: list[Audit]
) -> tuple[list[Asked], int]:
    done = {(audit.job, audit.position) for audit in found if audit.state == "done"}
    query = (
        select(*audits.c["job", "position", "series"], *results.c["series", "passed_series"])
        .add_columns(*questions.c["id", "question", "rest"])
        .join_from(audits, results, same_question(audits, results))
        .join(questions, same_question(audits, questions))
        .where(blind_audits.within(connection, found))
        .order_by(audits.c.job, audits.c.position)
    )
    asked = [
        Asked(job, at, plans[job], unpack_row(*stored), [passed or answering, full])
        for job, at, full, answering, passed, *stored in connection.execute(query).all()
        if (job, at) in done
    ]
    return asked, len(found) - len(done)


def _evidence(
    connection: Connection, name: str, current: Plan, asked: list[Asked], unfinished: int
) -> Evidence:
    if not asked:
        waiting = f" ({unfinished:,} are unfinished)" if unfinished else ""
        raise NothingToTune(
            f"{name} has no finished audits{waiting}, and questions that stopped early cannot be replayed. "
            "Run with a higher --audit, or buy full votes with `earlyvote record`."
        )
    plan, first = asked[-1].plan, current.settings.first
    alike = {
        other: all(getattr(other.settings, key) == getattr(plan.settings, key) for key in _SAME_VOTES)
        for other in {each.plan for each in asked}
    }
    newest_first = stored_votes.distinct(each for each in reversed(asked) if alike[each.plan])
    # Two jobs may use one id for different questions.
    trials = [each._replace(row=each.row._replace(id=f"{each.job}.{each.position}")) for each in newest_first]
    by_model = {
        plan.settings.model: list(stored_votes.recordings(connection, trials, -1, plan.audit_rule.n_max))
    }
    agree = current.stages[0].rule.n_max if first else Setting.first_agree
    cheap = [
        each
        for each in trials
        if each.plan.settings.first == first and each.plan.stages[0].rule.n_max >= agree
    ]
    if first and cheap:
        by_model[first] = list(stored_votes.recordings(connection, cheap, 0, agree))
    return Evidence(plan, Setting(current.settings.stopping_rule(), first, agree), by_model, unfinished)
