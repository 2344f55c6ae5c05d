"""What tuning saves on questions that it has not seen, and how often it certifies a cascade."""

import sys
from random import Random
from statistics import median

from benchmarks import recordings
from earlyvote.review.tuning import ModelRecordings, Setting, Trials, tune
from earlyvote.voting.rules import Rule


def saving(seed: int, quick: bool = False) -> float:
    """Tune on half of MATH-500, one seeded model an id. Gives the share of samples saved on the rest."""
    random = Random(seed)
    by_model = [{row.id: row for row in recordings.load("math500", m)} for m in recordings.models("math500")]
    rows = [random.choice(by_model)[key] for key in sorted(by_model[0])]
    random.shuffle(rows)
    half = len(rows) // 2
    best = tune(ModelRecordings("seen", rows[:half]), max_changed=0.02, seed=seed, quick=quick).recommended
    if best is None:
        return 0.0
    unseen = Trials(ModelRecordings("unseen", rows[half:]), seed=seed, orders=1 if quick else None)
    tuned, default = unseen.outcome(recordings.setting_of(best)), unseen.outcome(Setting(Rule()))
    return float(1 - tuned.samples.mean() / default.samples.mean())


def cascades_recommended(task: str, max_changed: float) -> int:
    strong, cheap = recordings.pair(task)
    tunings = (tune(strong, cheap, max_changed=max_changed, seed=seed, quick=True) for seed in range(100))
    return sum(bool(found.recommended and "first" in found.recommended.settings) for found in tunings)


def main() -> None:
    savings = [saving(seed) for seed in range(100)]
    reached = sum(share >= 0.25 for share in savings)
    print(
        f"MATH-500: 25% fewer samples in {reached} of 100 splits (target 60); median {median(savings):.0%}."
    )
    for task, limit in (("math500", 0.01), ("math500", 0.02), ("gpqa_diamond", 0.01), ("gpqa_diamond", 0.03)):
        seeds = cascades_recommended(task, limit)
        print(f"{recordings.TASKS[task]} at {limit:.0%}: a cascade is recommended on {seeds} of 100 seeds.")
    sys.exit(reached < 60)


if __name__ == "__main__":
    main()
