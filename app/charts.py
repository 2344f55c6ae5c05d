"""Small SVG charts, drawn on the server.

They take their ink from `currentColor`, and the CSS variables --chart-accent, --chart-current and
--chart-paper where a page sets them, so one drawing serves light and dark.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import ceil, floor, log, log10
from typing import Literal, NamedTuple

from markupsafe import Markup

WIDTH, HEIGHT = 560, 340
LEFT, RIGHT, TOP, BOTTOM = 54, WIDTH - 16, 30, HEIGHT - 46
LETTER_WIDTH, LINE_HEIGHT = 6.6, 14
LONGEST_LABEL = 36
ACCENT, CURRENT = "var(--chart-accent, #0f766e)", "var(--chart-current, #b45309)"
PAPER = "var(--chart-paper, #fff)"

Kind = Literal["faint", "plain", "accent", "current"]
Box = tuple[float, float, float, float]
_COLOURS = {"faint": "currentColor", "plain": "currentColor", "accent": ACCENT, "current": CURRENT}
_RADII = {"faint": 2, "plain": 3, "current": 5, "accent": 5.5}


class Point(NamedTuple):
    x: float
    y: float
    tip: str
    kind: Kind = "plain"
    label: str = ""


class Axis(NamedTuple):
    title: str
    ticks: list[float]
    place: Callable[[float], float]
    """A value's place along the axis, from 0 to 1."""
    show: Callable[[float], str]


def share_axis(title: str, values: Sequence[float]) -> Axis:
    """A linear axis of percentages, with round ticks that cover the values."""
    low, high = min(values), max(values)
    rough = max(high - low, 0.004) / 5
    step = next(size for unit in (1, 2, 5, 10) if (size := unit * 10 ** floor(log10(rough))) >= rough)
    first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
    if first == last:
        first, last = (first - 1, last) if first else (first, last + 1)
    ticks = [number * step for number in range(first, last + 1)]
    return Axis(title, ticks, lambda y: (y / step - first) / (last - first), lambda y: f"{y * 100:g}%")


def cost_axis(title: str, values: Sequence[float]) -> Axis:
    """A logarithmic axis, on which equal savings are equal distances. Values are clamped at 0.01."""
    low, high = max(min(values), 0.01) / 1.15, max(*values, 0.01) * 1.15
    rounds = (unit * 10.0**power for power, unit in product(range(-2, 6), (1, 2, 3, 5)))
    ticks = [tick for tick in rounds if low <= tick <= high]
    return Axis(title, ticks, lambda x: log(max(x, 0.01) / low) / log(high / low), lambda x: f"{x:g}")


