"""Every feature at a usual size and at ten times that: does an item cost more in the larger one?

python -m benchmarks.width [--rows N] [--states ...]

A cell is the CPU µs an item at the larger size, in all processes but the model's, and its ratio to the
same at the usual size. Fixed costs make a ratio under 1, and quadratic work one near 10. A step on a
part of the rows, or on longer texts, is divided by the same size, so only its ratio means something.
"""

import argparse
import gc
import time
from functools import partial

from benchmarks import rig
from benchmarks.features import STATES, tour
from benchmarks.reading import WORKING
from earlyvote import Voter, adaptive_self_consistency, read_answer

TOO_STEEP = 2
TICKS = 0.03
"""Other processes' CPU time comes in ticks of 10 ms, so a step counts as at least this long."""
ENDINGS = {
    "auto": "So the answer is {}.",
    "number": "Answer: {}.5",
    "choice": "Answer: B ({})",
    "boolean": "Step {}.\nAnswer: yes",
    "math": "\\boxed{{\\frac{{\\sqrt{{{}}}}}{{3}}}}",
    "text": "Answer: Apollo {}",
    "json": '{{"total": {}}}',
}


def read_all(kind, texts):
    if None in [read_answer(text, kind) for text in texts]:
        raise SystemExit(f"An answer of kind {kind} was not read")


def library_steps(size):
    for kind, ending in ENDINGS.items():
        texts = [f"{WORKING}\n{ending.format(size + n)}" for n in range(size)]
        yield f"read {kind} answers", "library", partial(read_all, kind, texts)
        longer = [f"{WORKING * (size // 1000 or 1)}\n{ending.format(3 * size + n)}" for n in range(200)]
        yield f"read {kind} answers, longer texts", "library", partial(read_all, kind, longer)
    voter, questions = Voter(), range(size)
    yield "Voter", "library", lambda: [voter.vote(lambda q, n: [f"Answer: {q}"] * n, q) for q in questions]
    yield (
        "adaptive_self_consistency",
        "library",
        lambda: [adaptive_self_consistency(lambda q, n: [q] * n, q) for q in questions],
    )


def seconds_of(steps, pids=()):
    spent = {}
    for feature, interface, work in steps:
        gc.collect()
        with rig.cpu_of(others=pids) as used:
            began = time.process_time()
            work()
            own = time.process_time() - began
        spent[feature, interface] = max(own + used["others"], TICKS if pids else 0)
    return spent


def through_a_site(model, state, size):
    with tour(model, state, size) as made:
        return seconds_of(made.steps(), made.pids)


def table(measures, usual):
    """Prints it, and returns the steps that grow too steeply."""
    steep, lines = [], {}
    for name, measure in measures.items():
        small, large = measure(usual), measure(10 * usual)
        for step, seconds in large.items():
            ratio = seconds / small[step] / 10
            lines.setdefault(step, []).append(f"{1e5 * seconds / usual:.0f} µs, {ratio:.1f}")
            steep += [f"{', '.join(step)}, {name}"] * (ratio > TOO_STEEP)
    print(f"\n| Feature | Through | {' | '.join(measures)} |\n{'|---' * (2 + len(measures))}|")
    for step, cells in lines.items():
        print(f"| {' | '.join([*step, *cells])} |", flush=True)
    return steep


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000, help="the usual size")
    parser.add_argument("--states", nargs="+", choices=STATES, default=STATES)
    options = parser.parse_args()
    seconds_of(library_steps(10))  # Imports are paid for here.
    steep = table({"no database": lambda size: seconds_of(library_steps(size))}, options.rows)
    with rig.Model() as model:
        steep += table(
            {state: partial(through_a_site, model, state) for state in options.states}, options.rows
        )
    if steep:
        raise SystemExit("\nGrows faster than its input:\n" + "\n".join(steep))


if __name__ == "__main__":
    main()
