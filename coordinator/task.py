"""The coordinator task. Any worker may run it, and one at a time holds the turn."""

import threading
from collections.abc import Callable

import structlog
from redis import RedisError

from earlyvote.coordinator.memory import Writes
from earlyvote.coordinator.turn import Site, Turn
from earlyvote.models.database import describe, is_away
from earlyvote.models.messages import Pack

log = structlog.get_logger()


class Coordinator:
    def __init__(self, site: Site, send: Callable[[str, Pack], None]) -> None:
        """`send(worker, pack)` starts a sample subtask."""
        self._site, self._send = site, send
        self._running = threading.Lock()
        self._wanted = self._sweep = False

    def coordinate(self, sweep: bool = False) -> None:
        """Take turns until nothing is waiting. If this process is already at it, have it take one more."""
        self._wanted, self._sweep = True, self._sweep or sweep
        while self._wanted and self._running.acquire(blocking=False):
            try:
                self._wanted, sweep, self._sweep = False, self._sweep, False
                if self._turn(sweep):
                    self._wanted = True
            except Exception as error:
                # Nothing was committed to Redis, so a later turn finds the same reports.
                passing = is_away(error) or isinstance(error, RedisError)
                (log.warning if passing else log.exception)("turn_failed", cause=describe(error))
                return
            finally:
                self._running.release()

    def wait(self, seconds: float) -> None:
        """For a turn that is under way."""
        if self._running.acquire(timeout=seconds):
            self._running.release()

    def _turn(self, sweep: bool) -> bool:
        memory = self._site.memory
        if not (snapshot := memory.begin(sweep)):
            return False
        turn = Turn(self._site, snapshot, sweep)
        try:
            writes = turn.take()
        except Exception:
            memory.commit(snapshot.token, Writes(memory.prefix))
            raise
        more = memory.commit(snapshot.token, writes)
        if more is not None:
            for worker, pack in turn.dispatch.packs.items():
                self._send(worker, pack)
        return bool(more) or turn.left_work
