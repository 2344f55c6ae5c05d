"""What the sampler and every provider agree on. One `complete` is one call: providers never retry or wait."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from earlyvote.models.catalog import RESERVED_PARAMS
from earlyvote.voting.errors import EarlyvoteError

DEFAULT_TEMPERATURE = 0.7

Finish = Literal["stop", "length", "filtered", "refused", "other"]


@dataclass(frozen=True, slots=True)
class Request:
    """None means that the user set nothing. What is set here wins over the model's `params`."""

    messages: list[dict[str, str]]
    n: int = 1
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    first_slot: int = 0
    schema: dict[str, Any] | None = None
    service_tier: str | None = None
    params: dict[str, Any] = field(default_factory=dict)

    def settings(self, model_params: dict[str, Any]) -> dict[str, Any]:
        """All that the user set for this call. The token limit is `max_tokens`, however it was spelt."""
        own = {
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "seed": self.seed,
            "service_tier": self.service_tier,
        }
        settings: dict[str, Any] = {
            "max_tokens" if name == "max_completion_tokens" else name: value
            for source in (model_params, self.params, own)
            for name, value in source.items()
            if value is not None and name not in RESERVED_PARAMS
        }
        if "seed" in settings:
            settings["seed"] += self.first_slot
        return settings


class Choice(NamedTuple):
    """One sample. Only one that finished with "stop" may vote."""

    text: str
    reasoning: str
    finish: Finish


class Usage(NamedTuple):
    """For the whole call. Cached tokens are a part of the input tokens."""

    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Reply(NamedTuple):
    """At least one choice, and never more than were asked for."""

    choices: list[Choice]
    usage: Usage


class Provider(Protocol):
    @property
    def max_n(self) -> int:
        """The largest `n` worth asking for now. It falls when the server ignores, refuses or caps `n`."""

    async def complete(self, request: Request) -> Reply:
        """Raises only `CallError`s."""

    async def close(self) -> None: ...


class CallError(EarlyvoteError):
    """The message is short and holds no key. `maybe_billed`: the call was sent, and may have been served."""

    def __init__(self, message: str, *, maybe_billed: bool = False) -> None:
        super().__init__(message)
        self.maybe_billed = maybe_billed


class Adapted(CallError):
    """The provider has changed `max_n` or how it sends a parameter. Ask again, for at most `max_n`."""


class SlowDown(CallError):
    """The server is full. `wait` is how many seconds it asked for, if it said."""

    def __init__(self, message: str, wait: float | None = None, *, vague: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.vague = vague
        """A bare 503 is also what a gateway says when one request makes the server behind it fail."""


class CannotContinue(CallError):
    """No call will pass until a person changes something."""


class Forbidden(CannotContinue):
    """A 403: the key, unless a firewall or a moderator dislikes this one prompt."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        self.said = said


class BadQuestion(CallError):
    """This question will never pass. Others may."""


class PassingFault(CallError):
    """The same call may pass later."""


class TimedOut(PassingFault):
    """The deadline passed, which can mean that the server is queueing calls."""
