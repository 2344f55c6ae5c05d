"""Giving up depth before coverage: a job that covers all goes over its rows in passes."""

import time

from earlyvote.coordinator.active import Active
from earlyvote.voting.tally import Poll

_LEADS = (0, 1, 2)
"""The lead that each pass brings every row to, after at least one sample.

The last pass is the rule itself.
"""
_SECONDS_TO_RECORD_A_ROW = 0.0003


def is_shallow(active: Active) -> bool:
    return active.job.controls.covers_all and active.progress.depth < len(_LEADS)


def next_depth(active: Active) -> int:
    """Each pass bills the prompt again, so passes end once even `n_max` samples a row would be in time."""
    job, now = active.job, time.time()
    at_most = (now - (job.started_at or now)) * active.plan.settings.n_max
    if not active.progress.depth and not job.controls.budget and now + at_most < (job.controls.deadline or 0):
        return len(_LEADS)
    return active.progress.depth + 1


def allowance(active: Active, keys: list[str | None], passed_on: bool) -> int:
    """How many more samples a row with these votes gets in a shallow pass."""
    lead = _LEADS[active.progress.depth]
    if not keys:
        return 0 if passed_on and not lead else 1
    tally = Poll(active.plan.fields, keys).weakest
    return max(0, lead - (tally.top - tally.second))


def is_due(active: Active) -> bool:
    """Whether it is time to record the remaining rows with what they have."""
    job, deadline = active.job, active.job.controls.deadline
    recording = (job.total - job.finished) * _SECONDS_TO_RECORD_A_ROW
    return deadline is not None and job.status == "running" and time.time() + recording >= deadline
