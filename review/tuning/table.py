"""Sums up what each setting did as one row, beside one sample and the full vote."""

from functools import lru_cache
from statistics import NormalDist

from earlyvote.review.tuning.results import Candidate
from earlyvote.review.tuning.settings import ONE_SAMPLE, Setting
from earlyvote.review.tuning.trials import Trials
from earlyvote.voting.statistics import CONFIDENCE, upper_bound

ENOUGH_GOLD = 100
"""With fewer gold answers than this, seeing no gain from voting says little."""
_bound = lru_cache(maxsize=4096)(upper_bound)


class Table(dict[Setting, Candidate]):
    """A setting is replayed when it is first looked up."""

    def __init__(self, trials: Trials, max_changed: float) -> None:
        self._trials, self._max_changed = trials, max_changed
        self._one, self._full = trials.outcome(ONE_SAMPLE), trials.outcome(trials.full_vote)
        self.with_gold = len(self._full.right)

    def __missing__(self, setting: Setting) -> Candidate:
        trials = self._trials
        options = setting.options(trials.reference, self._max_changed)
        outcome = trials.outcome(setting)
        changed, cost = outcome.changed_trials, outcome.cost.mean()
        self[setting] = Candidate(
            label=setting.label(trials.reference),
            flags=[
                word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", str(value))
            ],
            settings=options,
            mean_samples=outcome.samples.mean(),
            mean_first_samples=outcome.first_samples.mean(),
            mean_batches=outcome.batches.mean(),
            # Rounding lets equal costs tie, whichever way they were summed.
            cost_vs_fixed=round(cost / self._full.cost.mean(), 9),
            cost_vs_one_sample=round(cost / self._one.cost.mean(), 9),
            usd_per_question=cost if trials.priced and trials.counts_tokens else None,
            changed=changed,
            changed_share=changed / trials.count,
            changed_bound=_bound(changed, trials.count),
            accuracy=outcome.right.mean() if self.with_gold else None,
        )
        return self[setting]

    def voting_pays(self) -> bool | None:
        """Not if one sample is shown to give the same answers. Else the gain on the gold answers decides."""
        if self[ONE_SAMPLE].changed_bound <= self._max_changed:
            return False
        if self.with_gold < 2:
            return None
        gains = self._full.right.mean(axis=1) - self._one.right.mean(axis=1)
        if gains.mean() > NormalDist().inv_cdf(CONFIDENCE) * gains.std(ddof=1) / self.with_gold**0.5:
            return True
        return False if gains.mean() <= 0 and self.with_gold >= ENOUGH_GOLD else None
