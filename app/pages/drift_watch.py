"""All profiles' drift flags. Each profile takes time to check, so a page waits only a moment for them."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from earlyvote.models.database import Database
from earlyvote.review.drift import Drift, drift_flags

_PATIENCE_SECONDS, _STALE_SECONDS = 0.05, 60
_REST = 10
"""After a check, so many times its own length pass before the next."""


class DriftWatch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "drift")
        self._lock = threading.Lock()
        self._checking: Future[None] | None = None
        self._flags: list[Drift] = []
        self._due = -float("inf")

    def raised(self) -> list[Drift] | None:
        """None while a check is going on and the one before is stale."""
        with self._lock:
            if not self._checking or (self._checking.done() and time.monotonic() > self._due):
                self._checking = self._thread.submit(self._check)
            checking = self._checking
        if wait([checking], _PATIENCE_SECONDS).done:
            checking.result()
        return self._flags if time.monotonic() < self._due + _STALE_SECONDS else None

    def _check(self) -> None:
        began = time.monotonic()
        with self._database.read() as connection:
            self._flags = [flag for flag in drift_flags(connection) if flag.drifting]
        self._due = time.monotonic() + _REST * (time.monotonic() - began)
