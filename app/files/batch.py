"""Lines of an OpenAI Batch input file."""

from collections.abc import Mapping
from typing import Any

from earlyvote.voting.errors import InputError

_ENVELOPE = ("method", "url", "body")

# They label or route a request, and leave its answer alone.
_BOOKKEEPING = (
    "user",
    "metadata",
    "store",
    "stream",
    "safety_identifier",
    "prompt_cache_key",
    "service_tier",
)


def is_batch_line(record: Any) -> bool:
    return isinstance(record, dict) and "custom_id" in record and isinstance(record.get("body"), dict)


def split_batch_line(location: str, line: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The line as a record with `messages`, and the rest of its request's parameters."""
    if not is_batch_line(line):
        raise InputError(f"{location}: every line of a Batch file needs a custom_id and a body. Repair it.")
    body = {
        key: value for key, value in line["body"].items() if value is not None and key not in _BOOKKEEPING
    }
    if "messages" not in body:
        raise InputError(
            f"{location}: the body has no messages. Only /v1/chat/completions requests can be run."
        )
    record = {key: value for key, value in line.items() if key not in _ENVELOPE}
    return {**record, "messages": body.pop("messages")}, body


def check_same_parameters(location: str, body: dict[str, Any], first: dict[str, Any]) -> None:
    if body != first:
        name = next(key for key in (*first, *body) if body.get(key) != first.get(key))
        here, above = (repr(each[name])[:80] if name in each else "not set" for each in (body, first))
        raise InputError(
            f"{location}: {name} is {here}, but {above} on the first line. "
            "A job has one set of settings: make the lines agree, or split the file."
        )


def batch_values(body: Mapping[str, Any]) -> dict[str, Any]:
    """What the requests of an OpenAI Batch file set, as settings."""
    params = dict(body)
    if params.pop("n", 1) != 1:
        raise InputError("The Batch file sets n, but the rule decides how many samples to buy. Remove it.")
    if unvotable := {"tools", "functions", "audio"} & params.keys():
        raise InputError(f"The Batch file sets {min(unvotable)}, whose replies cannot be voted on.")
    values = {
        name: params.pop(name) for name in ("model", "temperature", "max_tokens", "seed") if name in params
    }
    if "max_completion_tokens" in params:
        values["max_tokens"] = params.pop("max_completion_tokens")
    return values | ({"params": params} if params else {})
