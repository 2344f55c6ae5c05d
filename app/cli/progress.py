"""How far a job has come, on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from contextlib import ExitStack

import click

from earlyvote.models.jobs import Job
from earlyvote.words import duration, money, printable

_FIRST_LINE_SECONDS, _LINE_SECONDS = 1, 10


class ProgressView(ExitStack):
    def __init__(self, job: Job, quiet: bool = False) -> None:
        super().__init__()
        self._began, self._finished_before = time.monotonic(), job.finished
        self._next_line = float("inf") if quiet else self._began + _FIRST_LINE_SECONDS
        self._said: dict[str, float] = {}
        self._bar = None
        if sys.stderr.isatty() and not quiet:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = (BarColumn(16), TextColumn("{task.description}", markup=False))
            self._bar = self.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
            self._task = self._bar.add_task("", total=job.total)

    def show(self, job: Job, spend: float | None) -> None:
        now = time.monotonic()
        parts = [f"{job.finished:,}/{job.total:,} done"]
        parts.append(
            f"{job.totals.mean_samples:.1f} samples each" if job.finished else "waiting for the model"
        )
        if spend or job.finished:
            parts.append("price unknown" if spend is None else f"{money(spend)} spent")
        if job.status != "running" or job.finished == job.total:
            parts.append("finishing")
        elif done := max(0, job.finished - self._finished_before):
            parts.append(f"{duration((now - self._began) / done * (job.total - job.finished))} left")
        if self._bar:
            self._bar.update(self._task, completed=job.finished, description=", ".join(parts))
        elif now >= self._next_line:
            self._next_line = now + _LINE_SECONDS
            click.echo(", ".join(parts), err=True)

    def say(self, message: str) -> None:
        """The same news is repeated at most once a minute."""
        now, topic = time.monotonic(), message.partition(":")[0]
        if now >= self._said.get(topic, 0):
            self._said[topic] = now + 60
            if self._bar:
                self._bar.console.print(printable(message), markup=False, highlight=False)
            else:
                click.echo(printable(message), err=True)
