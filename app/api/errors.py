"""Every failure leaves in one shape, OpenAI's."""

import json
from collections.abc import Mapping
from typing import Any

import structlog
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from earlyvote.models.database import SchemaError, describe, is_away
from earlyvote.models.jobs import Conflict, NoSuchJob
from earlyvote.voting.errors import InputError

log = structlog.get_logger()
NO_RETRY = {"x-should-retry": "false"}
"""Keeps the openai client from sending the request again by itself."""
_MOST_FAULTS = 5
_NO_ROUTE = "There is no such route: /docs lists them. Of OpenAI's, use /v1/chat/completions or /v1/models."
_CODES = {
    401: "invalid_api_key",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    500: "internal_error",
    503: "unavailable",
}


class Problem(BaseModel):
    message: str
    type: str
    code: str
    param: str | None = None


class ErrorBody(BaseModel):
    error: Problem


class Refusal(HTTPException):
    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.code, self.param = code, param


class AsciiJson(Response):
    """Carries any text that a row can hold, a lone surrogate included."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=404):
            return Refusal(404, _NO_ROUTE)
        case HTTPException():
            return Refusal(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            return Refusal(400, " ".join(map(_sentence, error.errors()[:_MOST_FAULTS])))
        case NoSuchJob():
            return Refusal(404, str(error))
        case Conflict():
            return Refusal(409, str(error))
        case InputError() if not isinstance(error, SchemaError):
            return Refusal(400, str(error))
    if is_away(error):
        log.warning("database_away", error=describe(error))
        return Refusal(503, "The database cannot be reached. Try again soon.", headers={"Retry-After": "1"})
    log.error("request_failed", exc_info=error)
    return Refusal(500, "The server failed. Its log says why.", headers=NO_RETRY)


async def error_response(request: Request, error: Exception) -> Response:
    refusal = as_refusal(error)
    status = refusal.status_code
    # Starlette names only the methods of the first route that has the path.
    if status == 405 and (methods := request.app.openapi()["paths"].get(request.scope["path"])):
        refusal.headers = {"Allow": ", ".join(methods).upper()}
    problem = {
        "message": refusal.detail,
        "type": "server_error" if status >= 500 else "invalid_request_error",
        "code": refusal.code or _CODES.get(status, "invalid_request"),
        "param": refusal.param,
    }
    return AsciiJson({"error": problem}, status, refusal.headers)


def _sentence(fault: Any) -> str:
    name = ".".join(map(str, fault["loc"][1:]))[:200]
    if not name:
        return "The body must be a JSON object, sent with Content-Type: application/json."
    if fault["type"] == "extra_forbidden":
        return f"There is no field {name!r}."
    return f"{name}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."
