"""A job as one turn sees it."""

from dataclasses import dataclass, field
from typing import Any

from earlyvote.coordinator.state import Progress, Walk
from earlyvote.models.catalog import Model
from earlyvote.models.jobs import Job
from earlyvote.models.plan import Plan
from earlyvote.models.results import Finished


@dataclass(slots=True)
class Active:
    job: Job
    plan: Plan
    progress: Progress
    models: list[Model]
    """The model of each stage."""
    attended: bool
    """Whether anyone can work on it in this turn."""
    recovering: bool
    """Whether Redis has just lost its orders, which workers may still be filling."""
    finished: list[Finished] = field(default_factory=list)
    audit_ends: dict[int, dict[str, Any]] = field(default_factory=dict)

    @property
    def identities(self) -> str:
        return " ".join(model.identity for model in self.models)

    @property
    def may_buy(self) -> bool:
        return self.attended and self.job.may_buy

    @property
    def idle(self) -> bool:
        return not (self.progress.live or self.progress.orders or self.progress.auditing)

    def enter(self, walk: Walk) -> None:
        if walk.purpose == "answer":
            self.progress.live += walk.places
        else:
            self.progress.auditing.append(walk.position)

    def leave(self, walk: Walk) -> None:
        if walk.purpose == "answer":
            self.progress.live -= walk.places
        else:
            self.progress.auditing.remove(walk.position)

    def readmit(self, walk: Walk) -> None:
        """Have a walk that left unfinished begin again from Postgres. Every recovery comes down to this."""
        if walk.purpose == "answer":
            self.progress.cursor = min(self.progress.cursor, walk.position - 1)
        else:
            self.progress.audits_checked = -1
