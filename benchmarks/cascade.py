"""A cheap model first, through `earlyvote run`: it pays on MATH-500, and pauses itself on GPQA."""

import sys
from statistics import fmean
from typing import NamedTuple

from benchmarks.recorded_server import Row, questions, recorded_site
from tests.support.site import Ran

ORDERS = range(10)
CASCADE = ("--first", "cheap", "--audit", "0.01")
LEAD = ("--audit", "0")
FIXED = ("--rule", "fixed", "--audit", "0")


class Bill(NamedTuple):
    cost: float
    """Everything but the warm-up."""
    audits: float
    warm_up: float
    accuracy: float
    paused: bool


def run(rows: list[Row], flags: tuple[str, ...]) -> Ran:
    with recorded_site() as (site, _):
        ran = site.run(rows, "--json", *flags, model="strong")
    if ran.code not in (0, 1) and "--ignore cascade" not in ran.err:
        sys.exit(ran.err)
    return ran


def bill(ran: Ran) -> Bill:
    audits, warm_up = (
        sum(line["cost"] for line in ran.summary["spent"] if line["purpose"] == purpose)
        for purpose in ("audit", "warmup")
    )
    accuracy = 100 * ran.summary["accuracy"]["voted"]
    return Bill(ran.summary["spend"] - warm_up, audits, warm_up, accuracy, ran.code == 3)


def math500() -> bool:
    print("| MATH-500 | cost | of which audits | warm-up | accuracy | paused |\n|---|---|---|---|---|---|")
    bills = []
    for name, flags in {"cascade": CASCADE, "lead 3": LEAD, "fixed 20": FIXED}.items():
        bills.append([bill(run(questions("math500", order), flags)) for order in ORDERS])
        cost, audits, warm_up, accuracy, paused = map(fmean, zip(*bills[-1], strict=True))
        print(f"| {name} | ${cost:.2f} | ${audits:.2f} | ${warm_up:.2f} | {accuracy:.2f}% | {paused:.0%} |")
    cascade, met = bills[0], not any(own.paused for own in bills[0])
    for name, other, most in (("lead 3", bills[1], 0.5), ("fixed 20", bills[2], 0.1)):
        shares = [ours.cost / theirs.cost for ours, theirs in zip(cascade, other, strict=True)]
        points = fmean(ours.accuracy - theirs.accuracy for ours, theirs in zip(cascade, other, strict=True))
        print(
            f"Against {name}: {fmean(shares):.1%} of the cost ({min(shares):.1%} to {max(shares):.1%}), "
            f"{points:+.2f} points."
        )
        met = met and fmean(shares) <= most and points >= -0.3
    return met


def gpqa(repeats: int) -> bool:
    """The task is repeated in other orders to make a longer file."""
    files = (
        [row for repeat in range(repeats) for row in questions("gpqa_diamond", order * repeats + repeat)]
        for order in ORDERS
    )
    summaries = [run(rows, CASCADE).summary for rows in files]
    paused = sum(summary["pause_kind"] == "cascade" for summary in summaries)
    done = [summary["finished"] for summary in summaries]
    print(
        f"GPQA, {summaries[0]['total']:,} rows: {paused} of {len(summaries)} runs paused, "
        f"with {min(done):,} to {max(done):,} rows done."
    )
    return paused == len(summaries)


if __name__ == "__main__":
    if not all([math500(), gpqa(1), gpqa(25)]):
        sys.exit("A target was missed.")
