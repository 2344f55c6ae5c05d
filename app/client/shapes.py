"""What the client takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Required, Self, TypedDict

if TYPE_CHECKING:
    from pydantic import BaseModel

    from earlyvote.voting.reading import Kind
    from earlyvote.voting.rules import RuleName

Question = str | Mapping[str, Any]
"""The text alone, or a row: `question`, and optionally `id`, `choices`, `gold` and columns of your own."""
Status = Literal["running", "paused", "done", "cancelled"]


class Controls(TypedDict, total=False):
    budget: float | None
    cover_all: bool
    deadline: datetime | float | str | None
    priority: int
    concurrency: int | None
    ahead: int
    ignore: Sequence[Literal["unreadable", "disagreement", "failures", "copies", "cascade"]]


class Settings(Controls, total=False):
    model: str
    profile: str
    name: str
    fresh: bool
    first: str | None
    first_agree: int
    kind: "Kind"
    choices: Sequence[str]
    descriptions: Mapping[str, str]
    schema: "Mapping[str, Any] | type[BaseModel]"
    vote_fields: Sequence[str]
    system: str
    template: str
    instruction: bool
    reasoning: bool
    temperature: float
    max_tokens: int
    seed: int
    params: Mapping[str, Any]
    service_tier: str
    rule: "RuleName"
    n_max: int
    n_min: int
    batch_delta: int
    lead: int
    tau: float
    risk: float
    confidence: float
    give_up_after: int
    audit: float
    audit_samples: int
    max_changed: float


class Verdict(TypedDict, total=False):
    id: Required[str | int]
    correct: bool | None
    correction: Any
    comment: str | None


@dataclass(frozen=True)
class Answer:
    job: str
    id: str | int
    status: Literal["answered", "unsettled", "no_answer", "failed"]
    answer: Any
    """Text; with a schema, the object; with a pydantic model, an instance of it."""
    samples: int
    vote_ratio: float | None
    votes: dict[str, Any]
    stop_reason: str | None
    tokens: int
    cost: float | None
    error: str | None
    answered_by: str | None
    field_ratios: dict[str, float] | None
    explanation: str | None
    row: dict[str, Any] = field(repr=False)
    """The whole result row, with your own columns."""

    @classmethod
    def of(cls, job: str, row: dict[str, Any], schema: object) -> Self:
        values = {each.name: row.get(each.name) for each in fields(cls)} | {"job": job, "row": row}
        if row["answer"] is not None and hasattr(schema, "model_validate_json"):
            values |= _as_instance(schema, row["answer"])
        return cls(**values)  # type: ignore[arg-type]


def _as_instance(model: Any, answer: Any) -> dict[str, Any]:
    """A model's own validators can refuse what its JSON Schema lets through."""
    from pydantic import ValidationError
    from pydantic_core import to_json

    try:
        return {"answer": model.model_validate_json(to_json(answer))}
    except ValidationError as error:
        return {"answer": None, "status": "no_answer", "error": str(error)}


@dataclass(frozen=True)
class Progress:
    id: str
    name: str | None
    status: Status
    total: int
    finished: int
    statuses: dict[str, int]
    mean_samples: float
    spend: float | None
    pause_cause: str | None
    summary: dict[str, Any] = field(repr=False)
    """All that the server says of the job: costs by model, accuracy, audits."""

    @classmethod
    def of(cls, summary: dict[str, Any]) -> Self:
        return cls(**{each.name: summary[each.name] for each in fields(cls)[:-1]}, summary=summary)
