"""Draws docs/cost-accuracy.svg: cost against accuracy on MATH-500."""

from pathlib import Path

from benchmarks import recordings
from earlyvote import charts
from earlyvote.review.tuning import Setting, Trials
from earlyvote.voting.rules import Rule

CHART = Path(__file__).resolve().parents[1] / "docs" / "cost-accuracy.svg"
FIXED = {"one sample": 1, "fixed 5": 5, "fixed 10": 10, "fixed 20": 20}
SETTINGS: dict[str, tuple[Setting, charts.Kind]] = {
    "cascade": (Setting(Rule(), recordings.CHEAP), "accent"),
    "lead": (Setting(Rule()), "current"),
    "ratio": (Setting(Rule("ratio")), "plain"),
    "beta": (Setting(Rule("beta")), "plain"),
    **{name: (Setting(Rule("fixed", n)), "plain") for name, n in FIXED.items()},
}


def main() -> None:
    trials = Trials(*recordings.pair("math500"), orders=400)
    one_sample = trials.outcome(trials.full_vote).cost.mean() / trials.reference
    points = []
    for name, (setting, kind) in SETTINGS.items():
        outcome = trials.outcome(setting)
        cost, accuracy = float(outcome.cost.mean() / one_sample), float(outcome.right.mean())
        points.append(
            charts.Point(cost, accuracy, f"{name}: cost {cost:.2f}, accuracy {accuracy:.2%}", kind, name)
        )
        print(f"{points[-1].tip}, changed {outcome.changed.mean():.2%}")
    chart = charts.scatter(
        points,
        charts.cost_axis("Cost, in samples of the strong model", [point.x for point in points]),
        charts.share_axis("Accuracy on MATH-500", [point.y for point in points]),
        curve=[point for point in points if point.label in FIXED],
    )
    # A file shown as an image cannot take the page's colours, so it brings its own paper.
    CHART.write_text(
        str(chart).replace("<svg", '<svg style="background:#fff;color:#1c2024"', 1) + "\n", "utf-8"
    )


if __name__ == "__main__":
    main()
