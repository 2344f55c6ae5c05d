"""The voting loop for programs that call the model themselves."""

import json
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from earlyvote.voting.errors import InputError
from earlyvote.voting.outcome import conclude
from earlyvote.voting.reading import Kind, Reader
from earlyvote.voting.rules import PASSED_ON, AnyRule, Rule, Unanimity
from earlyvote.voting.schemas import as_json_schema, voted_fields
from earlyvote.voting.tally import Poll, Verdict

Q = TypeVar("Q")
A = TypeVar("A")
Generate = Callable[[Q, int], Iterable[Any]]
AsyncGenerate = Callable[[Q, int], Awaitable[Iterable[Any]]]


@dataclass(frozen=True)
class Result:
    answer: Any
    status: Verdict
    samples: int
    """Every sample bought, the cheap stage's included."""
    votes: dict[Any, Any]
    vote_ratio: float
    stop_reason: str
    answered_by: str
    """`first` if the cheap stage's answer stood, else `model`."""
    field_ratios: dict[str, float] | None = None


@dataclass(frozen=True)
class Voter:
    """Votes on questions under one rule.

    Answers are counted as they are, unless `kind`, `choices` or `schema` says how to read them from text.
    None is a sample with no answer.
    """

    rule: Rule = Rule()  # noqa: RUF009 (frozen)
    kind: Kind | None = None
    choices: Sequence[str] | None = None
    schema: Mapping[str, Any] | type | None = None
    vote_fields: Sequence[str] | None = None
    first_agree: int = 3

    def __post_init__(self) -> None:
        if not isinstance(self.rule, Rule):
            raise InputError(f'rule must be a Rule, such as Rule("lead", lead=2), not {self.rule!r}.')
        Unanimity(self.first_agree)
        schema = as_json_schema(self.schema)
        reads = self.kind or self.choices or schema
        reader = Reader(self.kind or "auto", self.choices, schema) if reads else None
        object.__setattr__(self, "_reading", (reader, voted_fields(schema, self.vote_fields)))

    def vote(self, generate: Generate[Q], question: Q, first: Generate[Q] | None = None) -> Result:
        """`generate(question, n)` returns n samples. With `first`, that cheaper model votes before it."""
        loop = self._loop(first is not None)
        step = next(loop)
        while not isinstance(step, Result):
            cheap, count = step
            step = loop.send((first if cheap and first else generate)(question, count))
        return step

    async def avote(
        self, generate: AsyncGenerate[Q], question: Q, first: AsyncGenerate[Q] | None = None
    ) -> Result:
        """As `vote`, for coroutine functions."""
        loop = self._loop(first is not None)
        step = next(loop)
        while not isinstance(step, Result):
            cheap, count = step
            batch = (first if cheap and first else generate)(question, count)
            if not isinstance(batch, Awaitable):
                raise InputError("avote needs a coroutine function. For a plain one, use vote.")
            step = loop.send(await batch)
        return step

    def _loop(self, cascade: bool) -> Generator[tuple[bool, int] | Result, Iterable[Any], None]:
        """Yields (ask the cheap model?, how many) and is sent the samples; yields the result last."""
        reader, fields = self.__dict__["_reading"]
        rules: list[AnyRule] = [Unanimity(self.first_agree), self.rule] if cascade else [self.rule]
        bought = 0
        for rule in rules:
            poll, keys, shown = Poll(fields), [], []
            while (step := poll.step(rule)).more:
                for sample in _whole_batch((yield rule is not self.rule, step.more), step.more):
                    key, spelling = _read(reader, sample)
                    poll.add(key)
                    keys.append(key)
                    shown.append(spelling)
            bought += poll.n
            if step.reason and step.reason != PASSED_ON:
                end = conclude(poll, keys, shown, reader.accepts if fields else None)
                by = "model" if rule is self.rule else "first"
                yield Result(
                    end.answer, end.status, bought, end.votes, end.ratio, step.reason, by, end.field_ratios
                )


def adaptive_self_consistency(
    generate_func: Callable[[Q, int], Iterable[A]],
    question: Q,
    n_min: int = 3,
    n_max: int = 20,
    tau: float = 0.65,
    batch_delta: int = 2,
) -> tuple[A | None, int]:
    """Sample until one answer holds a share `tau` of the votes. Returns it and the number of samples."""
    rule = Rule("ratio", n_max=n_max, n_min=n_min, batch_delta=batch_delta, tau=tau)
    result = Voter(rule).vote(generate_func, question)
    return result.answer, result.samples


def _whole_batch(returned: Iterable[Any], asked: int) -> list[Any]:
    if isinstance(returned, Coroutine):
        returned.close()
        raise InputError("generate_func is a coroutine function. Use: await Voter(...).avote(...)")
    if isinstance(returned, str | bytes | Mapping) or not isinstance(returned, Iterable):
        raise InputError(
            f"generate_func must return a list of {asked} answers, not {type(returned).__name__}."
        )
    batch = list(returned)
    if len(batch) != asked:
        raise InputError(f"generate_func was asked for {asked} answers but returned {len(batch)}.")
    return batch


def _read(reader: Reader | None, sample: Any) -> tuple[Any, Any]:
    if reader is None or sample is None:
        try:
            hash(sample)
        except TypeError:
            raise InputError(
                f"A {type(sample).__name__} cannot be counted: return strings or tuples."
            ) from None
        return sample, sample
    reading = reader.read(_as_text(sample, bool(reader.fields)))
    return (reading.key, reading.shown) if reading else (None, None)


def _as_text(sample: Any, has_schema: bool) -> str:
    """Clients with structured output hand back objects that are already parsed."""
    if isinstance(sample, str):
        return sample
    # Without a schema, a pydantic object is far likelier the client's whole response than an answer.
    if has_schema and hasattr(sample, "model_dump_json"):
        return str(sample.model_dump_json(by_alias=True))
    try:
        return json.dumps(sample, ensure_ascii=False)
    except (TypeError, ValueError):
        raise InputError(f"A {type(sample).__name__} cannot be read: return the completion's text.") from None
