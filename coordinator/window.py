"""How many of a job's questions may be under way at once."""

from collections.abc import Collection

from sqlalchemy import Connection

from earlyvote.coordinator import checks, coverage
from earlyvote.coordinator.active import Active
from earlyvote.coordinator.dispatch import Dispatch
from earlyvote.models import ledger

_BACKLOG = 400
"""Orders that wait in the workers beyond their calls in flight.

They cost nothing, and let turns be few and large.
"""
_LEAST_SHARE = 16
_CUT_SHORT_WINDOW = 2_000


def size(connection: Connection, active: Active, dispatch: Dispatch, rivals: Collection[int]) -> int:
    """`rivals` are the priorities of all jobs that want the same model, this one included."""
    controls = active.job.controls
    if active.job.cut_short:
        return active.progress.live + _CUT_SHORT_WINDOW
    capacity = sum(dispatch.capacity(stage.model) for stage in active.plan.stages)
    shared_by = sum(priority >= controls.priority for priority in rivals) or 1
    window = max(
        _LEAST_SHARE, (min(capacity, controls.concurrency or capacity) * 3 // 2 + _BACKLOG) // shared_by
    )
    if not active.progress.watch.trusted:
        window = min(window, active.progress.live + checks.PROBATION - active.progress.watch.admitted)
    if controls.budget is not None:
        window = min(window, _affordable(connection, active, controls.budget))
    return window


def _affordable(connection: Connection, active: Active, budget: float) -> int:
    """So few that those begun can be finished.

    This only steers: the workers' reservations keep the budget.
    """
    settings, model = active.plan.settings, active.models[-1]
    price, limit = model.price(settings.service_tier), settings.max_tokens or model.token_limit
    if not price or not limit or not active.progress.prompt_size:
        return 1
    lines = ledger.spent(connection, active.job.number)
    spent, bought = sum(line.cost or 0 for line in lines), sum(line.samples for line in lines)
    left = budget - spent - ledger.held(connection, active.job.number)[1]
    dearest = price.cost(active.progress.prompt_size, 0, limit)
    if coverage.is_shallow(active):
        allowance = dearest
    else:
        first_batch = active.plan.stages[-1].rule.step(0, 0, 0).more
        allowance = first_batch * dearest + (settings.n_max - first_batch) / 2 * (
            spent / bought if bought else dearest
        )
    return max(1, int(left / allowance)) if allowance else active.job.total
