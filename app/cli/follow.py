"""Staying with a job until it has ended or paused, through outages and Ctrl-C."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import click

from earlyvote import actions
from earlyvote.backend import Attendance, Backend
from earlyvote.cli.progress import ProgressView
from earlyvote.models import jobs, ledger
from earlyvote.models.database import describe, is_away
from earlyvote.models.jobs import Conflict, Job
from earlyvote.models.messages import DRAIN_SECONDS

T = TypeVar("T")
_LOOK_SECONDS = 0.1
_NO_WORKER = "No worker is running, so the job waits. Start one with: earlyvote worker"
_SLOW_START_SECONDS = 10
_HOME_IS_TAKEN = "Waiting for a run with other model settings to end. Another EARLYVOTE_HOME need not wait."
_NO_REDIS = "Redis cannot be reached, so the job waits. Check EARLYVOTE_REDIS_URL."


@contextmanager
def stop_requests() -> Iterator[list[float]]:
    """A list that gains the time of the first Ctrl-C or SIGTERM. The second one leaves at once."""
    asked: list[float] = []

    def note(number: int, _: object) -> None:
        if asked:
            os._exit(128 + number)
        asked.append(time.monotonic())

    before = {each: signal.signal(each, note) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def patiently(attempt: Callable[[], T], give_up: Callable[[], object] = lambda: False) -> T:
    """Waits for Postgres to come back."""
    told = False
    while True:
        try:
            return attempt()
        except Exception as error:
            if not is_away(error) or give_up():
                raise
            if not told:
                click.echo(f"Waiting for the database. {describe(error)}", err=True)
            told = True
            time.sleep(0.5)


class Follower:
    def __init__(self, backend: Backend, job: Job, quiet: bool = False) -> None:
        self._backend, self._job, self._quiet = backend, job, quiet
        self._spend: float | None = 0

    def follow(self, answered: Callable[[Job], None] = lambda job: None) -> Job:
        """`answered` is called once: when every answer is in, though audits go on, or else at the end."""
        told = False
        attending = self._backend.attending(self._job, self._job.controls.concurrency)
        with stop_requests() as stop, attending as attendance, ProgressView(self._job, self._quiet) as view:
            while not stop and not self._has_ended(view):
                if self._job.status == "done" and not told:
                    patiently(lambda: answered(self._job), lambda: stop)
                    told = True
                self._backend.wait_for_news(_LOOK_SECONDS)
                patiently(self._look, lambda: stop)
            if stop or self._is_late():
                self._wind_down(attendance, view, stop[0] + DRAIN_SECONDS if stop else 0)
            else:
                _hand_over(attendance, view, stop)
        patiently(self._look, lambda: stop)
        if not told:
            patiently(lambda: answered(self._job), lambda: stop)
        return self._job

    def _look(self) -> None:
        with self._backend.database.read() as connection:
            self._job = jobs.get(connection, self._job.number)
            self._spend = ledger.total([line.cost for line in ledger.spent(connection, self._job.number)])

    def _is_late(self) -> bool:
        deadline = self._job.controls.deadline
        return (
            self._job.status == "done"
            and deadline is not None
            and (bool(self._job.cut_short) or time.time() > deadline)
        )

    def _has_ended(self, view: ProgressView) -> bool:
        job = self._job
        if job.status != "running" and (not job.awake or self._is_late()):
            return True
        view.show(job, self._spend)
        workers = self._backend.workers()
        if not workers and not self._backend.embedded:
            view.say(_NO_REDIS if workers is None else _NO_WORKER)
            return job.status == "paused"
        if workers is None and job.started_at is None and time.time() > job.created_at + _SLOW_START_SECONDS:
            view.say(_HOME_IS_TAKEN)
        for info in (workers or {}).values():
            for model in info.notices.keys() & job.plan.settings.models:
                view.say(f"{model} is {info.notices[model]}")
        return False

    def _wind_down(self, attendance: Attendance, view: ProgressView, until: float) -> None:
        """Leave no job spending that nobody waits for, and keep what the calls in flight have paid for."""
        if until:
            view.say(
                f"Stopping: calls in flight have {DRAIN_SECONDS} s to come back. Ctrl-C again leaves at once."
            )
        if not attendance.is_shared():
            with suppress(Conflict):
                actions.pause(
                    self._backend, self._job, "It was interrupted." if until else "The deadline has passed."
                )
        attendance.hurry(max(0, until - time.monotonic()))
        while self._backend.workers() and self._job.awake and time.monotonic() < until:
            time.sleep(0.05)
            self._look()


def _hand_over(attendance: Attendance, view: ProgressView, stop: list[float]) -> None:
    """An embedded engine may hold another run's calls, which are paid for."""
    attendance.hurry(math.inf)
    began = time.monotonic()
    while attendance.is_working():
        if stop:
            attendance.hurry(0)
        elif time.monotonic() > began + 2:
            view.say("Waiting for calls that this process made for another run. Ctrl-C leaves without them.")
        time.sleep(0.005)
