"""Profiles: their versions, two side by side, and rolling back."""

from typing import Annotated

from fastapi import Form, Request, Response

from earlyvote.pages.responses import Format, download, redirect, render, url
from earlyvote.pages.routing import TheBackend, router
from earlyvote.review import blind_audits, profiles
from earlyvote.review.audit_report import reports_by_day
from earlyvote.review.version_record import version_record

routes = router()
_COLUMNS = ("name", "version", "certified", "author", "created_at", "note", "settings")
_MOST_VERSIONS = 100


@routes.get("/profiles")
def list_profiles(request: Request, backend: TheBackend, format: Format | None = None) -> Response:
    with backend.database.read() as connection:
        found = profiles.every(connection)
    if format:
        return download("profiles", _COLUMNS, (each.model_dump() for each in found), format)
    return render(request, "profiles", profiles=found, drift=request.app.state.drift.raised())


@routes.get("/profiles/{name}")
def show_profile(
    request: Request, backend: TheBackend, name: str, version: str = "", format: Format | None = None
) -> Response:
    with backend.database.read() as connection:
        history = profiles.history(connection, name, None if format else _MOST_VERSIONS)
        if format:
            return download("versions", _COLUMNS, (each.model_dump() for each in history), format)
        shown = profiles.find(connection, f"{name}@{version or history[0].version}")
        audited = blind_audits.of_version(connection, shown)
        record = version_record(connection, shown, audited)
        by_day = reports_by_day(connection, audited, record.audits.max_changed)
    return render(request, "profile", record=record, by_day=by_day, history=history)


@routes.get("/profiles/{name}/compare")
def compare(request: Request, backend: TheBackend, name: str, left: str, right: str) -> Response:
    with backend.database.read() as connection:
        one, other = (profiles.find(connection, f"{name}@{version}") for version in (left, right))
        records = [version_record(connection, each) for each in (one, other)]
        newest = profiles.current(connection, name).version
    return render(
        request, "compare", records=records, changes=profiles.differences(one, other), newest=newest
    )


@routes.post("/profiles/{name}/rollback")
def roll_back(request: Request, backend: TheBackend, name: str, version: Annotated[int, Form()]) -> Response:
    saved = profiles.rollback(backend.database, name, request.state.token.name, version)
    notice = f"New jobs use version {saved.version}, which has the settings of version {version}."
    return redirect(request, url("profiles", saved.name), notice)
