"""How templates show numbers, times and text of any length."""

import json
import time
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from statistics import median
from typing import Any, NamedTuple

from markupsafe import Markup

from earlyvote import charts
from earlyvote.models.plan import Plan
from earlyvote.review.audit_report import AuditReport
from earlyvote.review.queue import MOST_COUNTED
from earlyvote.review.tuning import Setting
from earlyvote.review.tuning.trials import USUAL_REFERENCE
from earlyvote.words import counted, duration, money

_MOST_COLUMNS, _MOST_RANGES = 25, 8
_MOST_DAYS, _FEWEST_DAYS = 30, 7


def clip(value: object, width: int = 80) -> str:
    """On one line. What is not text is shown as JSON."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    line = " ".join(text[: 10 * width].split())
    if len(line) <= width and len(text) <= 10 * width:
        return line
    last_space = line.rfind(" ", width * 3 // 4, width)
    return f"{line[: last_space if last_space > 0 else width - 1].rstrip(' ,.·')}…"


def share(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def ago(seconds: float) -> Markup:
    moment, age = datetime.fromtimestamp(seconds, UTC), time.time() - seconds
    words = "just now" if age < 120 else f"{duration(age)} ago" if age < 14 * 86400 else f"{moment:%d %b %Y}"
    stamps = moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M} UTC"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(*stamps, words)


def rule(plan: Plan) -> str:
    return Setting(plan.settings.stopping_rule()).label(USUAL_REFERENCE)


def words(code: str) -> str:
    return code if code == "n_max" else code.replace("_", " ")


def tenth(tenths: int) -> str:
    return "100%" if tenths == 10 else f"{tenths * 10}–{tenths * 10 + 9}%"


class Column(NamedTuple):
    low: int
    high: int
    questions: int


def columns(counts: Mapping[int, int], first: int, last: int) -> list[Column]:
    """A histogram with its gaps, and with neighbours joined if there would be too many."""
    first, last = min(first, *counts), max(last, *counts)
    span = last - first + 1
    width = 1 if span <= _MOST_COLUMNS else -(-span // _MOST_RANGES)
    return [
        Column(low, low + width - 1, sum(counts.get(key, 0) for key in range(low, low + width)))
        for low in range(first, last + 1, width)
    ]


class Timeline(NamedTuple):
    days: dict[date, AuditReport | None]
    axis: charts.Axis


def timeline(reports: Mapping[date, AuditReport], limit: float | None) -> Timeline | None:
    """A day with a handful of audits has a bound near 100%, which may run off the axis."""
    if not (audited := {day: report for day, report in reports.items() if report.audited}):
        return None
    last = max(audited)
    length = min(_MOST_DAYS, max(_FEWEST_DAYS, (last - min(audited)).days + 1))
    days = {(day := last - timedelta(back)): audited.get(day) for back in reversed(range(length))}
    shown = [report for report in days.values() if report]
    bounds = [report.upper_bound for report in shown]
    reach = [min(max(bounds), 4 * median(bounds)), *(report.changed_share or 0 for report in shown)]
    return Timeline(days, charts.share_axis("Changed", [0, limit or 0, *reach]))


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": ago,
    "clip": clip,
    "counted": counted,
    "duration": duration,
    "from_json": json.loads,
    "laid_out": lambda text: json.dumps(json.loads(text), indent=1, ensure_ascii=False),
    "limit": lambda value: f"{value * 100:g}%",
    "money": lambda usd: "unknown" if usd is None else money(usd),
    "number": "{:,}".format,
    "options": lambda values: [(value, words(value)) for value in values],
    "queued": lambda count: f"{count:,}{'+' if count == MOST_COUNTED else ''}",
    "rule": rule,
    "share": share,
    "tenth": tenth,
    "words": words,
}
GLOBALS: dict[str, Any] = {"columns": columns, "timeline": timeline}
