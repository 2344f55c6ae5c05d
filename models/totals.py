"""A job's running sums, kept on its row so that no summary has to read its results."""

from pydantic import BaseModel


class Totals(BaseModel):
    statuses: dict[str, int] = {}
    samples: dict[int, int] = {}
    """Questions by how many samples they took. Like all below, this leaves failed questions out."""
    ratios: dict[int, int] = {}
    """Questions by their vote ratio in tenths, rounded down."""
    stop_reasons: dict[str, int] = {}
    answered_by: dict[str, int] = {}

    priced: bool = True
    """Whether the three costs are in USD. If not, they are in tokens and only their ratios mean anything."""
    cost: float = 0
    cost_single: float = 0
    """An estimate of the same questions at one sample of the main model each."""
    cost_fixed: float = 0
    """An estimate of them at `n_max` samples of the main model each."""

    reused_samples: int = 0
    reused_questions: int = 0
    oldest_reused: float | None = None

    changed_by_vote: int = 0
    """Questions whose answer is not their first sample's."""
    graded: int = 0
    correct: int = 0
    correct_single: int = 0
    """How many the first sample alone had right."""

    @property
    def questions(self) -> int:
        return sum(self.samples.values())

    @property
    def sample_count(self) -> int:
        return sum(samples * questions for samples, questions in self.samples.items())

    @property
    def mean_samples(self) -> float:
        return self.sample_count / (self.questions or 1)

    def add(self, other: "Totals") -> None:
        for name, theirs in other:
            mine = getattr(self, name)
            if isinstance(theirs, dict):
                mine.update({key: mine.get(key, 0) + count for key, count in theirs.items()})
            elif name == "priced":
                self.priced = mine and theirs
            elif name == "oldest_reused":
                self.oldest_reused = min(filter(None, (mine, theirs)), default=None)
            else:
                setattr(self, name, mine + theirs)
