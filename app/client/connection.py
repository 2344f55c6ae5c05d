"""Requests to the server. Every one that the client sends is safe to repeat, so all are retried."""

import json
import random
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx2

from earlyvote.voting.errors import EarlyvoteError

T = TypeVar("T")
LONG_POLL_SECONDS = 25
_PASSING = (429, 502, 503, 504)


class ApiError(EarlyvoteError):
    """`status` is None if the server could not be reached."""

    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class JobStopped(EarlyvoteError):
    """The job was paused or cancelled before all of its results were in."""

    def __init__(self, job: str, status: str, cause: str | None) -> None:
        super().__init__(job, status, cause)
        self.job, self.status, self.cause = job, status, cause

    def __str__(self) -> str:
        return f"Job {self.job} is {self.status}. {self.cause or ''}".strip()


class Connection:
    def __init__(self, url: str, token: str, patience: float) -> None:
        self.http = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx2.Timeout(300, connect=10),
        )
        self._patience = patience

    def get(self, path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self.retrying(lambda: checked(self.http.get(path, params=given))).json()

    def post(self, path: str, body: Any = None, key: str | None = None) -> Any:
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        content = json.dumps(body or {})
        return self.retrying(lambda: checked(self.http.post(path, content=content, headers=headers))).json()

    def retrying(self, attempt: Callable[[], T]) -> T:
        give_up_at, pause = None, 0.1
        while True:
            try:
                return attempt()
            except httpx2.TransportError as error:
                failure = ApiError(f"Cannot reach earlyvote at {self.http.base_url.netloc.decode()}: {error}")
            except ApiError as error:
                if error.status not in _PASSING:
                    raise
                failure = error
            give_up_at = give_up_at or time.monotonic() + self._patience
            if time.monotonic() >= give_up_at:
                raise failure
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 5)


def checked(response: httpx2.Response) -> httpx2.Response:
    if response.is_success:
        return response
    response.read()
    try:
        error = response.json()["error"]
        message, code = error["message"], error["code"]
    except (ValueError, KeyError, TypeError):  # A proxy's own page.
        message, code = f"The server answered {response.status_code} {response.reason_phrase}.", None
    raise ApiError(message, response.status_code, code)
