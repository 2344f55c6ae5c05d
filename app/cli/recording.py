"""What `record` does: one ordinary job a model, with rule fixed."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from earlyvote import actions
from earlyvote.backend import Backend, open_backend
from earlyvote.cli.follow import Follower
from earlyvote.cli.intake import take_in
from earlyvote.cli.running import DONE, PAUSED, SOME_FAILED, exit_status
from earlyvote.cli.values import input_files
from earlyvote.files import check_output
from earlyvote.models import ledger
from earlyvote.models.jobs import Job
from earlyvote.models.rows import Row
from earlyvote.models.submission import Submission
from earlyvote.review import profiles, stored_votes
from earlyvote.review.recordings import Recording, write_recordings
from earlyvote.voting.errors import InputError
from earlyvote.words import counted, money, printable

_OUT = re.compile(r"(.+)(\.jsonl(?:\.gz)?)", re.DOTALL)
_USUAL_N_MAX = 20


def record_file(file: str, flags: Mapping[str, Any]) -> int:
    backend, models = open_backend(), list(dict.fromkeys(flags["models"]))
    paths = _paths(flags["out"], models)
    for path in paths:
        check_output(path, input_files(file, flags), format="jsonl")
    submissions, rows = _submissions(backend, file, models, flags)
    status, left = DONE, flags["budget"]
    for wanted, path in zip(submissions, paths, strict=True):
        if left is not None and left <= 0:
            click.echo(printable(f"\nPaused. No budget is left for {wanted.settings.model}."), err=True)
            return PAUSED
        wanted = replace(wanted, controls=wanted.controls.model_copy(update={"budget": left}))
        job = Follower(backend, actions.submit(backend, wanted, rows)[0]).follow()
        if job.status != "done":
            return exit_status(backend, job, 0)
        spent = _write(backend, job, path)
        if job.totals.statuses.get("failed"):
            status = max(status, exit_status(backend, job, 0))
        if not job.totals.questions:
            return SOME_FAILED
        if left is not None:
            # What an earlier run paid counts too, or each resume would have the whole budget again.
            left -= max(spent or 0, job.totals.cost if job.totals.priced else 0)
    click.echo(printable(f"\nNext: {_tune_command(backend, submissions, paths)}"))
    return status


def _paths(out: str, models: Sequence[str]) -> list[str]:
    if not (parts := _OUT.fullmatch(out)):
        raise InputError(f"Recordings are written to a .jsonl or .jsonl.gz file, not {out}.")
    if len(models) < 2:
        return [out]
    names = [re.sub(r"[^\w.-]+", "-", model) for model in models]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return [f"{parts[1]}.{name}{parts[2]}" for name in names]


def _submissions(
    backend: Backend, file: str, models: Sequence[str], flags: Mapping[str, Any]
) -> tuple[list[Submission], Iterable[Row]]:
    """Every model is checked before the first one is asked."""
    # The last model, since the first may be the one that a profile names as its cheap one.
    asking = {**flags, "model": models[-1] if models else None, "n_max": None, "budget": None}
    base, rows = take_in(backend, file, asking)
    values = profiles.untuned(base.settings.model_dump()) | base.controls.model_dump()
    n_max = flags["n_max"] or base.settings.audit_samples or base.settings.n_max
    values |= {"rule": "fixed", "n_max": n_max, "audit": 0, "budget": flags["budget"]}
    submissions = [
        actions.prepare(backend, values | {"model": model}, name=base.name, fresh=base.fresh, resumable=True)
        for model in models or [base.settings.model]
    ]
    return submissions, list(rows) if len(submissions) > 1 else rows


def _write(backend: Backend, job: Job, path: str) -> float | None:
    """Returns what the job spent."""
    written = 0

    def counting(recordings: Iterable[Recording]) -> Iterator[Recording]:
        nonlocal written
        for recording in recordings:
            written += 1
            yield recording

    with backend.database.read() as connection:
        if job.totals.questions:
            write_recordings(path, counting(stored_votes.of_whole_job(connection, job)))
        spent = ledger.total([line.cost for line in ledger.spent(connection, job.number)])
    settings = job.plan.settings
    line = f"{settings.model}: {counted(written, 'question')} of {settings.n_max} samples in {path}"
    cost = "" if spent is None else f", for {money(spent)}"
    left_out = f" Left out as repeated or incomplete: {job.total - written:,}." if written < job.total else ""
    click.echo(printable(f"{line}{cost} (job {job.id}).{left_out}"))
    return spent


def _tune_command(backend: Backend, submissions: list[Submission], paths: list[str]) -> str:
    words = ["earlyvote", "tune", *paths]
    if (n_max := submissions[0].settings.n_max) > _USUAL_N_MAX:
        words += ["--n-max", str(n_max)]
    for wanted in submissions if len(submissions) > 1 else ():
        if backend.catalog.resolve(wanted.settings.model).price() is None:
            words += ["--price", f"{wanted.settings.model}=USD_IN,USD_OUT"]
    return shlex.join(words)
