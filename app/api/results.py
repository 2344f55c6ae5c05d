"""A job's results, by cursor or as a file, and one question with its result."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from earlyvote.api import intake
from earlyvote.api.bodies import MAX_WAIT_SECONDS, LoneQuestion
from earlyvote.api.errors import AsciiJson
from earlyvote.api.routing import Caller, IdempotencyKey, TheJob, TheService, router
from earlyvote.backend import Backend
from earlyvote.files import MEDIA_TYPES, is_flat, write_table
from earlyvote.models.jobs import Job, Status
from earlyvote.result_rows import ResultRows

routes = router("Results")
Explain = Annotated[bool, Query(description="Add a winning sample's text.")]


class ResultRow(BaseModel):
    """The row's own columns stand beside these."""

    model_config = ConfigDict(extra="allow")

    id: str | int | float
    status: Literal["answered", "unsettled", "no_answer", "failed"]
    answer: str | dict[str, Any] | None
    samples: int
    vote_ratio: float | None
    votes: dict[str, Any]
    stop_reason: str | None
    tokens: int
    cost: float | None
    error: str | None
    answered_by: str | None


class Page(BaseModel):
    results: list[ResultRow]
    cursor: int = Field(description="Give this to get the results that finish next.")
    done: bool = Field(description="The job has ended, and no result comes after these.")
    status: Status
    pause_cause: str | None


class Asked(BaseModel):
    id: str = Field(description="The job's id.")
    status: Status
    pause_cause: str | None
    result: ResultRow | None


def read_page(backend: Backend, job: Job, cursor: int, limit: int, explain: bool) -> dict[str, Any]:
    # The job first: if it had ended by then, the rows read afterwards are all there will be.
    job = intake.reread(backend, job)
    records, cursor = ResultRows(backend.database, job, explain=explain).since(cursor, limit)
    done = job.status in ("done", "cancelled") and (len(records) < limit or cursor >= job.last_sequence)
    state = {"status": job.status, "pause_cause": job.pause_cause}
    return {"results": records, "cursor": cursor, "done": done, **state}


@routes.get("/v1/jobs/{job_id}/results", response_model=Page)
async def get_results(
    job: TheJob,
    service: TheService,
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1_000,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a result.")] = 0,
    explain: Explain = False,
) -> Response:
    """Finished rows in the order that they finished, also while the job runs."""
    await service.watch.wait(job, cursor, wait)
    return await run_in_threadpool(lambda: AsciiJson(read_page(service.backend, job, cursor, limit, explain)))


@routes.get(
    "/v1/jobs/{job_id}/download",
    response_class=FileResponse,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def download_results(
    job: TheJob,
    service: TheService,
    format: Literal["jsonl", "json", "csv", "tsv", "xlsx", "parquet"] = "jsonl",
    explain: Explain = False,
) -> Response:
    """Every row in input order, as a file. Unfinished rows are `pending`."""
    # Written whole before it is sent, so that a fault is an error and never a file cut short.
    folder = TemporaryDirectory(prefix="earlyvote-")
    path = Path(folder.name, f"{job.id}.{format}")
    rows = ResultRows(service.backend.database, job, explain=explain, flat=is_flat(path))
    write_table(path, rows.columns, rows.in_input_order())
    tidy_up = BackgroundTask(folder.cleanup)
    return FileResponse(path, media_type=MEDIA_TYPES[format], filename=path.name, background=tidy_up)


@routes.post(
    "/v1/ask", response_model=Asked, responses={202: {"model": Asked, "description": "No result yet."}}
)
async def ask(
    body: LoneQuestion, service: TheService, caller: Caller, idempotency_key: IdempotencyKey = None
) -> Response:
    """One question, as a job of its own. If the wait runs out, the job goes on."""

    def submit() -> Job:
        wanted = intake.prepare(service, caller, body, fresh=body.fresh)
        return intake.submit_alone(service.backend, wanted, body.question, idempotency_key)

    job = await run_in_threadpool(submit)
    await service.watch.wait(job, 0, body.wait)
    page = await run_in_threadpool(read_page, service.backend, job, 0, 1, body.explain)
    result = next(iter(page["results"]), None)
    asked = {"id": job.id, "status": page["status"], "pause_cause": page["pause_cause"], "result": result}
    return AsciiJson(asked, 200 if result else 202)
