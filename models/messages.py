"""What the coordinator and the workers say to each other."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

DRAIN_SECONDS = 20
"""How long calls in flight have to come back once a process has been asked to stop."""
Purpose = Literal["answer", "audit", "warmup", "probe", "discarded"]


class Prompt(NamedTuple):
    """A row's own part of the prompt: `text`, or a ready-made chat."""

    text: str
    choices: list[str] | None
    messages: list[dict[str, str]] | None

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(message["content"]) for message in self.messages or ())


class Vote(NamedTuple):
    """A stored sample without its text. The names are those of the `samples` columns."""

    vote: str | None
    shown: str | None
    finish: str
    digest: int
    length: int
    prompt_tokens: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    job: int
    bought_at: float


@dataclass(slots=True)
class Order:
    """Slots of one series to buy. Its id is the series, a dot, and a mark of its own."""

    id: str
    job: int
    stage: int
    slots: list[int]
    prompt: Prompt
    purpose: Purpose
    begun: bool
    """Whether a question that has samples already is waiting for it. Such orders go first."""
    seen: list[int]
    """Digests of the series' earlier texts, by which a copy is noticed."""


def series_of(order_id: str) -> str:
    return order_id.partition(".")[0]


@dataclass(slots=True)
class Brief:
    """What a worker must know of a job to fill its orders."""

    settings: str
    identities: list[str]
    revision: int
    priority: int
    concurrency: int | None
    """This worker's share of the job's calls in flight."""
    budgeted: bool
    keeps_copies: bool
    urgent: bool


@dataclass(slots=True)
class Pack:
    briefs: dict[int, Brief] = field(default_factory=dict)
    orders: list[Order] = field(default_factory=list)


class Halt(NamedTuple):
    """Why a job cannot go on. It is void once the job has a later revision."""

    job: int
    revision: int
    kind: str
    cause: str


@dataclass(slots=True)
class Report:
    """How an order ended. `running` says instead that it is still being filled, after Redis lost it."""

    order: str
    end: Literal["filled", "failed", "returned", "lost", "running"]
    votes: dict[int, Vote] = field(default_factory=dict)
    error: str | None = None
    halt: Halt | None = None
    running: tuple[int, list[int]] | None = None
    """The job and the slots."""


@dataclass(slots=True)
class WorkerInfo:
    """A worker's heartbeat."""

    taking_orders: bool
    offered: list[str]
    default_room: int
    rooms: dict[str, int]
    in_flight: dict[str, int]
    notices: dict[str, str]
    errors: dict[str, int]


PACK = TypeAdapter(Pack)
REPORTS = TypeAdapter(list[Report])
WORKER_INFO = TypeAdapter(WorkerInfo)
