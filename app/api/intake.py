"""From a request to a job, or to more rows in one."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from earlyvote import actions
from earlyvote.api import safety
from earlyvote.api.bodies import Options
from earlyvote.api.routing import Service
from earlyvote.backend import Backend
from earlyvote.models import jobs
from earlyvote.models.jobs import Conflict, Job
from earlyvote.models.question_ids import with_ids
from earlyvote.models.questions import pack_row
from earlyvote.models.rows import Layout, Row, to_rows
from earlyvote.models.settings import Settings
from earlyvote.models.submission import Submission
from earlyvote.models.tokens import Token
from earlyvote.voting.prompts import template_columns

# Appends to one job take turns within this process, so that only another server's can cause a retry.
_TURNS = [threading.Lock() for _ in range(64)]
_MOST_TRIES = 50


class _Keyed(Submission):
    """An Idempotency-Key stands for the whole request, and not only for its rows and settings."""

    @property
    def identity(self) -> str:
        return repr((super().identity, self.controls.model_dump_json(), self.open, self.name))


def prepare(
    service: Service, caller: Token, options: Options, beneath: Mapping[str, Any] = {}, **job: Any
) -> Submission:
    """The options go on top of the values `beneath`, which are the producer's too."""
    values = {**beneath, **options.given()}
    if "params" in beneath:
        values["params"] = beneath["params"] | values["params"]
    for field in ("model", "first"):
        if values.get(field) is not None:
            service.check_offered(values[field], field)
    safety.check_params(values.get("params", {}))
    safety.check_template(values.get("template") or "")
    if values.get("schema"):
        safety.check_schema(values["schema"])
    job = {"owner": caller.name, "name": options.name, "given": values} | job
    wanted = actions.prepare(service.backend, values, options.profile, **job)
    for alias in wanted.settings.models:
        service.check_offered(alias, "profile")
    return wanted


def rows_of(questions: Sequence[Any], settings: Settings, offset: int = 0) -> Iterator[Row]:
    layout = Layout(template_columns=template_columns(settings.template or ""))
    located = ((f"Question {number}", question) for number, question in enumerate(questions, offset + 1))
    return to_rows(located, layout, offset + 1)


def submit(backend: Backend, wanted: Submission, rows: Iterable[Row], key: str | None) -> Job:
    if key:
        wanted = replace(_Keyed(**vars(wanted)), idempotency_key=key)
    return actions.submit(backend, wanted, rows)[0]


def submit_alone(backend: Backend, wanted: Submission, question: Any, key: str | None = None) -> Job:
    # A cascade's warm-up would audit every other such job, and one audit can never pause anything.
    return submit(backend, replace(wanted, certified=True), rows_of([question], wanted.settings), key)


def append(backend: Backend, job: Job, questions: Sequence[Any]) -> Job:
    """Rows without ids are numbered on from the job's last row."""
    with _TURNS[job.number % len(_TURNS)]:
        job = reread(backend, job)
        for _ in range(_MOST_TRIES):
            try:
                return actions.append(backend, job, rows_of(questions, job.plan.settings, job.total))
            except Conflict:
                if job.total == (job := reread(backend, job)).total:
                    raise
    raise Conflict(f"Job {job.id} is taking too many appends at once. None of these rows were added.")


def append_once(backend: Backend, job: Job, questions: Sequence[Any], offset: int) -> Job:
    """With `offset` every row has a known id, so a repeated request finds its own rows there."""
    rows = list(rows_of(questions, job.plan.settings, offset))
    try:
        return actions.append(backend, job, rows)
    except Conflict:
        sent = set(map(pack_row, rows))
        with backend.database.read() as connection:
            stored = with_ids(connection, job.number, [row[0] for row in sent])
        if sent != {(each.id, each.question, each.rest) for each in stored.values()}:
            raise
    return reread(backend, job)


def reread(backend: Backend, job: Job) -> Job:
    with backend.database.read() as connection:
        return jobs.get(connection, job.number)
