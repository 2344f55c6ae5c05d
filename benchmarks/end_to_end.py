"""The default rule against a fixed 20, through `earlyvote run` on the public recordings."""

import sys
from collections import Counter
from statistics import fmean

from benchmarks import recordings
from benchmarks.recorded_server import Row, questions, recorded_site
from tests.support.model_server import ModelServer

ORDERS = {"aime2024": 12, "aime2025": 12, "gpqa_diamond": 4, "math500": 1}
"""Small tasks are dealt in more orders, so that each has about 4,000 rows."""
MOST_SAMPLES, MOST_POINTS_LOST = 5.5, 0.25


def sold_beyond_counted(server: ModelServer, asked: list[Row], results: list[Row]) -> list[tuple[int, int]]:
    """(sold, counted) for each question where the two differ."""
    sold = Counter[str]()
    for (_, prompt), count in server.sold.items():
        sold[prompt.rpartition("\n")[2]] += count
    pairs = [(sold[row["question"]], result["samples"]) for row, result in zip(asked, results, strict=True)]
    return [(bought, counted) for bought, counted in pairs if bought != counted]


def main() -> None:
    asked = [
        row
        for task, orders in ORDERS.items()
        for model in recordings.models(task)
        for order in range(orders)
        for row in questions(task, order, model)
    ]
    with recorded_site() as (site, server):
        default = site.finish_run(site.start_run(asked, "--json"), 1800)
        sold, audited = server.samples_sold, sold_beyond_counted(server, asked, default.rows)
        fixed = site.finish_run(site.start_run(asked, "--rule", "fixed", "--audit", "0"), 1800)

    print("| task | rows | samples | accuracy | fixed 20 | points |\n|---|---|---|---|---|---|")
    table = {}
    for task, name in recordings.TASKS.items():
        ours, full = ([row for row in ran.rows if row["task"] == task] for ran in (default, fixed))
        accuracies = [100 * fmean(bool(row["correct"]) for row in rows) for rows in (ours, full)]
        table[name] = [len(ours), fmean(row["samples"] for row in ours), *accuracies]
    table["mean"] = [fmean(column) for column in zip(*table.values(), strict=True)]
    for name, (rows, samples, early, full) in table.items():
        print(f"| {name} | {rows:,.0f} | {samples:.2f} | {early:.2f}% | {full:.2f}% | {early - full:+.2f} |")

    counted = sum(row["samples"] for row in default.rows)
    for_audits = sum(line["samples"] for line in default.summary["spent"] if line["purpose"] == "audit")
    print(f"\nSold {sold:,}; counted {counted:,}; {for_audits:,} for audits, on {len(audited)} questions.")
    _, samples, early, full = table["mean"]
    if sold != counted + for_audits or any(bought != 20 for bought, _ in audited):
        sys.exit("The server sold samples that neither a result nor an audit counts.")
    if samples > MOST_SAMPLES or full - early > MOST_POINTS_LOST:
        sys.exit(f"Missed the target of {MOST_SAMPLES} samples within {MOST_POINTS_LOST} points.")


if __name__ == "__main__":
    main()
