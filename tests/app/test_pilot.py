import random

import pytest

from benchmarks import recordings
from earlyvote.cli.forecast import scale_up
from earlyvote.voting.rules import Rule
from earlyvote.voting.tally import walk
from tests.support.site import PRICES


@pytest.mark.skipif(not recordings.FOLDER.is_dir(), reason=recordings.ABSENT)
@pytest.mark.parametrize("task", recordings.TASKS)
def test_a_pilots_range_holds_the_true_total_19_times_in_20(task):
    rows = [row for model in recordings.models(task) for row in recordings.load(task, model)]
    costs = [sum(row.tokens[: walk(Rule(), row.answers).poll.n]) for row in rows] * 20
    dice, total = random.Random(0), sum(costs)
    for size in (30, 100):
        ranges = [scale_up(dice.sample(costs, size), len(costs)) for _ in range(400)]
        held = sum(each.low <= total <= each.high for each in ranges) / len(ranges)
        assert held >= 0.95


def test_a_dry_run_and_a_pilot_foresee_the_full_run_which_buys_nothing_twice(site, model):
    site.configure(m=PRICES)
    rows = [{"question": f"q{n} => {'1' if n % 4 else '1,2,1'}"} for n in range(300)]
    flags = ("--json", "--audit", "0")
    projection = site.run(rows, *flags, "--pilot", "60").summary["projection"]
    piloted = model.samples_sold
    preview = site.run(rows, *flags, "--dry-run").summary
    assert (preview["new"], preview["reused"], model.samples_sold) == (240, 60, piloted)

    full = site.run(rows, *flags).summary
    assert (full["reused_samples"], full["samples"]) == (piloted, model.samples_sold)
    assert preview["cost"][0] <= full["spend"] <= preview["cost"][1]
    for name, truth in {"samples": full["samples"], "cost": full["comparison"]["cost"]}.items():
        assert 0.6 * truth < projection[name]["low"] < truth < projection[name]["high"] < 1.5 * truth
