"""The curve of cost against changed answers, and the step from it to a profile."""

from typing import Annotated

from fastapi import Depends, Form, Query, Request, Response

from earlyvote import tuning_report
from earlyvote.models import jobs
from earlyvote.models.jobs import Conflict
from earlyvote.pages.replays import Replays, Source
from earlyvote.pages.responses import Format, download, redirect, render, url
from earlyvote.pages.routing import TheBackend, find_job, router
from earlyvote.review import profiles
from earlyvote.review.evidence import NothingToTune
from earlyvote.review.tuning import Candidate

routes = router()
_PATIENCE_SECONDS, _RECENT_JOBS = 0.1, 10
_LIMITS = (0.005, 0.01, 0.02, 0.05, 0.1)


def _source(
    backend: TheBackend,
    job: str = "",
    profile: str = "",
    max_changed: Annotated[float | None, Query(ge=0.0001, lt=1)] = None,
) -> Source | None:
    if job:
        return Source(job, "", max_changed or find_job(job, backend).plan.settings.max_changed)
    if not profile:
        return None
    with backend.database.read() as connection:
        found = profiles.find(connection, profile)
    return Source("", profile, max_changed or found.certified or found.plan.settings.max_changed)


TheSource = Annotated[Source | None, Depends(_source)]


@routes.get("/tuning")
def show_tuning(
    request: Request,
    backend: TheBackend,
    source: TheSource,
    every: bool = False,
    format: Format | None = None,
) -> Response:
    if not source:
        with backend.database.read() as connection:
            choices = {
                "profiles": profiles.every(connection),
                "jobs": jobs.where(connection, limit=_RECENT_JOBS),
            }
        return render(request, "tuning_sources", **choices)
    replays: Replays = request.app.state.replays
    try:
        replayed, problem = replays.get(source, None if format else _PATIENCE_SECONDS), None
    except NothingToTune as error:
        replayed, problem = None, str(error)
    if format and replayed:
        rows = (row.model_dump() | {"flags": " ".join(row.flags)} for row in replayed.tuning.candidates)
        return download("tuning", list(Candidate.model_fields), rows, format)
    job = find_job(source.job, backend) if source.job else None
    return render(
        request,
        "tuning",
        source=source,
        job=job,
        profile_name=(job.profile or "") if job else source.profile.partition("@")[0],
        limits=sorted({*_LIMITS, source.max_changed}),
        tuning=replayed and replayed.tuning,
        problem=problem,
        every=every,
        report=tuning_report,
    )


@routes.post("/tuning/apply")
def apply(
    request: Request,
    backend: TheBackend,
    source: TheSource,
    name: Annotated[str, Form()],
    shown: Annotated[str, Form()],
) -> Response:
    replays: Replays = request.app.state.replays
    replayed = source and replays.get(source, None)
    if not replayed or not replayed.tuning.recommended or replayed.tuning.recommended.label != shown:
        raise Conflict("The recommendation has changed since that page was shown. Reload it, and look again.")
    author = request.state.token.name
    saved = profiles.apply(backend.database, name.strip(), replayed.tuning, author, replayed.asked_with)
    return redirect(
        request, url("profiles", saved.name), f"New jobs of {saved.name} use version {saved.version}."
    )
