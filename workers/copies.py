"""Telling a label that rightly repeats from a server that hands out copies."""

import asyncio
import time
from collections import defaultdict

from earlyvote.workers.caller import Caller
from earlyvote.workers.providers.base import CallError, Choice

CAUSE = (
    "The samples are copies: asked twice for something random, {model} gave the same text both times. "
    "Turn off any response cache, and check that the server samples at a temperature above 0."
)
_PROBES = (
    "Write a random 12-digit number and six random, unrelated words. Write nothing else.",
    "Make up a random name for a dragon, a town and a ship. Write nothing else.",
)
_TRUST_SECONDS, _DOUBT_SECONDS = 900, 60


class CopyCheck:
    """Probes when a text first repeats, and again once that verdict has grown old."""

    def __init__(self) -> None:
        self._independent_until: dict[tuple[str, str], float] = {}
        self._copying: dict[tuple[str, str], tuple[int, int]] = {}
        self._locks: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def is_copying(self, caller: Caller) -> bool:
        way = (caller.lane.model.alias, caller.plan.sampling)
        # A resumed or new job asks again, as the cause may have been mended.
        asker = (caller.order.job, caller.brief.revision)
        async with self._locks[way]:
            if time.monotonic() < self._independent_until.get(way, 0):
                return False
            if self._copying.get(way) == asker:
                return True
            copying = await _probe(caller)
            if copying:
                self._copying[way] = asker
            else:
                self._independent_until[way] = time.monotonic() + (
                    _DOUBT_SECONDS if copying is None else _TRUST_SECONDS
                )
            return bool(copying)


async def _probe(caller: Caller) -> bool | None:
    """None if the probes showed nothing. One call follows the other, so that a cache would hit."""
    for question in _PROBES:
        try:
            one, other = await _twice(caller, question, roomy=False)
            # Hidden reasoning can use up a small limit before any text is written.
            if not (one.text or one.reasoning) and one == other:
                one, other = await _twice(caller, question, roomy=True)
        except CallError:
            return None
        if one != other:
            return False
        if not (one.text or one.reasoning):
            return None
    return True


async def _twice(caller: Caller, question: str, roomy: bool) -> list[Choice]:
    return [(await caller.probe(question, number, roomy=roomy)).choices[0] for number in range(2)]
