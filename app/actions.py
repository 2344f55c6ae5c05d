"""What producers do to jobs, the same from the command line and over HTTP."""

from collections.abc import Iterable, Mapping
from typing import Any

from earlyvote.backend import Backend
from earlyvote.models import jobs, submission
from earlyvote.models.jobs import Conflict, Job
from earlyvote.models.plan import Plan, why_no_budget
from earlyvote.models.rows import Row
from earlyvote.models.settings import Controls, Settings, overlay, validated
from earlyvote.models.submission import Submission
from earlyvote.review import profiles
from earlyvote.voting.errors import InputError


def prepare(
    backend: Backend, values: Mapping[str, Any], profile_name: str | None = None, **job: Any
) -> Submission:
    """`values` holds the settings and controls that were given; they go on top of the profile's."""
    controls = validated(
        Controls, {name: value for name, value in values.items() if name in Controls.model_fields}
    )
    given = {name: value for name, value in values.items() if name not in Controls.model_fields}
    profile = None
    if profile_name:
        with backend.database.read() as connection:
            profile = profiles.current(connection, profile_name)
    settings = validated(Settings, overlay(profile.settings, given) if profile else given)
    if profile:
        certified = profile.certified is not None and profile.governs(Plan(settings))
        job |= {"profile": profile.name, "profile_version": profile.version, "certified": certified}
    _check_models(backend, settings, controls)
    identities = tuple(backend.catalog.resolve(alias).identity for alias in settings.models)
    return Submission(settings, controls, model_identities=identities, **job)


def _check_models(backend: Backend, settings: Settings, controls: Controls) -> None:
    for alias in settings.models:
        model = backend.catalog.resolve(alias)
        problem = controls.budget and why_no_budget(model, settings)
        # The workers' settings are the ones that count. If theirs lack a price too, they pause the job.
        known_elsewhere = problem and alias not in backend.catalog.offered and not backend.embedded
        if problem and not (
            known_elsewhere and any(alias in w.offered for w in (backend.workers() or {}).values())
        ):
            raise InputError(problem)


def submit(backend: Backend, wanted: Submission, rows: Iterable[Row]) -> tuple[Job, bool]:
    """The job, and whether it is new.

    An unfinished twin of a resumable job goes on under the new controls.
    """
    job, new = submission.submit(backend.database, wanted, rows)
    if not new and wanted.resumable:
        with backend.database.write() as connection:
            submission.forget_failures(connection, job.number)
            jobs.resume(connection, job.number, wanted.controls)
            job = jobs.get(connection, job.number)
    backend.wake()
    return job, new


def append(backend: Backend, job: Job, rows: Iterable[Row]) -> Job:
    job = submission.append(backend.database, job, rows)
    backend.wake()
    return job


def close(backend: Backend, job: Job) -> Job:
    with backend.database.write() as connection:
        jobs.close(connection, job.number)
    return _changed(backend, job)


def pause(backend: Backend, job: Job, cause: str = "It was paused by request.") -> Job:
    with backend.database.write() as connection:
        job = jobs.get(connection, job.number, lock=True)
        if job.status == "cancelled" or (job.status == "done" and not job.awake):
            raise Conflict(f"Job {job.id} is {job.status}, so there is nothing to pause.")
        jobs.pause(connection, job.number, "request", cause)
    return _changed(backend, job)


def resume(backend: Backend, job: Job, changes: Mapping[str, Any]) -> Job:
    """`changes` are to its controls. Checks that were ignored stay so."""
    ignore = sorted({*job.controls.ignore, *changes.get("ignore", ())})
    controls = validated(Controls, {**job.controls.model_dump(), **changes, "ignore": ignore})
    _check_models(backend, job.plan.settings, controls)
    with backend.database.write() as connection:
        if not jobs.resume(connection, job.number, controls):
            raise Conflict(f"Job {job.id} was cancelled. Submit it again: its samples are reused.")
    return _changed(backend, job)


def cancel(backend: Backend, job: Job) -> Job:
    with backend.database.write() as connection:
        if not jobs.cancel(connection, job.number) and jobs.get(connection, job.number).status == "done":
            raise Conflict(f"Job {job.id} is already done.")
    return _changed(backend, job)


def _changed(backend: Backend, job: Job) -> Job:
    backend.wake()
    with backend.database.read() as connection:
        return jobs.get(connection, job.number)
