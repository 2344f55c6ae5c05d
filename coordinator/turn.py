"""One turn of the coordinator: count, decide, admit, record, and fan out. It never waits on a subtask."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from earlyvote.coordinator import admission, checks, coverage, recording, window
from earlyvote.coordinator.active import Active
from earlyvote.coordinator.decisions import Decisions
from earlyvote.coordinator.dispatch import Dispatch
from earlyvote.coordinator.memory import Memory, Snapshot, Writes
from earlyvote.coordinator.state import PROGRESS, SERIES, Progress
from earlyvote.models import jobs, ledger
from earlyvote.models.catalog import Catalog
from earlyvote.models.database import Database, is_away
from earlyvote.models.jobs import Job


@dataclass(frozen=True)
class Site:
    """What a coordinator works with."""

    database: Database
    memory: Memory
    catalog: Catalog
    grace: float
    """How long after Redis is emptied the workers have to register their orders again."""
    serves: Callable[[Job], bool] = lambda job: True


class Turn:
    def __init__(self, site: Site, snapshot: Snapshot, sweep: bool) -> None:
        self._site, self._snapshot, self._sweep = site, snapshot, sweep
        self._jobs: dict[int, Active] = {}
        self.dispatch = Dispatch(snapshot.workers)
        self._decisions = Decisions(site.memory, self._jobs, self.dispatch)
        self.left_work = False
        """Whether another turn at once would get further."""

    def take(self) -> Writes:
        with self._site.database.read() as connection:
            for job in jobs.awake(connection, self._snapshot.progress):
                self._activate(job)
            self._stop_what_must_stop(connection)
            self._decisions.count(connection, self._snapshot.reports)
            self._check()
            moved = self._admit(connection)
            self._check()
        asleep = recording.record(self._site.database, list(self._jobs.values()))
        self.left_work = any(
            _can_go_on(active, moved.get(n)) for n, active in self._jobs.items() if n not in asleep
        )
        return self._writes(asleep)

    def _activate(self, job: Job) -> None:
        site, age = self._site, self._snapshot.epoch_age
        progress = self._snapshot.progress.get(job.number) or Progress(cursor=job.finished_upto)
        recovering = age < site.grace and job.started_at is not None and job.started_at < time.time() - age
        attended = bool(self.dispatch.workers) and not recovering and site.serves(job)
        if job.may_buy and not attended and not recovering and job.number not in self._snapshot.progress:
            return
        try:
            models = [site.catalog.resolve(stage.model) for stage in job.plan.stages]
        except ValueError as error:
            with site.database.write() as connection:
                jobs.pause(connection, job.number, "settings", str(error))
                jobs.change(connection, job.number, awake=False)
            return
        self._jobs[job.number] = Active(job, job.plan, progress, models, attended, recovering)

    def _stop_what_must_stop(self, connection: Connection) -> None:
        database = self._site.database
        for halt in {report.halt for report in self._snapshot.reports if report.halt}:
            if active := self._jobs.get(halt.job):
                recording.halt(database, active, halt)
        for active in self._jobs.values():
            if active.may_buy and active.job.identities not in (None, active.identities):
                recording.follow_or_refuse_other_models(database, active)
            if coverage.is_due(active):
                recording.cut_short(database, active, "deadline")
            if self._sweep and active.job.controls.budget and not active.recovering:
                ledger.write_off(
                    connection, active.job.number, [worker.id for worker in self._snapshot.workers]
                )

    def _check(self) -> None:
        for active in self._jobs.values():
            if pause := checks.false_confidence(active):
                recording.pause(self._site.database, active, *pause)

    def _admit(self, connection: Connection) -> dict[int, int]:
        """Returns the window of each job whose cursor moved."""
        buying = [active for active in self._jobs.values() if active.may_buy]
        rivals = defaultdict(list)
        for active in buying:
            if active.progress.cursor < active.job.total:
                rivals[active.plan.settings.model].append(active.job.controls.priority)
        walks, moved = [], {}
        for active in buying:
            if active.progress.orders and active.progress.briefed != active.job.revision:
                self.dispatch.brief_all(active)
            active.progress.briefed = active.job.revision
            before = active.progress.cursor, active.progress.depth
            try:
                size = window.size(connection, active, self.dispatch, rivals[active.plan.settings.model])
                walks += admission.next_questions(connection, active, size)
                walks += admission.next_audits(connection, active, size)
            except Exception as error:
                if is_away(error):
                    raise
                recording.set_aside(self._site.database, active, error)
                continue
            if before != (active.progress.cursor, active.progress.depth):
                moved[active.job.number] = size
        self._decisions.enter(connection, walks)
        return moved

    def _writes(self, asleep: set[int]) -> Writes:
        snapshot, decisions, writes = self._snapshot, self._decisions, Writes(self._site.memory.prefix)
        writes.add("LTRIM", "inbox", [snapshot.inbox_items, -1])
        kept = {key: series for key, series in decisions.series.items() if series.orders}
        writes.add(
            "HSET", "series", [word for key, each in kept.items() for word in (key, SERIES.dump_json(each))]
        )
        writes.add("HDEL", "series", [key for key in decisions.series if key not in kept])
        writes.add("SREM", "surplus", [report.order for report in snapshot.reports if not report.running])
        unwanted = [kept[key] for key in decisions.concluded if key in kept and not kept[key].walks]
        writes.add("SADD", "surplus", [order for series in unwanted for order in series.orders])
        for worker, pack in self.dispatch.packs.items():
            writes.add("SADD", f"held:{worker}", [order.id for order in pack.orders])

        if asleep or any(active.finished for active in self._jobs.values()):
            writes.add("PUBLISH", "news", [1])

        going = {
            n: active
            for n, active in self._jobs.items()
            if n not in asleep and (active.attended or not active.idle)
        }
        writes.add(
            "HSET",
            "progress",
            [word for n, each in going.items() for word in (n, PROGRESS.dump_json(each.progress))],
        )
        writes.add("HDEL", "progress", [number for number in snapshot.progress if number not in going])
        stopped = {
            n
            for n, active in going.items()
            if not active.job.may_buy or not (active.attended or active.recovering)
        }
        writes.add("SADD", "stopped", list(stopped))
        writes.add(
            "SREM", "stopped", [number for number in {*snapshot.progress, *going} if number not in stopped]
        )
        return writes


def _can_go_on(active: Active, window: int | None) -> bool:
    """`window` is given if the job's cursor moved. A turn that changed nothing never asks for another."""
    progress, job = active.progress, active.job
    if window is None and not active.finished and not active.audit_ends:
        return False
    more_rows = window is not None and progress.cursor < job.total and admission.has_room(active, window)
    return active.idle or more_rows or (progress.audits_checked != job.revision and not progress.auditing)
