"""Limits on the settings that a request may give, since its job runs on the operator's keys and workers."""

import math
import re
from collections.abc import Mapping
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from earlyvote.api.errors import Refusal
from earlyvote.models.rows import MAX_NESTING

SAMPLING_PARAMS = (
    "frequency_penalty",
    "logit_bias",
    "min_p",
    "presence_penalty",
    "reasoning_effort",
    "repetition_penalty",
    "response_format",
    "stop",
    "top_k",
    "top_p",
    "verbosity",
)
"""Others could steer a gateway to another address, key or model."""
MAX_SCHEMA_PARTS = 5_000
_LONG_TEXT, _MOST_PATHS, _MOST_PATTERN_CHARS = 10_000, 1_000_000, 500
_OF_UNKNOWN_COST = ("$dynamicRef", "$recursiveRef", "unevaluatedItems", "unevaluatedProperties")


def check_params(params: Mapping[str, Any]) -> None:
    if unknown := sorted(params.keys() - SAMPLING_PARAMS):
        raise Refusal(
            400,
            f"The parameter {unknown[0]!r:.80} cannot be set over HTTP. "
            f"These can: {', '.join(SAMPLING_PARAMS)}. "
            "The operator can set others in a model's params.",
            "unsupported_parameter",
            unknown[0][:80],
        )


def check_schema(schema: Mapping[str, Any]) -> None:
    """Refuse a schema against which checking one sample could take a worker very long."""
    pending: list[tuple[Any, int]] = [(schema, 0)]
    for _ in range(MAX_SCHEMA_PARTS):
        part, depth = pending.pop()
        if depth > MAX_NESTING:
            raise _refused(f"refers to itself, or is nested more than {MAX_NESTING} levels deep")
        inner = part if isinstance(part, list) else [*part.values(), *_check_part(schema, part)]
        pending += [(each, depth + 1) for each in inner if isinstance(each, list | dict)]
        if not pending:
            return
    raise _refused(f"has more than {MAX_SCHEMA_PARTS:,} parts once its references are followed")


def _check_part(schema: Mapping[str, Any], part: Mapping[str, Any]) -> list[Any]:
    """Returns what the part refers to."""
    own_base = [key for key in ("$id", "id") if part is not schema and isinstance(part.get(key), str)]
    if costly := [key for key in _OF_UNKNOWN_COST if key in part] + own_base * ("$ref" in str(part)):
        raise _refused(f"uses {costly[0]}")
    keyed = part.get("patternProperties")
    for pattern in (part.get("pattern"), *(keyed if isinstance(keyed, dict) else ())):
        if isinstance(pattern, str) and not is_quick(pattern):
            raise _refused(
                f"has the pattern {pattern!r:.80}, which is broken or could take very long to match. "
                "Begin it with ^, and give all but one repeat a small bound, as in {1,20}"
            )
    if not isinstance(reference := part.get("$ref"), str):
        return []
    try:
        return [Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference).contents]
    except (Unresolvable, ValueError, TypeError, AttributeError):
        raise _refused(f"refers to {reference!r:.80}, which it does not define") from None


def _refused(why: str) -> Refusal:
    return Refusal(400, f"The schema {why}. Over HTTP only a profile may hold such a schema.", param="schema")


def is_quick(pattern: str) -> bool:
    """Whether the paths that a backtracking search can try grow at most with the length of the text."""
    if len(pattern) > _MOST_PATTERN_CHARS:
        return False
    try:
        parsed = _parser.parse(pattern)
        at_start = parsed[:1].data == [(_parser.AT, _parser.AT_BEGINNING)]
        starts = 1 if at_start and not parsed.state.flags & re.MULTILINE else _LONG_TEXT
        return starts * _paths(parsed) <= _MOST_PATHS
    except (re.error, OverflowError, RecursionError):
        return False


def _paths(parsed: Any) -> float:
    return math.prod(_step_paths(str(step), value) for step, value in parsed)


def _step_paths(step: str, value: Any) -> float:
    match step:
        case "LITERAL" | "NOT_LITERAL" | "IN" | "ANY" | "AT":
            return 1
        case "SUBPATTERN" | "ASSERT" | "ASSERT_NOT":
            return _paths(value[-1])
        case "BRANCH":
            return sum(map(_paths, value[1]))
        case "MAX_REPEAT" | "MIN_REPEAT" if value[0] <= 100:
            least, most = value[0], min(value[1], _LONG_TEXT)
            return (
                (most - least + 1) * math.pow(_paths(value[2]), most) if value[2].getwidth()[0] else math.inf
            )
    return math.inf
