"""The sample subtask: a pack's orders run on the worker's one event loop."""

import asyncio
from collections import Counter
from collections.abc import Callable

from earlyvote.models.messages import Halt, Order, Pack, Report, WorkerInfo
from earlyvote.models.plan import plan_for
from earlyvote.voting.errors import InputError
from earlyvote.workers.caller import Caller
from earlyvote.workers.capacity import Capacity
from earlyvote.workers.copies import CopyCheck
from earlyvote.workers.desk import Desk
from earlyvote.workers.lane import Lane
from earlyvote.workers.purchase import Purchase

Ceiling = Callable[[str | None], int | None]
"""The most calls in flight to a model, or to any model, if the user has said."""
_OTHER_SETTINGS = (
    "The workers disagree on the address, name or params of {model}. "
    "Give them all the same earlyvote.toml and OPENAI_BASE_URL."
)


class Sampler:
    def __init__(self, desk: Desk, ceiling: Ceiling) -> None:
        self._desk, self._ceiling = desk, ceiling
        self._lanes: dict[str, Lane] = {}
        self._copy_check = CopyCheck()
        self._tasks: set[asyncio.Task[None]] = set()

    def accept(self, pack: Pack) -> None:
        desk = self._desk
        for job, brief in pack.briefs.items():
            if job not in desk.briefs or brief.revision >= desk.briefs[job].revision:
                desk.briefs[job] = brief
                desk.stopped.discard(job)
        for order in pack.orders:
            if order.id not in desk.held:
                desk.held[order.id] = order
                task = asyncio.create_task(self._fill(order))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def _fill(self, order: Order) -> None:
        brief = self._desk.briefs[order.job]
        alias = plan_for(brief.settings).stages[order.stage].model
        try:
            lane = self._lane(alias)
            if lane.model.identity != brief.identities[order.stage]:
                raise InputError(_OTHER_SETTINGS.format(model=alias))
            purchase = Purchase(Caller(self._desk, lane, order), self._copy_check)
        except Exception as error:
            report = Report(
                order.id, "returned", halt=Halt(order.job, brief.revision, "settings", str(error))
            )
        else:
            report = await purchase.fill()
        self._desk.reports.add(report, brief.urgent or report.halt is not None)

    def _lane(self, alias: str) -> Lane:
        if alias not in self._lanes:
            self._lanes[alias] = Lane(
                self._desk.site.catalog.resolve(alias), self._desk, self._ceiling(alias)
            )
        return self._lanes[alias]

    def tidy(self, stopped: set[int]) -> None:
        """Give back what waits in vain, and forget jobs of which nothing is held."""
        desk = self._desk
        desk.stopped = stopped
        held_jobs = {order.job for order in desk.held.values()}
        for lane in self._lanes.values():
            for job in held_jobs if desk.draining or desk.cannot_store else stopped:
                lane.evict(job)
            lane.stir()
        for job in desk.briefs.keys() - held_jobs:
            del desk.briefs[job]
            desk.halts.pop(job, None)

    def info(self) -> WorkerInfo:
        lanes = self._lanes.items()
        return WorkerInfo(
            taking_orders=not (self._desk.draining or self._desk.cannot_store),
            offered=self._desk.site.catalog.offered,
            default_room=Capacity(self._ceiling(None)).limit,
            rooms={alias: lane.capacity.limit for alias, lane in lanes},
            in_flight={alias: lane.in_flight for alias, lane in lanes},
            notices={alias: lane.health.notice for alias, lane in lanes if lane.health.notice},
            errors=dict(sum((lane.errors for _, lane in lanes), Counter[str]())),
        )

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for lane in self._lanes.values():
            await lane.close()
