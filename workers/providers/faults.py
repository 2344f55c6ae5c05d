"""Reads a server's complaint and decides what kind of failure it is."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from earlyvote.workers.providers.base import (
    BadQuestion,
    CallError,
    CannotContinue,
    Forbidden,
    PassingFault,
    SlowDown,
)

LONGEST_MESSAGE = 4000
_LONGEST_WAIT = 86_400.0

_NO_CREDIT = r"insufficient_quota|enforced_spend_limit_reached|billing_hard_limit|credit balance is too low"
_WRONG_KEY = r"invalid.api.key|api.key.(not.valid|invalid|expired)|incorrect api key"
_WRONG_MODEL = (
    r"model_not_found|model_decommissioned|(invalid|unknown) model|not a valid model"
    r"|\bmodel\b.{0,100}(not found|not exist)"
)
_TOO_LONG = (
    r"context.(length|size|window)|(prompt|input) is too long|input token count|string_above_max_length"
)
_FILTERED = r"content.?(filter|policy|management policy)|moderat|flagged|invalid_prompt"


@dataclass(frozen=True, slots=True)
class Complaint:
    status: int
    message: str
    param: str
    codes: str
    wait: float | None

    @classmethod
    def read(cls, status: int, headers: Mapping[str, str], document: Any, text: str) -> "Complaint":
        error = _error_object(document)
        code = str(error.get("code") or "")
        if status == 200 and re.fullmatch(r"[45]\d\d", code):
            status = int(code)
        message = " ".join(str(error.get("message") or error.get("msg") or text)[:LONGEST_MESSAGE].split())
        if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
            # OpenRouter's own message is only "Provider returned error".
            message = f"{message}: {metadata['raw']}"[:LONGEST_MESSAGE]
        location = error.get("loc")
        param = error.get("param") or (location[1] if isinstance(location, list) and location[1:] else "")
        codes = f"{code} {error.get('type') or ''} {error.get('details') or ''}"[:LONGEST_MESSAGE]
        return cls(status, message, str(param), codes, _wait(headers))

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message or 'no reason given'}"

    def says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.message} {self.codes}", re.IGNORECASE) is not None

    def names(self, parameter: str) -> bool:
        if self.param:
            return re.split(r"[.\[]", self.param)[0] == parameter
        return re.search(rf"(?<![\w\\/-]){re.escape(parameter)}(?![\w/-])", self.message, re.I) is not None

    @property
    def is_about_the_prompt(self) -> bool:
        return self.status in (200, 400, 403, 422) and self.says(f"{_TOO_LONG}|{_FILTERED}")

    @property
    def is_too_large(self) -> bool:
        return self.status in (413, 429) and self.says("request too large")


def classify(complaint: Complaint, said: str, key_advice: str) -> CallError:
    """`said` is the complaint as it may be shown."""
    status, unclear = complaint.status, complaint.status in (200, 400, 422)
    if complaint.says(_NO_CREDIT) or (status == 402 and complaint.wait is None):
        return CannotContinue(
            f"The account is out of credit ({said}). Add credit or raise its spending limit."
        )
    if status == 413 or complaint.is_too_large or complaint.is_about_the_prompt:
        return BadQuestion(f"The server cannot take this question ({said}).")
    if status in (402, 429, 498, 503, 529):
        return SlowDown(
            f"The server asks to slow down ({said}).",
            complaint.wait,
            vague=status == 503 and complaint.wait is None,
        )
    if status in (401, 403) or (unclear and complaint.says(_WRONG_KEY)):
        message = f"The server refused the API key ({said}). {key_advice}"
        return Forbidden(message, said) if status == 403 else CannotContinue(message)
    if status in (404, 405, 410) or (unclear and complaint.says(_WRONG_MODEL)):
        return CannotContinue(
            f"The server does not know this model ({said}). Check the model's name, and that base_url "
            "or OPENAI_BASE_URL is the whole address, which usually ends in /v1."
        )
    if status == 407:
        return CannotContinue(f"The proxy wants credentials ({said}). Check HTTP_PROXY and HTTPS_PROXY.")
    if 400 <= status < 500 and status not in (408, 409, 424, 425, 499):
        return BadQuestion(f"The server refused this question ({said}).")
    # A gateway that stopped waiting cannot know whether the model went on.
    return PassingFault(f"The server failed ({said}).", maybe_billed=status in (200, 504, 524))


def _error_object(document: Any) -> dict[str, Any]:
    """Looks inside Gemini's array, OpenAI's `error` and FastAPI's `detail`."""
    for wrapper in ("error", "detail", None):
        if isinstance(document, list) and document:
            document = document[0]
        if isinstance(document, dict) and (inner := document.get(wrapper)):
            document = (
                {**document, "message": document.get("message", inner)} if isinstance(inner, str) else inner
            )
    return document if isinstance(document, dict) else {}


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) * unit) >= 0:
                return min(seconds, _LONGEST_WAIT)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return min(max(mktime_tz(date) - time.time(), 0.0), _LONGEST_WAIT)
    return None
