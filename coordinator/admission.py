"""Letting a job's next questions and audits begin their walks."""

from sqlalchemy import Connection

from earlyvote.coordinator import coverage
from earlyvote.coordinator.active import Active
from earlyvote.coordinator.state import BYTES_A_PLACE, Walk, Watch
from earlyvote.models import audits, questions, samples
from earlyvote.models.messages import Prompt, Purpose

_FIRST_PAGE = 16
_WORTH_A_QUERY = 64
_LARGEST_PAGE = 2_000
_AHEAD_OF_WARM_UP = 200
"""A cascade that nobody has certified gets no further than this past its first unfinished warm-up audit."""


def next_questions(connection: Connection, active: Active, window: int) -> list[Walk]:
    job, progress = active.job, active.progress
    room = window - progress.live
    if (
        job.status != "running"
        or job.finished >= job.total
        or room < min(_WORTH_A_QUERY, window // 4)
        or room < 1
    ):
        return []
    _begin_pass(active)
    last = _last_allowed(connection, active)
    if progress.cursor >= last:
        return []
    page = min(room // (1 + progress.prompt_size // BYTES_A_PLACE), _LARGEST_PAGE) or 1
    after = progress.cursor
    upto = min(after + (page if progress.prompt_size else min(page, _FIRST_PAGE)), last)
    unasked = questions.unanswered(connection, job.number, after, upto)
    if not unasked:
        progress.cursor = questions.skip_answered(connection, job.number, upto, last)
        return []
    progress.cursor = upto
    prompts = [active.plan.prompt(row) for row in unasked.values()]
    progress.prompt_size = (
        1 + active.plan.shared_size + sum(prompt.size for prompt in prompts) // len(prompts)
    )
    audited = (
        questions.audited(connection, job.number, after, upto) if active.plan.settings.audit != 0 else set()
    )
    return [
        Walk(job.number, position, prompt, path, gold=row.gold, audited=position in audited)
        for (position, row), prompt, path in zip(
            unasked.items(), prompts, _paths(connection, active, prompts), strict=True
        )
    ]


def next_audits(connection: Connection, active: Active, window: int) -> list[Walk]:
    job, progress = active.job, active.progress
    room = max(1, window // 4) - len(progress.auditing)
    rows_come_first = coverage.covers_all(active) and job.finished < job.total
    if progress.audits_checked == job.revision or room < 1 or rows_come_first:
        return []
    ready = audits.ready(connection, job.number, [*progress.auditing, *active.audit_ends], room)
    if len(ready) < room:
        progress.audits_checked = job.revision
    prompts = [active.plan.prompt(audit.row) for audit in ready]
    walks = []
    for audit, prompt, path in zip(ready, prompts, _paths(connection, active, prompts), strict=True):
        if audit.series and audit.answered_by == active.plan.settings.model:
            path[-1] = audit.series
        purpose: Purpose = "warmup" if audit.kind == "warmup" else "audit"
        walks.append(
            Walk(
                job.number, audit.position, prompt, path, len(path) - 1, purpose, early_vote=audit.early_vote
            )
        )
    return walks


def _begin_pass(active: Active) -> None:
    """Go back over the rows if some have neither a result nor a walk, as after a shallow pass."""
    job, progress = active.job, active.progress
    if progress.depth_total != job.total:
        progress.depth, progress.depth_total = 0, job.total
    elif progress.cursor >= job.total and not progress.live and not active.finished:
        progress.cursor, progress.watch = job.finished_upto, Watch()
        progress.depth += 1


def _last_allowed(connection: Connection, active: Active) -> int:
    job, progress = active.job, active.progress
    if (
        not job.warm_up
        or progress.warmed_up
        or coverage.covers_all(active)
        or "cascade" in job.controls.ignore
    ):
        return job.total
    if unfinished := audits.first_unfinished(connection, job.number, ["warmup"]):
        return min(job.total, unfinished + _AHEAD_OF_WARM_UP)
    progress.warmed_up = not job.open
    return job.total


def _paths(connection: Connection, active: Active, prompts: list[Prompt]) -> list[list[str]]:
    job = active.job
    keys = [
        [active.plan.reuse_key(job.owner, model.identity, prompt) for model in active.models]
        for prompt in prompts
    ]
    if not (flat := [key for path in keys for key in path]):
        return []
    series = (
        samples.begin_generation(connection, flat, job.number)
        if job.fresh
        else samples.newest_series(connection, flat)
    )
    return [[series[key] for key in path] for path in keys]
