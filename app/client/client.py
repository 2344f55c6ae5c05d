"""Submitting work to a server."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self, Unpack
from urllib.parse import quote

from earlyvote.client.connection import LONG_POLL_SECONDS, ApiError, Connection, checked
from earlyvote.client.encoding import chunks, settings_json
from earlyvote.client.job import Job
from earlyvote.client.shapes import Answer, Progress, Question, Settings, Status
from earlyvote.models.cells import as_data
from earlyvote.voting.errors import InputError


class Client:
    """May be shared between threads. A request is retried for `patience` seconds while the server is away."""

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 60) -> None:
        url = url or os.environ.get("EARLYVOTE_URL") or "http://127.0.0.1:8000"
        token = (token or os.environ.get("EARLYVOTE_TOKEN", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise InputError("The server's URL must look like http://127.0.0.1:8000.")
        if not (token and token.isascii() and token.isprintable()):
            raise InputError(
                "Give a token, or set EARLYVOTE_TOKEN. Make one with: earlyvote token create NAME"
            )
        self._connection = Connection(url.rstrip("/").removesuffix("/v1"), token, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def submit(
        self,
        questions: Iterable[Question],
        *,
        idempotency_key: str | None = None,
        **settings: Unpack[Settings],
    ) -> Job:
        """Queue any number of questions, holding only a few thousand at a time.

        If this fails midway the job is cancelled, unless the same `idempotency_key` can take it up again.
        """
        parts = chunks(questions)
        first, second = next(parts, []), next(parts, None)
        job = self._create(first, second is not None, idempotency_key, settings)
        if second is None:
            return job
        try:
            job.append(chain(second, chain.from_iterable(parts)))
            job.close()
        except BaseException as error:
            error.add_note(f"Job {job.id} got only some of the questions.")
            if not idempotency_key:
                with suppress(ApiError):
                    job.cancel()
            raise
        return job

    def open(self, *, idempotency_key: str | None = None, **settings: Unpack[Settings]) -> Job:
        """An empty job, which answers what is appended to it until it is closed."""
        return self._create([], True, idempotency_key, settings)

    def submit_file(
        self,
        path: Path | str,
        *,
        reading: Mapping[str, str] = {},
        idempotency_key: str | None = None,
        **settings: Unpack[Settings],
    ) -> Job:
        """`reading` may hold `format`, `encoding`, `sheet`, `question_column`, `id_column` and the like."""
        form = {**reading, "settings": json.dumps(settings_json(settings))}
        headers = {"Idempotency-Key": _key(idempotency_key)}

        def upload() -> Any:
            with Path(path).open("rb") as file:
                post = self._connection.http.post
                return checked(
                    post("/v1/jobs/upload", data=form, files={"file": file}, headers=headers)
                ).json()

        return Job(self._connection, self._connection.retrying(upload)["id"], settings.get("schema"))

    def ask(
        self,
        question: Question,
        *,
        explain: bool = False,
        idempotency_key: str | None = None,
        **settings: Unpack[Settings],
    ) -> Answer:
        """Answer one question with new samples."""
        body = {"question": as_data(question), "explain": explain, "wait": LONG_POLL_SECONDS}
        asked = self._connection.post("/v1/ask", settings_json(settings) | body, _key(idempotency_key))
        if asked["result"]:
            return Answer.of(asked["id"], asked["result"], settings.get("schema"))
        return next(self.job(asked["id"], schema=settings.get("schema")).results(explain=explain))

    def job(self, id: str, *, schema: object = None) -> Job:
        """An earlier job. With a pydantic model as `schema`, its answers are instances of that."""
        return Job(self._connection, id, schema)

    def jobs(self, status: Status | None = None) -> Iterator[Progress]:
        """Newest first."""
        before = None
        while True:
            page = self._connection.get("/v1/jobs", status=status, before=before)
            yield from map(Progress.of, page["jobs"])
            if not (before := page["next"]):
                return

    def models(self) -> list[str]:
        return [model["id"] for model in self._connection.get("/v1/models")["data"]]

    def _create(self, questions: list[Any], open: bool, key: str | None, settings: Settings) -> Job:
        body = settings_json(settings) | {"questions": questions, "open": open}
        made = self._connection.post("/v1/jobs", body, _key(key))
        return Job(self._connection, made["id"], settings.get("schema"), sent=len(questions))


def _key(given: str | None) -> str:
    """Any text fits in a header once it is quoted."""
    return quote(given, safe="/:@") if given else secrets.token_hex(16)
