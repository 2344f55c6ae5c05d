"""One job on the server."""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Unpack

from earlyvote.client.connection import LONG_POLL_SECONDS, Connection, JobStopped, checked
from earlyvote.client.encoding import chunks, settings_json
from earlyvote.client.shapes import Answer, Controls, Progress, Question, Verdict
from earlyvote.models.cells import is_blank
from earlyvote.models.rows import header_key
from earlyvote.voting.errors import InputError


class Job:
    def __init__(
        self, connection: Connection, id: str, schema: object = None, sent: int | None = None
    ) -> None:
        """`sent` counts the rows so far, where this object made the job and so may number them."""
        if not id.isalnum():
            raise InputError(f"{id!r:.80} is not a job's id.")
        self.id = id
        self._connection, self._schema, self._sent = connection, schema, sent
        self._path = f"/v1/jobs/{id}"
        self._appending = threading.Lock()

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def append(self, questions: Iterable[Question]) -> None:
        """Add to an open job. Rows without ids are numbered, or get random ids if it was made elsewhere."""
        for chunk in chunks(questions):
            with self._appending:
                rows = list(map(_with_id, chunk)) if self._sent is None else chunk
                self._connection.post(
                    f"{self._path}/questions", {"questions": rows, "offset": self._sent or 0}
                )
                if self._sent is not None:
                    self._sent += len(rows)

    def close(self) -> Progress:
        """Say that no more questions will come, so that the job can end."""
        return self._change("close")

    def pause(self) -> Progress:
        return self._change("pause")

    def resume(self, **controls: Unpack[Controls]) -> Progress:
        return self._change("resume", settings_json(controls))

    def cancel(self) -> Progress:
        return self._change("cancel")

    def progress(self) -> Progress:
        return Progress.of(self._connection.get(self._path))

    def follow(self, every: float = 1.0) -> Iterator[Progress]:
        """The progress every so many seconds. The last one is done, paused or cancelled."""
        while (progress := self.progress()).status == "running":
            yield progress
            time.sleep(every)
        yield progress

    def wait(self, timeout: float | None = None) -> Progress:
        """Return once the job is done. Raises `JobStopped` or `TimeoutError` otherwise."""
        began = time.monotonic()
        for progress in self.follow(every=0.25):
            if progress.status == "running" and timeout is not None and time.monotonic() - began >= timeout:
                raise TimeoutError(f"Job {self.id} is still running after {timeout:g} s.")
        if progress.status != "done":
            raise JobStopped(self.id, progress.status, progress.pause_cause)
        return progress

    def results(self, *, explain: bool = False) -> Iterator[Answer]:
        """Each result once, as it finishes. After the last one of a job that stopped early, `JobStopped`."""
        cursor = 0
        while True:
            page = self._connection.get(
                f"{self._path}/results", cursor=cursor, wait=LONG_POLL_SECONDS, explain=explain
            )
            for row in page["results"]:
                yield Answer.of(self.id, row, self._schema)
            if page["done"] and page["status"] == "done":
                return
            if page["status"] != "running" and not page["results"]:
                raise JobStopped(self.id, page["status"], page["pause_cause"])
            cursor = page["cursor"]

    def download(self, path: Path | str, *, explain: bool = False) -> None:
        """Write every row in input order, in the format that the file's name ends with."""
        target = Path(path)
        scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
        query: dict[str, Any] = {"format": target.suffix[1:].lower(), "explain": explain}

        def fetch() -> None:
            with self._connection.http.stream("GET", f"{self._path}/download", params=query) as response:
                content = checked(response).iter_bytes()
                with scratch.open("wb") as file:
                    file.writelines(content)

        try:
            self._connection.retrying(fetch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)

    def feedback(
        self,
        id: str | int,
        correct: bool | None = None,
        *,
        correction: Any = None,
        comment: str | None = None,
    ) -> None:
        """Say that a question's answer is right or wrong, or give the right one."""
        self.feedback_many([Verdict(id=id, correct=correct, correction=correction, comment=comment)])

    def feedback_many(self, verdicts: Iterable[Verdict]) -> None:
        for chunk in chunks(verdicts):
            self._connection.post("/v1/feedback", {"job": self.id, "feedback": chunk})

    def _change(self, action: str, body: Any = None) -> Progress:
        return Progress.of(self._connection.post(f"{self._path}/{action}", body))


def _with_id(question: Any) -> dict[str, Any]:
    row = question if isinstance(question, dict) else {"question": question}
    column = next((name for name in row if header_key(name) == "id"), "id")
    return row | {column: secrets.token_hex(12)} if is_blank(row.get(column)) else row
