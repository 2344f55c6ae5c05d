"""Replays the public recordings through the real rules, and checks the figures in their README."""

import re
import sys
from typing import NamedTuple

import numpy as np

from benchmarks import recordings
from earlyvote.review.tuning import Setting, Trials
from earlyvote.review.tuning.stages import Floats
from earlyvote.voting.rules import MOST_SAMPLES, Rule, Step


class PlainBeta(Rule):
    """`beta` as published: it goes on even when the samples left cannot change the winner."""

    def step(self, n: int, top: int, second: int) -> Step:
        return Step(min(Rule("beta", MOST_SAMPLES).step(n, top, second).more, self.n_max - n))


RULES = {
    "fixed 1": Rule("fixed", 1),
    "fixed 5": Rule("fixed", 5),
    "fixed 10": Rule("fixed", 10),
    "ratio 0.65": Rule("ratio"),
    "ratio 0.75": Rule("ratio", tau=0.75),
    "beta 0.95": PlainBeta("beta"),
    "beta 0.95, as run": Rule("beta"),
    "flip 0.01": Rule("flip"),
    "lead 2": Rule(lead=2),
    "lead 3": Rule(),
    "lead 4": Rule(lead=4),
}
CASCADES = [
    ("math500", recordings.CHEAP, 9, recordings.STRONG, 32),
    ("math500", "gpt-oss-20b", 1, "qwen3-30b-a3b-thinking-2507", 1),
    ("gpqa_diamond", recordings.CHEAP, 9, recordings.STRONG, 32),
]
PUBLISHED_ORDERS = 20


class Figure(NamedTuple):
    value: float
    slack: float
    """Four standard errors of the gap to a replay in other random orders, plus rounding."""


def figure(values: Floats, rounding: float) -> Figure:
    questions, orders = values.shape
    variance = values.var(axis=1, ddof=1).mean() / questions * (1 / orders + 1 / PUBLISHED_ORDERS)
    return Figure(values.mean(), 4 * variance**0.5 + rounding)


def task_figures(task: str, orders: int) -> dict[str, list[Figure]]:
    """For each rule: mean samples, accuracy points against the full vote, and percent changed."""
    trials = Trials(recordings.pooled(task), orders=orders)
    full = trials.outcome(trials.full_vote)
    outcomes = {name: trials.outcome(Setting(rule)) for name, rule in RULES.items()}
    return {
        name: [
            figure(1.0 * own.samples, 0.005),
            figure(100.0 * own.right - 100.0 * full.right, 0.005),
            figure(100.0 * own.changed, 0.05),
        ]
        for name, own in outcomes.items()
    }


def published() -> dict[str, list[list[float]]]:
    """The README's tables: each row's first cell, with the numbers in each further cell."""
    lines = (recordings.FOLDER / "README.md").read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| ")]
    return {
        name: [list(map(float, re.findall(r"-?\d+\.\d+", cell))) for cell in cells] for name, *cells in rows
    }


def mismatches(task: str, figures: dict[str, list[Figure]]) -> list[str]:
    table, column = published(), list(recordings.TASKS).index(task)
    return [
        f"{name} on {task}: {ours.value:.2f} against {theirs}"
        for name in figures.keys() & table.keys()
        for ours, theirs in zip(figures[name], table[name][column], strict=True)
        if abs(ours.value - theirs) > ours.slack
    ]


def print_cascades() -> None:
    print("\n| task | cheap → strong | strong alone: cost, accuracy | cheap first: cost, accuracy |")
    print("|---|---|---|---|")
    for task, cheap, cheap_price, strong, strong_price in CASCADES:
        first = [recordings.priced(task, cheap, cheap_price)]
        trials = Trials(recordings.priced(task, strong, strong_price), first, reference=40, orders=100)
        sample = trials.outcome(trials.full_vote).cost.mean() / 40
        outcomes = [trials.outcome(Setting(Rule(n_max=40), model)) for model in (None, cheap)]
        cells = " | ".join(f"{own.cost.mean() / sample:.2f}, {own.right.mean():.1%}" for own in outcomes)
        print(f"| {recordings.TASKS[task]} | {cheap} → {strong} ({cheap_price} : {strong_price}) | {cells} |")


def main() -> None:
    figures = {task: task_figures(task, orders=100) for task in recordings.TASKS}
    print(f"| rule | {' | '.join(recordings.TASKS.values())} | mean |\n{'|---' * 6}|")
    for name in RULES:
        cells = [[own.value for own in figures[task][name]] for task in figures]
        shown = ("{:.2f} / {:+.2f} / {:.1f}%".format(*cell) for cell in [*cells, np.mean(cells, axis=0)])
        print(f"| {name} | {' | '.join(shown)} |")
    print_cascades()
    if wrong := [line for task in figures for line in mismatches(task, figures[task])]:
        sys.exit("\nThese differ from the published figures by more than chance:\n" + "\n".join(wrong))
    print(f"\nAll {len(RULES.keys() & published().keys())} published rules match within sampling error.")


if __name__ == "__main__":
    main()
