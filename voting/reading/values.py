"""What reading gives back."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from earlyvote.voting.text import clean

LONGEST_KEY = 200
LONGEST_VALUE = 1000
"""A longer statement is compared as text, never parsed."""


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


def bounded(key: str) -> str:
    if len(key) <= LONGEST_KEY:
        return clean(key)
    digest = hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=16).hexdigest()
    return f"{clean(key[:40])}…{digest}"


def located(value: Value | None, start: int, end: int) -> Reading | None:
    return Reading(bounded(value.key), clean(value.shown), start, end) if value else None
