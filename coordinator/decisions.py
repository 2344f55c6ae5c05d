"""Counting the votes that came in, and deciding for each question: stop, pass on, or buy more."""

from collections.abc import Iterable
from dataclasses import replace

import structlog
from sqlalchemy import Connection

from earlyvote.coordinator import checks, conclusions, coverage
from earlyvote.coordinator.active import Active
from earlyvote.coordinator.dispatch import Dispatch
from earlyvote.coordinator.memory import Memory
from earlyvote.coordinator.state import OpenOrder, Series, Walk
from earlyvote.models import samples
from earlyvote.models.messages import Report, Vote, series_of
from earlyvote.voting import tally
from earlyvote.voting.rules import PASSED_ON
from earlyvote.voting.tally import Poll

MOST_LOSSES = 8
_A_BATCH = 3
_KILLS_WORKERS = f"Set aside: {MOST_LOSSES} workers died while they held this question."
log = structlog.get_logger()


class Decisions:
    def __init__(self, memory: Memory, jobs: dict[int, Active], dispatch: Dispatch) -> None:
        self.series: dict[str, Series] = {}
        self.concluded: set[str] = set()
        """Series in which a walk came to its end."""
        self._memory, self._jobs, self._dispatch = memory, jobs, dispatch
        self._failures: dict[str, dict[int, str]] = {}
        self._passing_on: list[Walk] = []

    def count(self, connection: Connection, reports: list[Report]) -> None:
        reported = {series_of(report.order): None for report in reports}
        self._load(reported)
        for report in reports:
            self._apply(report)
        self._decide_all(reported)
        self.enter(connection, [])

    def enter(self, connection: Connection, walks: list[Walk]) -> None:
        """Start these walks from their stored samples. One that is already under way is not doubled."""
        while walks := walks + self._passing_on:
            self._passing_on = []
            keys = {walk.path[walk.stage]: None for walk in walks}
            self._load(keys)
            for key, stored in samples.votes(connection, keys).items():
                self.series[key].votes.update(stored)
            for walk in walks:
                series = self.series[walk.path[walk.stage]]
                if walk.key not in series.walks:
                    series.walks[walk.key] = walk
                    walk.resumed = len(series.votes) >= _A_BATCH
                    self._jobs[walk.job].enter(walk)
            self._decide_all(keys)
            walks = []

    def _load(self, keys: Iterable[str]) -> None:
        self.series |= self._memory.load([key for key in keys if key not in self.series])

    def _apply(self, report: Report) -> None:
        key = series_of(report.order)
        series = self.series[key]
        if report.running:
            if report.order not in series.orders:
                series.orders[report.order] = order = OpenOrder(*report.running)
                self._count_order(order, +1)
            return
        if report.order not in series.orders:
            return
        order = series.orders.pop(report.order)
        self._count_order(order, -1)
        series.votes.update(report.votes)
        if report.end == "failed":
            self._failures.setdefault(key, {}).update(dict.fromkeys(order.slots, report.error or "failed"))
        elif report.end != "filled":
            # Only Postgres knows how much of the order was bought.
            for walk in list(series.walks.values()):
                self._give_back(series, walk, lost=report.end == "lost")

    def _count_order(self, order: OpenOrder, change: int) -> None:
        if active := self._jobs.get(order.job):
            active.progress.orders = max(0, active.progress.orders + change)

    def _give_back(self, series: Series, walk: Walk, lost: bool = False) -> None:
        del series.walks[walk.key]
        if active := self._jobs.get(walk.job):
            active.leave(walk)
            active.readmit(walk)
            if lost:
                key, losses = walk.path[walk.stage], active.progress.losses
                losses[key] = losses.get(key, 0) + 1

    def _decide_all(self, keys: Iterable[str]) -> None:
        for key in keys:
            series = self.series[key]
            known = series.prefix()
            for walk in list(series.walks.values()):
                active = self._jobs.get(walk.job)
                if active is None or active.job.status == "cancelled":
                    self._give_back(series, walk)
                    continue
                try:
                    self._decide(active, series, walk, known)
                except Exception as error:
                    log.exception("question_set_aside", job=active.job.id, position=walk.position)
                    self._fail(
                        active, series, walk, known, f"Set aside after {type(error).__name__}: {error}"
                    )

    def _decide(self, active: Active, series: Series, walk: Walk, known: list[Vote]) -> None:
        answering, key = walk.purpose == "answer", walk.path[walk.stage]
        rule = active.plan.stages[walk.stage].rule if answering else active.plan.audit_rule
        keys = [vote.vote for vote in known]
        poll, step, _ = tally.walk(rule, keys, active.plan.fields)
        if step.reason == PASSED_ON:
            return self._pass_on(active, series, walk, known[: poll.n])
        if step.reason:
            return self._conclude(active, series, walk, poll, known[: poll.n], step.reason)
        if answering and active.job.cut_short:
            return self._cut_short(active, series, walk, known)
        needed = poll.n + step.more
        errors = [error for slot, error in self._failures.get(key, {}).items() if len(known) <= slot < needed]
        if errors or active.progress.losses.get(key, 0) >= MOST_LOSSES:
            return self._fail(active, series, walk, known, errors[0] if errors else _KILLS_WORKERS)
        ahead = active.job.controls.ahead if answering else 0
        if answering and coverage.is_shallow(active):
            needed, ahead = min(needed, len(known) + coverage.allowance(active, keys, walk.stage > 0)), 0
            if needed == len(known):
                checks.observe(active, walk, Poll(active.plan.fields, keys), known)
                return self._leave(active, series, walk)
        return self._buy(active, series, walk, needed, min(needed + ahead, rule.n_max))

    def _buy(self, active: Active, series: Series, walk: Walk, needed: int, upto: int) -> None:
        missing = series.missing(upto)
        batch = [slot for slot in missing if slot < needed]
        if not active.may_buy:
            if batch:
                self._give_back(series, walk)
            return
        if batch:
            begun = (
                walk.purpose == "answer"
                and (batch[0] > 0 or walk.stage > 0)
                and not coverage.is_shallow(active)
            )
            self._dispatch.order(active, walk, series, batch, begun)
        # One order a slot, so that none waits for a sample that it may not need.
        for slot in missing[len(batch) :]:
            self._dispatch.order(active, walk, series, [slot], begun=False)

    def _pass_on(self, active: Active, series: Series, walk: Walk, votes: list[Vote]) -> None:
        self._leave(active, series, walk)
        walk.stage, walk.passed = walk.stage + 1, votes
        self._passing_on.append(walk)

    def _cut_short(self, active: Active, series: Series, walk: Walk, known: list[Vote]) -> None:
        self._leave(active, series, walk)
        if not known and walk.passed:
            known, walk = walk.passed, replace(walk, stage=0, passed=[])
        poll = Poll(active.plan.fields, [vote.vote for vote in known])
        active.finished.append(conclusions.answered(active, walk, poll, known, active.job.cut_short or ""))

    def _conclude(
        self, active: Active, series: Series, walk: Walk, poll: Poll, votes: list[Vote], reason: str
    ) -> None:
        if walk.purpose == "answer":
            active.finished.append(conclusions.answered(active, walk, poll, votes, reason))
            checks.observe(active, walk, poll, votes)
        else:
            active.audit_ends[walk.position] = conclusions.audit_end(active, walk, poll, votes, None)
        self._leave(active, series, walk)

    def _fail(self, active: Active, series: Series, walk: Walk, known: list[Vote], error: str) -> None:
        if walk.stage + 1 < len(walk.path):
            return self._pass_on(active, series, walk, known)
        if walk.purpose == "answer":
            active.finished.append(conclusions.failed(active, walk, known, error))
            checks.observe_failure(active, error)
        else:
            active.audit_ends[walk.position] = conclusions.audit_end(active, walk, Poll(), known, error)
        return self._leave(active, series, walk)

    def _leave(self, active: Active, series: Series, walk: Walk) -> None:
        if series.walks.pop(walk.key, None):
            active.leave(walk)
        active.progress.losses.pop(walk.path[walk.stage], None)
        self.concluded.add(walk.path[walk.stage])
