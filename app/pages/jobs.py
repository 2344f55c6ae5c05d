"""The list of jobs, a job, and its controls."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from fastapi import Form, Query, Request, Response
from sqlalchemy import ColumnElement

from earlyvote import actions
from earlyvote.models import jobs
from earlyvote.models import tables as t
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job, Status
from earlyvote.models.settings import Check
from earlyvote.pages import listing
from earlyvote.pages.responses import Format, download, redirect, render, url
from earlyvote.pages.routing import TheBackend, TheJob, router
from earlyvote.result_rows import ResultRows
from earlyvote.review import queue
from earlyvote.summary import summarise
from earlyvote.voting.text import clean

routes = router()
_PAGE, _EXPORT_PAGE = 50, 1_000
_MOST_READ_FOR_LABELS = 20_000
_COLUMNS = ("id", "name", "owner", "status", "model", "profile", "total", "finished", "mean_samples", "cost")


@routes.get("/jobs")
def list_jobs(
    request: Request,
    backend: TheBackend,
    status: Status | Literal[""] = "",
    owner: str = "",
    profile: str = "",
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    format: Format | None = None,
) -> Response:
    filters = {"status": status, "owner": clean(owner), "profile": clean(profile)}
    conditions = [t.jobs.c[name] == value for name, value in filters.items() if value]
    if format:
        return download("jobs", _COLUMNS, map(_record, _every(backend.database, conditions)), format)
    found = _older(backend.database, conditions, before, _PAGE + 1)
    older = found[_PAGE - 1].number if len(found) > _PAGE else None
    return render(request, "jobs", jobs=found[:_PAGE], filters=filters, before=before, older=older)


@routes.get("/jobs/{job_id}")
def show_job(
    request: Request, backend: TheBackend, job: TheJob, wanted: Annotated[listing.Wanted, Query()]
) -> Response:
    with backend.database.read() as connection:
        return render(
            request,
            "job",
            job=job,
            summary=summarise(connection, job, by_label=job.total <= _MOST_READ_FOR_LABELS),
            waiting=queue.count(connection, queue.Filter(job)),
            wanted=wanted,
            page=listing.page(connection, job, wanted),
            checks=get_args(Check),
        )


@routes.get("/jobs/{job_id}/results.{format}")
def export_results(
    backend: TheBackend, job: TheJob, format: Format, wanted: Annotated[listing.Wanted, Query()]
) -> Response:
    results = ResultRows(backend.database, job, flat=format == "csv")
    rows = results.in_input_order()
    if wanted.filters:
        with backend.database.read() as connection:
            chosen = set(listing.matching(connection, job, wanted, 0, job.total))
        rows = (
            row for at, row in zip(range(1, max(chosen, default=0) + 1), rows, strict=False) if at in chosen
        )
    return download(job.id, results.columns, rows, format)


@routes.post("/jobs/{job_id}/pause")
def pause(request: Request, backend: TheBackend, job: TheJob) -> Response:
    actions.pause(backend, job, f"It was paused by {request.state.token.name}.")
    return redirect(request, url("jobs", job.id), "Paused. Calls in flight are kept.")


@routes.post("/jobs/{job_id}/resume")
def resume(
    request: Request,
    backend: TheBackend,
    job: TheJob,
    budget: Annotated[float | None, Form()] = None,
    ignore: Annotated[Check | None, Form()] = None,
) -> Response:
    changes: dict[str, Any] = {"ignore": [ignore] if ignore else []}
    actions.resume(backend, job, changes if budget is None else changes | {"budget": budget})
    return redirect(request, url("jobs", job.id), "Resumed.")


@routes.post("/jobs/{job_id}/cancel")
def cancel(request: Request, backend: TheBackend, job: TheJob) -> Response:
    actions.cancel(backend, job)
    return redirect(request, url("jobs", job.id), "Cancelled. Its results and samples are kept.")


def _older(
    database: Database, conditions: list[ColumnElement[bool]], before: int | None, limit: int
) -> list[Job]:
    with database.read() as connection:
        return jobs.where(
            connection, *conditions, *([t.jobs.c.number < before] if before else []), limit=limit
        )


def _every(database: Database, conditions: list[ColumnElement[bool]]) -> Iterator[Job]:
    before = None
    while found := _older(database, conditions, before, _EXPORT_PAGE):
        yield from found
        before = found[-1].number


def _record(job: Job) -> dict[str, Any]:
    return vars(job) | {
        "model": job.plan.settings.model,
        "profile": job.profile and f"{job.profile}@{job.profile_version}",
        "mean_samples": job.totals.mean_samples,
        "cost": job.totals.cost if job.totals.priced else None,
    }
