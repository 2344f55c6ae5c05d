"""What the coordinator keeps in Redis between turns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter

from earlyvote.models.messages import Prompt, Purpose, Vote

BYTES_A_PLACE = 16_000


@dataclass(slots=True)
class Walk:
    """A question on its way through its stages, or an audit on its way to the full vote."""

    job: int
    position: int
    prompt: Prompt
    path: list[str]
    """The series of each stage."""
    stage: int = 0
    purpose: Purpose = "answer"
    gold: str | None = None
    audited: bool = False
    resumed: bool = False
    """Whether a batch of its samples was stored before it began."""
    passed: list[Vote] = field(default_factory=list)
    """The votes of the stage that passed the question on."""
    early_vote: str | None = None
    renews: list[str] = field(default_factory=list)
    """In a job that buys afresh, the reuse key of each stage."""

    @property
    def key(self) -> str:
        return f"{self.job}.{self.position}.{self.purpose}"

    @property
    def places(self) -> int:
        """How much of its job's window it takes up. The window bounds bytes as well as questions."""
        return 1 + self.prompt.size // BYTES_A_PLACE


class OpenOrder(NamedTuple):
    job: int
    slots: list[int]


@dataclass(slots=True)
class Series:
    """In Redis only while it has an open order."""

    votes: dict[int, Vote] = field(default_factory=dict)
    orders: dict[str, OpenOrder] = field(default_factory=dict)
    walks: dict[str, Walk] = field(default_factory=dict)

    def prefix(self) -> list[Vote]:
        """The votes from slot 0 up to the first gap."""
        known: list[Vote] = []
        while vote := self.votes.get(len(known)):
            known.append(vote)
        return known

    def missing(self, upto: int) -> list[int]:
        ordered = {slot for order in self.orders.values() for slot in order.slots}
        return [slot for slot in range(upto) if slot not in self.votes and slot not in ordered]


@dataclass(slots=True)
class Watch:
    """Counts over the latest finished questions, for the checks against false confidence."""

    trusted: bool = False
    admitted: int = 0
    questions: int = 0
    cut_off: int = 0
    unreadable: int = 0
    scattered: int = 0
    failed: int = 0
    error: str = ""


@dataclass(slots=True)
class Progress:
    """A job's admission. Every position up to `cursor` is finished or has a walk."""

    cursor: int = 0
    briefed: int = 0
    """The job's revision when the workers were last told of its controls."""
    live: int = 0
    orders: int = 0
    auditing: list[int] = field(default_factory=list)
    audits_checked: int = -1
    """The job's revision when it was last found to have no ready audit, or -1 if it may have one."""
    depth: int = 0
    """Which pass over the rows a job that covers all is on."""
    depth_total: int = 0
    prompt_size: int = 0
    warmed_up: bool = False
    watch: Watch = field(default_factory=Watch)
    losses: dict[str, int] = field(default_factory=dict)
    """How many workers died holding each unfinished series."""


SERIES = TypeAdapter(Series)
PROGRESS = TypeAdapter(Progress)
