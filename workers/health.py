"""What a model's latest replies say about its server."""

import time

from earlyvote.workers.providers.base import CallError, SlowDown

_FAULTS_TO_BE_DOWN = 4
_BACKOFF = (0.25, 5.0)
_BACKOFF_IF_TOLD = (0.02, 0.25)
"""A server that keeps saying "retry at once" must not be taken at its word."""
_PATIENCE = 300.0
_PATIENCE_IF_NEVER_UP = 20.0


class Health:
    def __init__(self) -> None:
        self.ever_up = False
        self.quiet_until = 0.0
        self.notice: str | None = None
        """Why calls are waiting, for whoever follows a job."""
        self._faults = 0
        self._first_fault = 0.0
        self._backoff = 0.0

    @property
    def down(self) -> bool:
        return self._faults >= _FAULTS_TO_BE_DOWN

    @property
    def out_of_patience(self) -> bool:
        patience = _PATIENCE if self.ever_up else _PATIENCE_IF_NEVER_UP
        return self.down and time.monotonic() - self._first_fault > patience

    def succeeded(self) -> None:
        self.ever_up = True
        self.start_over()

    def start_over(self) -> None:
        self._faults, self._backoff, self.notice = 0, 0.0, None

    def slowed(self, error: SlowDown) -> None:
        self._faults = 0
        self._be_quiet(error.wait)
        asked = f" It asks for {error.wait:,.0f} s." if error.wait and error.wait >= 1 else ""
        self.notice = f"waiting: {error}{asked}"

    def faulted(self, error: CallError) -> None:
        if not self._faults:
            self._first_fault = time.monotonic()
        self._faults += 1
        if self.down:
            self._be_quiet(None)
            self.notice = f"waiting for the server to come back: {error}"

    def _be_quiet(self, asked: float | None) -> None:
        now = time.monotonic()
        # The calls that were already in flight say nothing new.
        if now >= self.quiet_until:
            least, most = _BACKOFF if asked is None else _BACKOFF_IF_TOLD
            self._backoff = min(max(2 * self._backoff, least), most)
            self.quiet_until = now + self._backoff
        self.quiet_until = max(self.quiet_until, now + (asked or 0))
