"""What tuning finds. `model_dump` of a `Tuning` is the JSON that `earlyvote tune --json` prints."""

from typing import Literal

from pydantic import BaseModel, computed_field

from earlyvote.review.tuning.certify import Status


class Candidate(BaseModel):
    """One setting, replayed on every trial. Means are for one question, and shares run from 0 to 1."""

    label: str
    flags: list[str]
    """The arguments to give `earlyvote run`."""
    settings: dict[str, str | int | float]
    mean_samples: float
    mean_first_samples: float
    """The cheap model's part of `mean_samples`."""
    mean_batches: float
    cost_vs_fixed: float
    cost_vs_one_sample: float
    usd_per_question: float | None
    changed: int
    """Answers that differ from the reference vote."""
    changed_share: float
    changed_bound: float
    """The exact 95% bound for this setting taken alone. Only `certified` allows for trying many."""
    accuracy: float | None
    status: Status = "not_in_order"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def certified(self) -> bool:
        return self.status == "certified"


class Tuning(BaseModel):
    model: str
    first_models: list[str]
    questions: int
    """Trials: the distinct questions that were replayed."""
    questions_with_gold: int
    too_short: int
    """Questions left out for having fewer samples than the reference."""
    unmatched: int
    """Questions left out because a cheap model lacks them."""
    fields: list[str]
    reference: int
    max_changed: float
    seed: int
    orders: int
    """Means and accuracy are over this many orders of each question. `changed` counts the first alone."""
    cost_basis: Literal["usd", "tokens", "samples"]
    """With "samples" the recordings hold no token counts, and prices only weigh one model against another."""
    recommended: Candidate | None
    more_questions_needed: int
    """How many more questions it takes to certify anything; 0 once something is recommended."""
    best_estimate: Candidate
    """The cheapest rung reached by going on while the changed share, not its bound, is within the limit."""
    more_questions_for_estimate: int
    """The fewest more questions that could certify `best_estimate`."""
    current: Candidate | None
    one_sample: Candidate
    full_vote: Candidate
    voting_pays: bool | None
    """None when the recordings cannot tell."""
    conclusions: list[str] = []
    candidates: list[Candidate]
    """Cheapest first."""

    def frontier(self) -> list[Candidate]:
        """The candidates that change fewer answers than every cheaper one."""
        best: list[Candidate] = []
        for candidate in self.candidates:
            if not best or candidate.changed < best[-1].changed:
                best.append(candidate)
        return best

    def roles(self, candidate: Candidate) -> list[str]:
        """What a candidate is to the reader: recommended, current and so on."""
        named = {
            "recommended": self.recommended,
            "best estimate": None if self.best_estimate.certified else self.best_estimate,
            "current": self.current,
            "one sample": self.one_sample,
            "full vote": self.full_vote,
        }
        return [role for role, holder in named.items() if holder and holder.flags == candidate.flags]

    def highlights(self) -> list[Candidate]:
        """The rows worth a first look: the frontier, each with a role, and where testing stopped."""
        frontier = self.frontier()
        return [
            row for row in self.candidates if row in frontier or self.roles(row) or row.status == "failed"
        ]
