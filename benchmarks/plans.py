"""The query plans behind every feature: which statements handle far more rows than they need?

python -m benchmarks.plans [--rows N] [--states ...]

Postgres logs each plan with its true counts, the worker's and the server's included. For SQLite, the
statements of the command line are explained, and a scan of a whole large table is listed.
"""

import argparse
import json
import re
from collections import Counter

from sqlalchemy import Engine, event

from benchmarks import rig
from benchmarks.features import STATES, tour

LOG_PLANS = (
    "session_preload_libraries = auto_explain",
    "auto_explain.log_min_duration = 0",
    "auto_explain.log_analyze = on",
    "auto_explain.log_timing = off",
    "auto_explain.log_format = json",
)
MOST_PASSES = 20
"""A feature may handle this many rows for each row of its job in one kind of statement."""
LARGE_SCAN = re.compile(r"SCAN (questions|results|samples|audits|suspects|feedback|generations)")
PLAN = re.compile(r"plan:\n\t(\{.*?\n\t\})", re.DOTALL)


def busiest(node):
    """The most rows that one node of the plan handled."""
    rows = node["Actual Rows"] + sum(count for name, count in node.items() if name.startswith("Rows Removed"))
    return max([rows * node["Actual Loops"], *map(busiest, node.get("Plans", ()))])


def outline(node, depth=1):
    what = " ".join(node[name] for name in ("Node Type", "Relation Name", "Index Name") if name in node)
    own = f"{'  ' * depth}{what}: {busiest(node | {'Plans': ()}):,.0f} rows, {node['Plan Rows']:,} expected\n"
    return own + "".join(outline(child, depth + 1) for child in node.get("Plans", ()))


def on_postgres(model, state, size):
    with (
        tour(model, state, size, *LOG_PLANS) as made,
        (made.site.postgres.folder / "server.log").open() as log,
    ):
        for feature, interface, work in made.steps():
            log.read()
            work()
            handled, worst = Counter(), {}
            for logged in map(json.loads, PLAN.findall(log.read())):
                text, plan = " ".join(logged["Query Text"].split()), logged["Plan"]
                handled[text] += busiest(plan)
                worst[text] = max(worst.get(text, plan), plan, key=busiest)
            if feature == "run" and not handled:
                raise SystemExit("Postgres logged no plans")
            for text, rows in handled.items():
                if rows > MOST_PASSES * size:
                    heading = f"{feature}, {interface}: {rows / size:.0f} rows a question"
                    yield f"{heading}\n  {text}\n{outline(worst[text])}"


def on_sqlite(model, state, size):
    scans = set()

    def explain(connection, cursor, statement, parameters, context, many):
        if not many and statement.startswith(("SELECT", "UPDATE", "DELETE", "WITH")):
            steps = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            scans.update(
                (step[3], " ".join(statement.split())) for step in steps if LARGE_SCAN.match(step[3])
            )

    with tour(model, state, size) as made:
        event.listen(Engine, "before_cursor_execute", explain)
        for feature, _, work in made.steps():
            scans.clear()
            work()
            yield from (f"{feature}: {scan}\n  {statement}\n" for scan, statement in sorted(scans))
        event.remove(Engine, "before_cursor_execute", explain)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--states", nargs="+", choices=STATES, default=STATES)
    options = parser.parse_args()
    with rig.Model() as model:
        for state in options.states:
            print(f"== {state}", flush=True)
            for finding in (on_sqlite if state == "embedded" else on_postgres)(model, state, options.rows):
                print(finding, flush=True)


if __name__ == "__main__":
    main()