def scatter(
    points: Sequence[Point],
    x_axis: Axis,
    y_axis: Axis,
    *,
    curve: Sequence[Point] = (),
    limit: tuple[float, str] | None = None,
) -> Markup:
    """Points, a line through `curve`, and a labelled dashed line at the height `limit`."""

    def at(point: Point) -> tuple[float, float]:
        return _across(x_axis, point.x), _down(y_axis, point.y)

    parts = list(_frame(x_axis, y_axis))
    taken: list[Box] = [(x - 4, y - 4, x + 4, y + 4) for x, y in (at(p) for p in points if p.kind != "faint")]
    if limit:
        y = _down(y_axis, limit[0])
        parts += [_line(LEFT, y, RIGHT, y, 0.6, "5 4"), _text(RIGHT, y - 5, limit[1], "end")]
        taken += [(LEFT, y, RIGHT, y), (RIGHT - len(limit[1]) * LETTER_WIDTH, y - 5 - LINE_HEIGHT, RIGHT, y)]
    path = " ".join("{:.1f},{:.1f}".format(*at(point)) for point in curve)
    parts.append(_tag("polyline", points=path, fill="none", stroke=ACCENT, stroke_width=1.5, opacity=0.6))
    parts += [_dot(point, *at(point)) for point in sorted(points, key=lambda point: _RADII[point.kind])]
    parts += [_label(point, *at(point), taken) for point in points if point.label]
    return _tag(
        "svg",
        Markup("\n").join(parts),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        role="img",
        aria_label=f"{y_axis.title} against {x_axis.title.lower()}",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def _across(axis: Axis, value: float) -> float:
    return LEFT + axis.place(value) * (RIGHT - LEFT)


def _down(axis: Axis, value: float) -> float:
    return BOTTOM - axis.place(value) * (BOTTOM - TOP)


def _frame(x_axis: Axis, y_axis: Axis) -> Iterator[Markup]:
    for tick in y_axis.ticks:
        y = _down(y_axis, tick)
        yield _line(LEFT, y, RIGHT, y, 0.12)
        yield _text(LEFT - 8, y + 4, y_axis.show(tick), "end")
    for tick in x_axis.ticks:
        x = _across(x_axis, tick)
        yield _line(x, BOTTOM, x, BOTTOM + 5, 0.4)
        yield _text(x, BOTTOM + 19, x_axis.show(tick), "middle")
    yield _text((LEFT + RIGHT) / 2, HEIGHT - 8, x_axis.title, "middle")
    yield _text(8, 14, y_axis.title, "start")


def _dot(point: Point, x: float, y: float) -> Markup:
    look: dict[str, str | float] = {
        "r": _RADII[point.kind],
        "fill": _COLOURS[point.kind],
        "opacity": 0.22 if point.kind == "faint" else 1,
    }
    return _tag("circle", _tag("title", point.tip), cx=x, cy=y, **look)


def _label(point: Point, x: float, y: float, taken: list[Box]) -> Markup:
    """Put the label in the nearest free place beside its point, and mark that place as taken."""
    label = point.label if len(point.label) <= LONGEST_LABEL else f"{point.label[: LONGEST_LABEL - 1]}…"
    width = len(label) * LETTER_WIDTH
    rises = [-5, 17, -19, 31, -33, 45, -47, 59]
    corners = [(left, y + rise) for rise in rises for left in (x + 7, x - 7 - width)]
    boxes = [(left, base - LINE_HEIGHT + 3, left + width, base + 2) for left, base in corners]

    def trouble(box: Box) -> int:
        outside = box[0] < LEFT or box[2] > WIDTH or box[1] < TOP - LINE_HEIGHT or box[3] > BOTTOM
        return 100 * outside + sum(
            a < box[2] and box[0] < c and b < box[3] and box[1] < d for a, b, c, d in taken
        )

    left, top, right, bottom = box = min(boxes, key=trouble)
    taken.append(box)
    edge, anchor = (left, "start") if left > x else (right, "end")
    halo = {"stroke": PAPER, "stroke_width": "3", "paint_order": "stroke", "stroke_linejoin": "round"}
    text = _tag("text", label, x=edge, y=bottom - 2, text_anchor=anchor, fill=_COLOURS[point.kind], **halo)
    far = min(abs(top - y), abs(bottom - y)) > LINE_HEIGHT
    return _line(x, y, edge, bottom if bottom < y else top, 0.4) + text if far else text


def _line(x1: float, y1: float, x2: float, y2: float, opacity: float, dashes: str = "none") -> Markup:
    look = {"stroke": "currentColor", "stroke_dasharray": dashes}
    return _tag("line", "", x1=x1, y1=y1, x2=x2, y2=y2, opacity=opacity, **look)


def _text(x: float, y: float, words: str, anchor: str) -> Markup:
    return _tag("text", words, x=x, y=y, text_anchor=anchor, fill="currentColor", opacity=0.72)


def _tag(name: str, content: str = "", /, **attributes: str | float) -> Markup:
    """An element whose values and content are escaped, unless they are Markup already."""
    pairs = (
        Markup(' {}="{}"').format(key.replace("_", "-"), value if isinstance(value, str) else round(value, 2))
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), content)
