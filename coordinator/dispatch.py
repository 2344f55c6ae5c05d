"""Packing a turn's orders for the workers that have most room."""

import secrets
from collections import defaultdict

from earlyvote.coordinator.active import Active
from earlyvote.coordinator.memory import LiveWorker
from earlyvote.coordinator.state import OpenOrder, Series, Walk
from earlyvote.models.messages import Brief, Order, Pack

_URGENT_ROWS = 50


class Dispatch:
    def __init__(self, workers: list[LiveWorker]) -> None:
        self.workers = sorted((worker for worker in workers if worker.info.taking_orders), key=lambda w: w.id)
        self.packs: dict[str, Pack] = defaultdict(Pack)
        self._mark = secrets.token_hex(5)
        self._count = 0

    def capacity(self, model: str) -> int:
        """How many calls to the model the workers can have in flight."""
        return sum(_room(worker, model) for worker in self.workers)

    def order(self, active: Active, walk: Walk, series: Series, slots: list[int], begun: bool) -> None:
        model, concurrency = active.plan.stages[walk.stage].model, active.job.controls.concurrency
        worker = min(self.workers[:concurrency], key=lambda each: each.held / _room(each, model))
        worker.held += 1
        self._count += 1
        order_id = f"{walk.path[walk.stage]}.{self._mark}{self._count}"
        seen = [vote.digest for vote in series.votes.values()]
        pack = self.packs[worker.id]
        pack.orders.append(
            Order(order_id, walk.job, walk.stage, slots, walk.prompt, walk.purpose, begun, seen)
        )
        if walk.job not in pack.briefs:
            pack.briefs[walk.job] = self._brief(active, self.workers.index(worker))
        series.orders[order_id] = OpenOrder(walk.job, slots)
        active.progress.orders += 1

    def brief_all(self, active: Active) -> None:
        """So that new controls, such as a budget, hold for orders that the workers already have."""
        for index, worker in enumerate(self.workers):
            self.packs[worker.id].briefs[active.job.number] = self._brief(active, index)

    def _brief(self, active: Active, worker_index: int) -> Brief:
        job, controls = active.job, active.job.controls
        share = controls.concurrency and max(
            1, len(range(worker_index, controls.concurrency, len(self.workers)))
        )
        return Brief(
            settings=job.settings_json,
            identities=[model.identity for model in active.models],
            revision=job.revision,
            priority=controls.priority,
            concurrency=share,
            budgeted=controls.budget is not None,
            keeps_copies="copies" in controls.ignore,
            urgent=job.total <= _URGENT_ROWS or controls.ahead > 0,
        )


def _room(worker: LiveWorker, model: str) -> int:
    return worker.info.rooms.get(model, worker.info.default_room)
