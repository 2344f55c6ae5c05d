"""What every page shares: the session check, the guard on forms, errors as pages, and strict headers."""

from base64 import b64encode
from collections.abc import Callable, Coroutine
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from earlyvote.api.access import PAGES
from earlyvote.api.errors import Refusal, as_refusal
from earlyvote.backend import Backend
from earlyvote.models import jobs
from earlyvote.models.jobs import Job
from earlyvote.pages import session
from earlyvote.pages.responses import STYLE, render, sign_in_form
from earlyvote.review.profiles import NoSuchProfile
from earlyvote.review.story import NoSuchQuestion

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
# The sign-in form carries its styles within it, since it is all that a stranger gets.
_STYLE_HASH = b64encode(sha256(STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'self' 'sha256-{_STYLE_HASH}'; "
    "script-src 'self'; img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_FORGED = "This form did not come from these pages, or is from an earlier session. Reload the page."


class _Route(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                response = await _admit(request, handle)
            except ClientDisconnect:
                raise
            except Exception as error:
                response = _error_page(request, error)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


async def _admit(request: Request, handle: Handler) -> Response:
    database, changes = (await _backend(request)).database, request.method not in ("GET", "HEAD")
    request.state.token = await run_in_threadpool(session.operator, database, session.secret_of(request))
    signing_in = request.scope["path"] == session.SIGN_IN
    if not signing_in and not request.state.token:
        return sign_in_form(request, "" if changes else f"{request.url.path}?{request.url.query}".rstrip("?"))
    if changes and not session.comes_from_here(request):
        raise Refusal(403, _FORGED)
    if changes and not signing_in and not session.holds_form_key(request, (await request.form()).get("key")):
        raise Refusal(403, _FORGED)
    return await handle(request)


def _error_page(request: Request, error: Exception) -> Response:
    absent = isinstance(error, NoSuchProfile | NoSuchQuestion)
    refusal = Refusal(404, str(error)) if absent else as_refusal(error)
    if not getattr(request.state, "token", None):
        return sign_in_form(request, "", refusal.detail, refusal.status_code)
    return render(request, "error", refusal.status_code, problem=refusal.detail)


def router(prefix: str = PAGES) -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_Route, include_in_schema=False)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.service.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend)]


def find_job(job_id: str, backend: TheBackend) -> Job:
    with backend.database.read() as connection:
        return jobs.find(connection, job_id)


TheJob = Annotated[Job, Depends(find_job)]
