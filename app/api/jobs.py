"""Making, following and controlling jobs."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from earlyvote import actions
from earlyvote.api import intake
from earlyvote.api.bodies import MoreQuestions, NewControls, NewJob
from earlyvote.api.routing import Caller, IdempotencyKey, Service, TheJob, TheService, router
from earlyvote.models import jobs, tables
from earlyvote.models.jobs import Job, Status
from earlyvote.summary import Summary, summarise

routes = router("Jobs")


class JobList(BaseModel):
    jobs: list[Summary]
    next: str | None = Field(description="Give this as `before` for the next page.")


def summary_of(service: Service, job: Job, by_label: bool = False) -> Summary:
    with service.backend.database.read() as connection:
        return summarise(connection, job, by_label)


@routes.post("/v1/jobs")
def create_job(
    body: NewJob, service: TheService, caller: Caller, idempotency_key: IdempotencyKey = None
) -> Summary:
    """Queue questions under one set of settings. A job is made whole, or not at all."""
    wanted = intake.prepare(service, caller, body, open=body.open, fresh=body.fresh)
    rows = intake.rows_of(body.questions, wanted.settings)
    return summary_of(service, intake.submit(service.backend, wanted, rows, idempotency_key))


@routes.get("/v1/jobs")
def list_jobs(
    service: TheService,
    caller: Caller,
    status: Status | None = None,
    before: Annotated[str | None, Query(description="List the jobs older than this one.")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> JobList:
    """Your jobs, newest first. An ops token lists everyone's."""
    column = tables.jobs.c
    conditions = [column.owner == caller.only_owner] if caller.only_owner else []
    if status:
        conditions.append(column.status == status)
    with service.backend.database.read() as connection:
        if before:
            conditions.append(column.number < jobs.find(connection, before, caller.only_owner).number)
        found = jobs.where(connection, *conditions, limit=limit + 1)
        page = [summarise(connection, job) for job in found[:limit]]
    return JobList(jobs=page, next=page[-1].id if found[limit:] else None)


@routes.get("/v1/jobs/{job_id}")
def get_job(
    job: TheJob,
    service: TheService,
    by_label: Annotated[bool, Query(description="Add accuracy by label, which reads every result.")] = False,
) -> Summary:
    """A job's status, progress and cost. `status` is `done` at the end."""
    return summary_of(service, job, by_label)


@routes.post("/v1/jobs/{job_id}/questions")
def append_questions(job: TheJob, body: MoreQuestions, service: TheService) -> Summary:
    """Add to an open job: all of these questions, or none."""
    if body.offset is None:
        return summary_of(service, intake.append(service.backend, job, body.questions))
    return summary_of(service, intake.append_once(service.backend, job, body.questions, body.offset))


@routes.post("/v1/jobs/{job_id}/close")
def close_job(job: TheJob, service: TheService) -> Summary:
    """Say that no more questions will come, so that the job can end."""
    return summary_of(service, actions.close(service.backend, job))


@routes.post("/v1/jobs/{job_id}/pause")
def pause_job(job: TheJob, service: TheService) -> Summary:
    """Stop buying. Calls in flight are kept."""
    return summary_of(service, actions.pause(service.backend, job))


@routes.post("/v1/jobs/{job_id}/resume")
def resume_job(job: TheJob, service: TheService, body: NewControls | None = None) -> Summary:
    """Go on, under new controls if any are given."""
    return summary_of(service, actions.resume(service.backend, job, body.given() if body else {}))


@routes.post("/v1/jobs/{job_id}/cancel")
def cancel_job(job: TheJob, service: TheService) -> Summary:
    """End a job. Its results so far, and its samples, are kept."""
    return summary_of(service, actions.cancel(service.backend, job))
