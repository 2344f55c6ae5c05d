"""What reading gives back."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from earlyvote.voting.reading.patterns import pattern

LONGEST_KEY = 200
LONGEST_VALUE = 1000
"""A longer statement is compared as text, never parsed."""

_UNSTORABLE = pattern("[\0\ud800-\udfff]")


class Value(NamedTuple):
    key: str
    shown: str


Parse = Callable[[str], Value | None]


class Reading(NamedTuple):
    """One sample's answer. Equal answers have equal keys; `text[start:end]` is what was read."""

    key: str
    shown: str
    start: int
    end: int


def storable(text: str) -> str:
    """Replace, one for one, the characters that Postgres or UTF-8 would refuse."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def bounded(key: str) -> str:
    if len(key) <= LONGEST_KEY:
        return storable(key)
    digest = hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=16).hexdigest()
    return f"{storable(key[:40])}…{digest}"


def located(value: Value | None, start: int, end: int) -> Reading | None:
    return Reading(bounded(value.key), storable(value.shown), start, end) if value else None
