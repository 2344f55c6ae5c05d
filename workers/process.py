"""Fitting a process for thousands of calls in flight."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

_MANY_SOCKETS = 65_536
_OBJECTS_A_COLLECTION = 50_000


def run_engine(main: Coroutine[Any, Any, None]) -> None:
    # Calls in flight are many live objects and little garbage, which the defaults scan again and again.
    gc.freeze()
    gc.set_threshold(_OBJECTS_A_COLLECTION, 10, 10)
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        _allow_many_sockets()
        uvloop.run(main)


def _allow_many_sockets() -> None:
    """The usual soft limit is 1,024 open files."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _MANY_SOCKETS:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(hard, _MANY_SOCKETS) if hard > 0 else _MANY_SOCKETS, hard)
            )
