"""How often a certified setting breaks its bound, over simulated tunings on the public recordings.

Each case is a population whose true changed shares are known from many replays. Its limit is set just
under one rung's true share, where a false certificate is likeliest.
"""

import sys
from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

from benchmarks import recordings
from earlyvote.review.tuning import ModelRecordings, Setting, Trials, tune


class Case(NamedTuple):
    task: str
    cascade: bool
    max_changed: float
    questions: int


CASES = [
    Case("aime2024", False, 0.02, 600),
    Case("aime2025", False, 0.028, 400),
    Case("gpqa_diamond", False, 0.025, 500),
    Case("gpqa_diamond", False, 0.01, 600),
    Case("math500", False, 0.02, 400),
    Case("math500", False, 0.0035, 900),
    Case("math500", True, 0.005, 1000),
    Case("gpqa_diamond", True, 0.05, 500),
]


def simulate(case: Case, tunings: int, truth_orders: int = 100) -> tuple[int, int]:
    """The tunings that certified something, and those that certified any setting beyond the limit."""
    strong, cheap = recordings.pair(case.task) if case.cascade else (recordings.pooled(case.task), [])
    population = Trials(strong, cheap, orders=truth_orders, seed=-1)

    @cache
    def breaks(setting: Setting) -> bool:
        return bool(population.outcome(setting).changed.mean() > case.max_changed)

    certified = broken = 0
    for seed in range(tunings):
        ids = Random(seed).choices([row.id for row in strong.recordings], k=case.questions)
        drawn = [_draw(model, ids) for model in (strong, *cheap)]
        tuning = tune(drawn[0], drawn[1:], max_changed=case.max_changed, seed=seed, quick=True)
        certified += tuning.recommended is not None
        broken += any(breaks(recordings.setting_of(row)) for row in tuning.candidates if row.certified)
    return certified, broken


def _draw(model: ModelRecordings, ids: list[str]) -> ModelRecordings:
    by_id = {row.id: row for row in model.recordings}
    return replace(model, recordings=recordings.renumbered([by_id[key] for key in ids]))


def main(tunings: int = 200) -> None:
    print("| traffic | limit | questions | certified something | broke the bound |\n|---|---|---|---|---|")
    total = 0
    for case in CASES:
        certified, broken = simulate(case, tunings)
        total += broken
        name = recordings.TASKS[case.task] + ", two models" * case.cascade
        print(f"| {name} | {case.max_changed:.2%} | {case.questions} | {certified} | {broken} |", flush=True)
    share = total / (tunings * len(CASES))
    print(f"\n{total} of {tunings * len(CASES)} tunings broke their bound: {share:.1%}, against at most 5%.")
    sys.exit(share > 0.05)


if __name__ == "__main__":
    main()
