"""Letting a job's next questions and audits begin their walks."""

from collections.abc import Mapping

from sqlalchemy import Connection

from earlyvote.coordinator import coverage
from earlyvote.coordinator.active import Active
from earlyvote.coordinator.state import BYTES_A_PLACE, Walk, Watch
from earlyvote.models import audits, questions, samples
from earlyvote.models.rows import Row
from earlyvote.voting.text import clean

_WORTH_A_QUERY = 64
_LARGEST_PAGE = 2_000
_AHEAD_OF_WARM_UP = 200
"""A cascade that nobody has certified gets no further than this past its first unfinished warm-up audit."""


def has_room(active: Active, window: int) -> bool:
    return window - active.progress.live >= max(1, min(_WORTH_A_QUERY, window // 4))


def next_questions(connection: Connection, active: Active, window: int) -> list[Walk]:
    job, progress = active.job, active.progress
    room = window - progress.live
    if job.status != "running" or job.finished >= job.total or not has_room(active, window):
        return []
    _begin_pass(active, window)
    last = _last_allowed(connection, active)
    if progress.cursor >= last:
        return []
    after = progress.cursor
    upto = min(after + min(room, _LARGEST_PAGE), last)
    upto = questions.fitting(connection, job.number, after, upto, room * BYTES_A_PLACE)
    unasked = questions.unanswered(connection, job.number, after, upto)
    if not unasked:
        progress.cursor = questions.skip_answered(connection, job.number, upto, last)
        return []
    progress.cursor = upto
    progress.watch.admitted += len(unasked)
    walks = _walks(connection, active, unasked)
    progress.prompt_size = 1 + active.plan.shared_size + sum(walk.prompt.size for walk in walks) // len(walks)
    audited = (
        questions.audited(connection, job.number, after, upto) if active.plan.settings.audit != 0 else ()
    )
    for walk in walks:
        walk.audited = walk.position in audited
    return walks


def next_audits(connection: Connection, active: Active, window: int) -> list[Walk]:
    job, progress = active.job, active.progress
    room = max(1, window // 4) - len(progress.auditing)
    rows_come_first = job.controls.covers_all and job.finished < job.total
    if progress.audits_checked == job.revision or room < 1 or rows_come_first:
        return []
    ready = audits.ready(connection, job.number, [*progress.auditing, *active.audit_ends], room)
    if len(ready) < room:
        progress.audits_checked = job.revision
    walks = _walks(connection, active, {audit.position: audit.row for audit in ready})
    for walk, audit in zip(walks, ready, strict=True):
        walk.stage, walk.early_vote = len(walk.path) - 1, audit.early_vote
        walk.purpose = "warmup" if audit.kind == "warmup" else "audit"
        if audit.series and audit.answered_by == active.plan.settings.model:
            walk.path[-1] = audit.series
    return walks


def _begin_pass(active: Active, window: int) -> None:
    """Go back over the rows if some have neither a result nor a walk, as after a shallow pass."""
    job, progress = active.job, active.progress
    # Against a deadline, a few slow calls must not hold every other row at one sample.
    hurried = coverage.is_shallow(active) and job.controls.budget is None
    stragglers = min(window, job.total) // 10 if hurried else 0
    if progress.depth_total != job.total:
        progress.depth, progress.depth_total = 0, job.total
    elif progress.cursor >= job.total and progress.live <= stragglers and not active.finished:
        progress.cursor, progress.watch = job.finished_upto, Watch()
        progress.depth = coverage.next_depth(active)


def _last_allowed(connection: Connection, active: Active) -> int:
    job, progress = active.job, active.progress
    if not job.warm_up or progress.warmed_up or job.controls.covers_all or "cascade" in job.controls.ignore:
        return job.total
    if unfinished := audits.first_unfinished(connection, job.number, ["warmup"]):
        return min(job.total, unfinished + _AHEAD_OF_WARM_UP)
    progress.warmed_up = not job.open
    return job.total


def _walks(connection: Connection, active: Active, rows: Mapping[int, Row]) -> list[Walk]:
    job, plan = active.job, active.plan
    prompts = [plan.prompt(row) for row in rows.values()]
    keys = [[plan.reuse_key(job.owner, model.identity, each) for model in active.models] for each in prompts]
    series = samples.series_for(connection, [key for path in keys for key in path], job)
    return [
        Walk(
            job.number,
            position,
            prompt,
            [series[key] for key in path],
            gold=row.gold and clean(row.gold),
            renews=path if job.fresh else [],
        )
        for (position, row), prompt, path in zip(rows.items(), prompts, keys, strict=True)
    ]
