"""The gate before every route: it checks the token and the size before any of the body is read."""

import time
from base64 import b64decode
from contextlib import suppress

import structlog
from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earlyvote.api.errors import Refusal, error_response
from earlyvote.models import tokens
from earlyvote.models.database import Database
from earlyvote.models.tokens import Token

log = structlog.get_logger()
HEALTH, DOCS, OPENAPI, UPLOAD = "/healthz", "/docs", "/openapi.json", "/v1/jobs/upload"
PAGES = "/ops"
"""The pages under this path have a sign-in form, so they check `signed_in` themselves."""
SESSION_COOKIE = "earlyvote_session"
MAX_JSON_BYTES, MAX_UPLOAD_BYTES, MAX_FORM_BYTES = 32 << 20, 1 << 30, 1 << 20


def token_for(database: Database, secret: str) -> Token | None:
    """Never cached, so that a revocation takes effect at once."""
    if not secret:
        return None
    with database.read() as connection:
        return tokens.find(connection, tokens.digest_of(secret))


def signed_in(database: Database, request: Request) -> Token | None:
    """The token in the pages' session cookie."""
    return token_for(database, request.cookies.get(SESSION_COOKIE, ""))


class Gate:
    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app, self._database = app, database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, began, status = Request(scope), time.monotonic(), None

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            most_bytes = await self._admit(request)
            await self._app(scope, _limited(request, receive, most_bytes), send_noting_status)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status:
                raise
            await (await error_response(request, error))(scope, receive, send_noting_status)
        if scope["path"] != HEALTH:
            token = getattr(request.state, "token", None)
            took = round((time.monotonic() - began) * 1000)
            what = {"method": request.method, "path": scope["path"][:200], "status": status, "ms": took}
            log.info("request", **what, caller=token and token.name)

    async def _admit(self, request: Request) -> int:
        """Returns how large the body may be."""
        path = request.scope["path"]
        if path in (HEALTH, "/") or _is_under(path, PAGES):
            return MAX_FORM_BYTES
        request.state.token = await run_in_threadpool(self._caller, request)
        return MAX_UPLOAD_BYTES if path == UPLOAD else MAX_JSON_BYTES

    def _caller(self, request: Request) -> Token:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = token_for(self._database, secret.strip()) if scheme.lower() == "bearer" else None
        # A browser sends cookies and passwords by itself, so they open only what changes nothing.
        reads_docs = request.scope["path"] == OPENAPI or _is_under(request.scope["path"], DOCS)
        if reads_docs and not token:
            token = signed_in(self._database, request) or token_for(self._database, _password(secret))
        if not token:
            raise Refusal(
                401,
                "The token is missing, wrong or revoked. Send Authorization: Bearer TOKEN. "
                "An operator makes one with: earlyvote token create NAME",
                headers={
                    "WWW-Authenticate": 'Basic realm="A token is the password"' if reads_docs else "Bearer"
                },
            )
        return token


def _is_under(path: str, root: str) -> bool:
    return path == root or path.startswith(f"{root}/")


def _password(basic: str) -> str:
    with suppress(ValueError):
        return b64decode(basic).decode().partition(":")[2]
    return ""


def _limited(request: Request, receive: Receive, most_bytes: int) -> Receive:
    too_large = Refusal(
        413,
        f"The body is over the limit of {most_bytes >> 20:,} MiB. "
        f"Send more than that in parts to an open job, or as a file to {UPLOAD}.",
    )
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    seen = 0

    async def counting() -> Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > most_bytes:
            raise too_large
        return message

    return counting
