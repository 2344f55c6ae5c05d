"""What all routes share: how JSON is read, and who is asking about which job."""

import json
import math
import re
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from earlyvote.api.errors import ErrorBody, Refusal
from earlyvote.api.watch import Watch
from earlyvote.backend import Backend
from earlyvote.models import jobs
from earlyvote.models.jobs import Job
from earlyvote.models.rows import MAX_NESTING
from earlyvote.models.tokens import Token
from earlyvote.voting.text import clean

_MOST_VALUES = 2_000_000
_TEXT_OR_MARK = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([,\[{])')
_TOO_DEEP = f"The JSON is nested more than {MAX_NESTING} levels deep."


@dataclass(frozen=True)
class Service:
    backend: Backend
    watch: Watch
    also_offered: tuple[str, ...]

    def offered(self) -> list[str]:
        by_workers = [alias for info in (self.backend.workers() or {}).values() for alias in info.offered]
        return list(dict.fromkeys([*self.backend.catalog.offered, *self.also_offered, *by_workers]))

    def check_offered(self, alias: object, field: str, status: int = 400) -> None:
        if alias in (*self.backend.catalog.offered, *self.also_offered) or alias in (
            offered := self.offered()
        ):
            return
        raise Refusal(
            status,
            f"The model {alias!r:.200} is not offered here (offered: {', '.join(offered) or 'none'}). "
            "The operator offers one under [models.NAME] in earlyvote.toml, "
            "or with: earlyvote serve --model NAME",
            "model_not_found",
            field,
        )


def read_json(source: bytes | str, what: str = "The body") -> Any:
    """Rows are left as they came, since `to_rows` checks them and their ids must come back unchanged."""
    try:
        text = source if isinstance(source, str) else source.decode("utf-8-sig")
        _check_values(text)
        body = json.loads(text)
    except RecursionError:
        raise Refusal(400, _TOO_DEEP) from None
    except ValueError as error:
        raise Refusal(400, f"{what} is not valid JSON: {error}.") from None
    rows = {"questions": body.pop("questions")} if isinstance(body, dict) and "questions" in body else None
    return storable(body) | rows if rows else storable(body)


def _check_values(text: str) -> None:
    """Before parsing, which takes fifty times the memory of a text such as [{},{},...]."""
    if sum(map(text.count, ",[{")) <= _MOST_VALUES:
        return
    # A value has at most two strings, its key and itself, so a text with more is left to fail in parsing.
    found = islice(_TEXT_OR_MARK.finditer(text), 3 * (_MOST_VALUES + 1))
    marks = (match for match in found if match.lastindex)
    if next(islice(marks, _MOST_VALUES, None), None):
        raise Refusal(
            413, f"The JSON has over {_MOST_VALUES:,} values. Send it in parts to an open job, or as a file."
        )


def storable(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise Refusal(400, "A number in the body is not finite.")
    if not isinstance(value, list | dict):
        return value
    if depth >= MAX_NESTING:
        raise Refusal(400, _TOO_DEEP)
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return {clean(key): storable(item, depth + 1) for key, item in value.items()}


class _JsonRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        return read_json(body) if len(body) < 1 << 16 else await run_in_threadpool(read_json, body)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_own_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return with_own_json


def router(tag: str) -> APIRouter:
    failure = {"model": ErrorBody, "description": "`error.message` names the cause."}
    return APIRouter(
        tags=[tag],
        route_class=_Route,
        # The gate has checked the token already. This tells the docs page to ask for one.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": failure, "5XX": failure},
        generate_unique_id_function=lambda route: route.name,
    )


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request) -> Token:
    token: Token = request.state.token
    return token


TheService = Annotated[Service, Depends(_service)]
Caller = Annotated[Token, Depends(_caller)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255, description="The same request with the same key gives the same job, not a second."
    ),
]


def find_job(job_id: str, service: TheService, caller: Caller) -> Job:
    with service.backend.database.read() as connection:
        return jobs.find(connection, job_id, caller.only_owner)


TheJob = Annotated[Job, Depends(find_job)]
