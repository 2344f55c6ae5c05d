"""Time and memory to write a table of results in each format, and to read it back as questions."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from earlyvote.files import FORMATS, QuestionFile, write_table
from earlyvote.models.rows import Layout


def record(number: int) -> dict[str, Any]:
    return {
        "id": f"ticket-{number:07}",
        "question": f"What is {number} plus {number % 97}? Explain briefly, then give the number.",
        "team": "billing",
        "status": "answered",
        "answer": str(number + number % 97),
        "samples": 5,
        "vote_ratio": 0.8,
        "votes": {str(number + number % 97): 4, "?": 1},
        "stop_reason": "lead",
        "tokens": 412,
        "cost": 0.000123,
        "error": None,
    }


def write(path: Path, rows: int) -> int:
    return write_table(path, list(record(0)), map(record, range(rows)))


def read(path: Path, rows: int) -> int:
    return sum(1 for _ in QuestionFile(path, Layout()))


def measure(step: Callable[[Path, int], int], path: Path, rows: int) -> str:
    start = time.process_time()
    if (handled := step(path, rows)) != rows:
        raise SystemExit(f"{path.name}: {handled} of {rows} rows")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{time.process_time() - start:.1f} s, {megabytes} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options = parser.parse_args()
    print("| Format | Write | Read |\n|---|---|---|")
    # A fresh process a step, so that each has its own peak of memory.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for format in options.formats:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"table.{format}")
                figures = [pool.submit(measure, step, path, options.rows).result() for step in (write, read)]
            print(f"| {format} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
