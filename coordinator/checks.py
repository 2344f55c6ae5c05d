"""Checks that pause a job whose votes cannot be trusted."""

from sqlalchemy import Connection

from earlyvote.coordinator.active import Active
from earlyvote.coordinator.state import Walk, Watch
from earlyvote.models import audits
from earlyvote.models.messages import Vote
from earlyvote.voting.statistics import anytime_bounds
from earlyvote.voting.tally import Poll

PROBATION = 100
"""No more questions than this begin until half of them have turned out well.

Hopeless questions take the most batches, so the first to finish always look better than the job is.
"""
_FIRST_LOOK, _LATER_LOOKS = 20, 200
Pause = tuple[str, str]


def observe(active: Active, walk: Walk, poll: Poll, votes: list[Vote]) -> None:
    """Count by question, not by sample: a hopeless question takes many more samples than a good one."""
    watch, ignore, tally = active.progress.watch, active.job.controls.ignore, poll.weakest
    unread = [vote for vote in votes if vote.vote is None]
    unreadable = 2 * len(unread) > len(votes)
    scattered = not unreadable and tally.n >= 3 and (tally.top == 1 or tally.ratio <= 0.1)
    # What an interruption leaves unfinished is the hard questions, which say nothing of the job.
    if walk.resumed and (unreadable or scattered):
        return
    watch.questions += 1
    watch.scattered += scattered and "disagreement" not in ignore
    if unreadable and "unreadable" not in ignore:
        watch.unreadable += 1
        watch.cut_off += 2 * sum(vote.finish == "length" for vote in unread) > len(unread)


def observe_failure(active: Active, error: str) -> None:
    watch = active.progress.watch
    watch.questions += 1
    if "failures" not in active.job.controls.ignore:
        watch.failed, watch.error = watch.failed + 1, error


def false_confidence(active: Active) -> Pause | None:
    job, progress, watch = active.job, active.progress, active.progress.watch
    enough = watch.questions >= (_LATER_LOOKS if watch.trusted else _FIRST_LOOK)
    trouble = _trouble(watch) if enough else None
    if watch.trusted:
        if enough:
            progress.watch = Watch(trusted=True)
        # The end of a sound job is all hard questions.
        return trouble if progress.cursor < job.total else None
    if trouble and job.finished + len(active.finished) < job.total:
        progress.watch = Watch()
        return trouble
    if 2 * (watch.questions - watch.unreadable - watch.scattered - watch.failed) >= PROBATION:
        progress.watch = Watch(trusted=True)
    elif watch.admitted >= PROBATION and not progress.live:
        progress.watch = Watch(trusted=enough and not trouble)
    return None


def _trouble(watch: Watch) -> Pause | None:
    latest = f"of the latest {watch.questions} questions"
    # Refusals come back first, so a share of the few questions finished so far would mislead.
    if watch.failed >= 0.9 * max(watch.questions, PROBATION):
        return "failures", f"{watch.failed} {latest} failed, the last with: {watch.error}"
    if 2 * watch.unreadable > watch.questions:
        if 2 * watch.cut_off > watch.unreadable:
            cure = "Raise --max-tokens, or ask for less with --no-reasoning."
            return (
                "unreadable",
                f"In {watch.unreadable} {latest}, most samples were cut off by the token limit. {cure}",
            )
        cure = "Check that --kind, --choices or --schema fits what the model writes."
        return (
            "unreadable",
            f"In {watch.unreadable} {latest}, most samples were unreadable: they gave no answer. {cure}",
        )
    hopeless = watch.scattered + watch.unreadable
    if 2 * watch.scattered > watch.questions and hopeless >= 0.8 * watch.questions:
        cure = "Essays cannot be voted on: ask for a short answer, or leave free text out with --vote-fields."
        return "disagreement", f"In {watch.scattered} {latest}, the samples never agree. {cure}"
    return None


def cascade_harm(connection: Connection, active: Active) -> Pause | None:
    settings = active.plan.settings
    if not settings.first or "cascade" in active.job.controls.ignore:
        return None
    changed, trials = audits.cheap_changes(connection, active.job.number, settings.first)
    if not changed or (least := anytime_bounds(changed, trials)[0]) <= settings.max_changed:
        return None
    return "cascade", (
        f"The cheap model {settings.first} changed {changed} of {trials} audited answers "
        f"({changed / trials:.1%}; at least {least:.1%} with 95% confidence), "
        f"above --max-changed {settings.max_changed:g}. "
        f"Run without --first: the samples of {settings.model} are reused."
    )
