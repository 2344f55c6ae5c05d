"""Limits on the settings that a request may give, since its job runs on the operator's keys and workers."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from earlyvote.api.errors import Refusal
from earlyvote.models.rows import MAX_NESTING, header_key
from earlyvote.voting.prompts import fill_template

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
_MOST_VALUES, _MOST_PATTERNS, _MOST_USES = 50_000, 100, 10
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


def check_template(template: str) -> None:
    """A template that repeats a long cell could make a prompt too large for memory."""
    uses = Counter[str]()

    def count(name: str) -> str:
        uses[header_key(name)] += 1
        if uses[header_key(name)] > _MOST_USES:
            raise Refusal(400, f"The template uses {name!r:.80} more than {_MOST_USES} times.")
        return ""

    fill_template(template, count)


def check_schema(schema: Mapping[str, Any]) -> None:
    """Refuse a schema against which checking one sample could take a worker very long."""
    pending: list[tuple[Any, int]] = [(schema, 0)]
    values = patterns = 0
    while pending:
        inner, depth = pending.pop()
        if isinstance(inner, Mapping):
            _check_keywords(schema, inner)
            patterns += _count_patterns(inner)
            inner = [*inner.values(), *_referred(schema, inner)]
        values += len(inner)
        if depth > MAX_NESTING:
            raise _refused(f"refers to itself, or is nested more than {MAX_NESTING} levels deep")
        if values > _MOST_VALUES or patterns > _MOST_PATTERNS:
            most = f"{_MOST_VALUES:,} values or {_MOST_PATTERNS} patterns"
            raise _refused(f"has more than {most} once its references are followed")
        pending += [(each, depth + 1) for each in inner if isinstance(each, list | dict)]


def _check_keywords(schema: Mapping[str, Any], part: Mapping[str, Any]) -> None:
    refused = [key for key in _OF_UNKNOWN_COST if key in part]
    if part is not schema:
        # These change what a reference below them means.
        old_draft = isinstance(draft := schema.get("$schema"), str) and re.search("draft-0[34]", draft[:99])
        refused += [
            key for key in ("$schema", "id" if old_draft else "$id") if isinstance(part.get(key), str)
        ]
    if refused:
        raise _refused(f"uses {refused[0]} within it")


def _count_patterns(part: Mapping[str, Any]) -> int:
    keyed = part.get("patternProperties")
    named = (part.get("pattern"), *(keyed if isinstance(keyed, dict) else ()))
    patterns = [each for each in named if isinstance(each, str)]
    for pattern in patterns[:_MOST_PATTERNS]:
        if not is_quick(pattern):
            raise _refused(
                f"has the pattern {pattern!r:.80}, which is broken or could take very long to match. "
                "Begin it with ^, and give all but one repeat a small bound, as in {1,20}"
            )
    return len(patterns)


def _referred(schema: Mapping[str, Any], part: Mapping[str, Any]) -> list[Any]:
    if not isinstance(reference := part.get("$ref"), str):
        return []
    if reference.startswith("#/"):
        with suppress(Unresolvable, ValueError, TypeError, AttributeError):
            resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
            return [resolver.lookup(reference).contents]
    raise _refused(f"refers to {reference!r:.80}, which is not one of its own parts, such as #/$defs/NAME")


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
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, repeated = value[0], min(value[1], _LONG_TEXT), value[2]
            width = repeated.getwidth()[0]
            if width and least <= most and least * width <= _MOST_PATTERN_CHARS:
                return float(most - least + 1) * math.pow(_paths(repeated), most)
    return math.inf
