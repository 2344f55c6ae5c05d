"""Checked rows on their way into a job."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any

from earlyvote.models.audit_picks import AuditPicker
from earlyvote.models.plan import Plan
from earlyvote.models.questions import pack_row
from earlyvote.models.rows import Row

_CHUNK_ROWS, _CHUNK_CHARS = 5_000, 4_000_000


class Spool:
    """Rows that have all been checked, on disk, so that the transaction never waits on a slow source."""

    def __init__(self, rows: Iterable[Row], plan: Plan, picker: AuditPicker) -> None:
        self.count = 0
        self.columns: dict[str, dict[str, None]] = {"known": {}, "other": {}}
        self.digest = blake2b(digest_size=16)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it has been read)
        self._chunks = 0
        chunk: list[tuple[str, str, str | None]] = []
        size = 0
        for row in rows:
            plan.check(row)
            self.count += 1
            self._note_columns(row)
            stored_id, question, rest = stored = pack_row(row)
            self.digest.update(f"{stored_id}\0{question}\0{rest}\0".encode())
            picker.consider(row)
            chunk.append(stored)
            size += len(question) + len(rest or "")
            if len(chunk) >= _CHUNK_ROWS or size >= _CHUNK_CHARS:
                self._write(chunk)
                chunk, size = [], 0
        self._write(chunk)

    def _note_columns(self, row: Row) -> None:
        for name in ("question", "choices", "gold"):
            if getattr(row, name):
                self.columns["known"][name] = None
        if row.columns:
            self.columns["other"].update(dict.fromkeys(row.columns))

    def _write(self, chunk: list[tuple[str, str, str | None]]) -> None:
        pickle.dump(chunk, self._file)
        self._chunks += 1

    def chunks(self, job: int, position: int) -> Iterator[list[dict[str, Any]]]:
        self._file.seek(0)
        for _ in range(self._chunks):
            chunk = pickle.load(self._file)
            yield [
                {"job": job, "position": at, "id": stored_id, "question": question, "rest": rest}
                for at, (stored_id, question, rest) in enumerate(chunk, position + 1)
            ]
            position += len(chunk)

    def close(self) -> None:
        self._file.close()
