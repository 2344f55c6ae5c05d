"""A tuning as charts, as table cells, and as one self-contained HTML page."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from earlyvote import charts
from earlyvote.review.tuning import Candidate, Tuning
from earlyvote.words import counted

Measure = Literal["accuracy", "changed_share"]
TITLES: dict[Measure, str] = {"accuracy": "Accuracy", "changed_share": "Answers changed"}
STATUSES = {
    "certified": "certified",
    "failed": "failed",
    "too_few": "too few",
    "not_reached": "not reached",
    "not_in_order": "",
}


def html_report(tuning: Tuning) -> str:
    source = (Path(__file__).parent / "templates" / "tuning_report.html").read_text(encoding="utf-8")
    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return pages.from_string(source).render(
        tuning=tuning,
        scope=scope(tuning),
        charts=[tuning_chart(tuning, measure) for measure in measures(tuning)],
        columns=columns(tuning),
        statuses=STATUSES,
        command=run_command(tuning),
    )


def scope(tuning: Tuning) -> str:
    """What was replayed, in one line."""
    cheap = f", with {', '.join(tuning.first_models)} asked first or not" if tuning.first_models else ""
    return (
        f"{tuning.model}{cheap}: {len(tuning.candidates)} settings replayed on "
        f"{counted(tuning.questions, 'question')} against the full vote of {tuning.reference}. "
        f"Cost is counted in {tuning.cost_basis.replace('usd', 'USD')}."
    )


def run_command(tuning: Tuning) -> str | None:
    if tuning.recommended is None:
        return None
    return f"earlyvote run FILE -o OUT {shlex.join(['--model', tuning.model, *tuning.recommended.flags])}"


def columns(tuning: Tuning) -> dict[str, Callable[[Candidate], str]]:
    """The table's figures: each heading, and how a candidate shows under it."""
    shown: dict[str, Callable[[Candidate], str]] = {
        "Samples": lambda row: f"{row.mean_samples:.2f}",
        "Batches": lambda row: f"{row.mean_batches:.2f}",
        f"Cost vs {tuning.reference}": lambda row: f"{row.cost_vs_fixed:.1%}",
        "Cost vs 1": lambda row: f"{row.cost_vs_one_sample:.1f}×",
        "Changed": lambda row: f"{row.changed_share:.2%}",
        "95% bound": lambda row: f"{row.changed_bound:.2%}",
    }
    if tuning.questions_with_gold:
        shown["Accuracy"] = lambda row: f"{row.accuracy:.1%}"
    return shown


def measures(tuning: Tuning) -> list[Measure]:
    return ["accuracy", "changed_share"] if tuning.questions_with_gold else ["changed_share"]


def place(tuning: Tuning, row: Candidate, measure: Measure) -> tuple[float, float]:
    """Where a candidate lies on the curve. Two models' samples are not alike, so cascades go by cost."""
    return row.cost_vs_one_sample if tuning.first_models else row.mean_samples, getattr(row, measure)


def axes(tuning: Tuning, rows: list[Candidate], measure: Measure) -> tuple[charts.Axis, charts.Axis]:
    xs, ys = zip(*(place(tuning, row, measure) for row in rows), strict=True)
    limit = [tuning.max_changed] if measure == "changed_share" else []
    across = "Cost, in samples of the strong model" if tuning.first_models else "Samples a question"
    return charts.cost_axis(across, xs), charts.share_axis(TITLES[measure], [*ys, *limit])


def tuning_chart(tuning: Tuning, measure: Measure = "changed_share") -> Markup:
    """Every candidate, a line through the best at each cost, and the recommended and current settings."""
    points = [_point(tuning, row, measure) for row in tuning.candidates]
    sign = 1 if measure == "accuracy" else -1
    curve: list[charts.Point] = []
    for point in sorted(points, key=lambda point: (point.x, -sign * point.y)):
        if not curve or sign * point.y > sign * curve[-1].y:
            curve.append(point)
    limit = (tuning.max_changed, f"limit {tuning.max_changed * 100:g}%")
    return charts.scatter(
        points,
        *axes(tuning, tuning.candidates, measure),
        curve=[*curve, curve[-1]._replace(x=max(point.x for point in points))],
        limit=limit if measure == "changed_share" else None,
    )


def _point(tuning: Tuning, row: Candidate, measure: Measure) -> charts.Point:
    roles = tuning.roles(row)
    kind: charts.Kind = "current" if "current" in roles else "plain" if roles else "faint"
    if row == (tuning.recommended or tuning.best_estimate):
        kind = "accent"
    x, y = place(tuning, row, measure)
    tip = f"{row.label}: {row.mean_samples:.2f} samples, {TITLES[measure].lower()} {y:.2%}"
    return charts.Point(x, y, tip, kind, ", ".join(roles))
