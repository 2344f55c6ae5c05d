"""A tuning in the terminal: the conclusion first, then the table and the curve."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from earlyvote import tuning_report as report
from earlyvote.review.tuning import Candidate, Tuning

CURVE_WIDTH, CURVE_HEIGHT = 64, 11
MARKS = {"one sample": "1", "full vote": "F", "best estimate": "E", "current": "C", "recommended": "R"}
"""Where two marks fall on one spot, the later shows."""
STYLES = {"recommended": "bold green", "current": "yellow", "best estimate": "cyan"}


def print_tuning(tuning: Tuning, console: Console, *, every_setting: bool = False) -> None:
    first, *others = tuning.conclusions
    console.print(Text(first, style="bold"))
    if command := report.run_command(tuning):
        console.print(Text(f"\n  {command}", style="green"), soft_wrap=True)
    for sentence in others:
        console.print(Text(f"\n{sentence}"))
    console.print(
        Padding(_table(tuning, tuning.candidates if every_setting else tuning.highlights()), (1, 0))
    )
    console.print(Text(_curve(tuning)), no_wrap=True, overflow="crop")
    console.print(
        Text(f"\n{report.scope(tuning)}{'' if every_setting else ' --all lists them.'}", style="dim")
    )


def _table(tuning: Tuning, rows: list[Candidate]) -> Table:
    columns = report.columns(tuning)
    figures = [Column(name.replace(" ", "\n", 1), justify="right", no_wrap=True) for name in columns]
    setting = Column("Setting", overflow="fold")
    table = Table(
        "", setting, *figures, Column("Test", no_wrap=True), box=box.SIMPLE_HEAD, padding=0, show_edge=False
    )
    for row in rows:
        roles = tuning.roles(row)
        label = row.label
        if len(tuning.first_models) == 1 and "first" in row.settings:
            label = "cheap" + label.removeprefix(tuning.first_models[0])
        marks, name = "".join(MARKS[role] for role in roles), Text(label)
        style = STYLES.get(roles[0]) if roles else None
        table.add_row(
            marks, name, *(show(row) for show in columns.values()), report.STATUSES[row.status], style=style
        )
    return table


def _curve(tuning: Tuning) -> str:
    measure, rows = report.measures(tuning)[0], tuning.highlights()
    x_axis, y_axis = report.axes(tuning, rows, measure)

    def column(x: float) -> int:
        return round(x_axis.place(x) * (CURVE_WIDTH - 1))

    def line(y: float) -> int:
        return round((1 - y_axis.place(y)) * (CURVE_HEIGHT - 1))

    named = [(role, row) for role in MARKS for row in rows if role in tuning.roles(row)]
    grid = [[" "] * CURVE_WIDTH for _ in range(CURVE_HEIGHT)]
    for mark, row in [*(("•", row) for row in rows), *((MARKS[role], row) for role, row in named)]:
        x, y = report.place(tuning, row, measure)
        grid[line(y)][column(x)] = mark
    heights = {line(tick): y_axis.show(tick) for tick in y_axis.ticks}
    ticks = ""
    for tick in x_axis.ticks:
        ticks = f"{ticks:<{column(tick)}}{x_axis.show(tick)} "
    return "\n".join(
        [
            y_axis.title,
            *(f"{heights.get(at, ''):>7} │{''.join(cells)}".rstrip() for at, cells in enumerate(grid)),
            f"{'':8}└{'─' * CURVE_WIDTH}",
            f"{'':9}{ticks}",
            f"{'':9}{x_axis.title:^{CURVE_WIDTH}}",
            f"{'':9}{'  '.join(f'{MARKS[role]} {role}' for role, _ in reversed(named))}",
        ]
    )
