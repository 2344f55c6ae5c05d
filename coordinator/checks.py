"""Checks that pause a job whose votes cannot be trusted."""

from collections.abc import Collection

from sqlalchemy import Connection

from earlyvote.coordinator.active import Active
from earlyvote.coordinator.state import Watch
from earlyvote.models import audits
from earlyvote.models.messages import Vote
from earlyvote.voting.statistics import anytime_bounds
from earlyvote.voting.tally import Poll

PROBATION_WINDOW = 100
"""The most questions under way before the first ones have passed the checks."""
_FIRST_LOOK, _LATER_LOOKS = 20, 200
Pause = tuple[str, str]


def observe(watch: Watch, poll: Poll, votes: list[Vote]) -> None:
    """Count by question, not by sample: a hopeless question takes many more samples than a good one."""
    watch.questions += 1
    unread = [vote for vote in votes if vote.vote is None]
    tally = poll.weakest
    if 2 * len(unread) > len(votes):
        watch.unreadable += 1
        watch.cut_off += 2 * sum(vote.finish == "length" for vote in unread) > len(unread)
    elif tally.n >= 3 and (tally.top == 1 or tally.ratio <= 0.1):
        watch.scattered += 1


def false_confidence(active: Active) -> Pause | None:
    progress, watch = active.progress, active.progress.watch
    if watch.questions < (_LATER_LOOKS if watch.trusted else _FIRST_LOOK):
        return None
    # Hard questions finish last, so the end of a sound job looks bad.
    at_the_end = watch.trusted and progress.cursor >= active.job.total
    pause = None if at_the_end else _trouble(watch, active.job.controls.ignore)
    progress.watch = Watch(trusted=watch.trusted or not pause)
    return pause if progress.orders or progress.live else None


def _trouble(watch: Watch, ignore: Collection[str]) -> Pause | None:
    latest = f"of the latest {watch.questions} questions"
    if 2 * watch.unreadable > watch.questions and "unreadable" not in ignore:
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
    if (
        2 * watch.scattered > watch.questions
        and hopeless >= 0.8 * watch.questions
        and "disagreement" not in ignore
    ):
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
