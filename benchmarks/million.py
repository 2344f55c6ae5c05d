"""`earlyvote submit` of a large file, and `earlyvote results` of as many finished rows.

python -m benchmarks.million [--rows N] [--xlsx-rows N] [--parts embedded postgres beside]
"""

import argparse
import resource
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks import rig
from earlyvote.files import read_records, write_table
from tests.support.site import wait_until

MOST_SECONDS, MOST_MEGABYTES = 60, 300
PARTS = ("embedded", "postgres", "beside")
ANSWER_ALL = """
INSERT INTO results (job, position, sequence, status, answer, vote, votes, samples, vote_ratio, stop_reason,
                     input_tokens, output_tokens, cost, answered_by, counted, finished_at)
SELECT job, position, position, 'answered', position, position, '{"' || position || '": 4, "0": 1}', 5, 0.8,
       'lead', 120, 2500, 0.01012, 'm', 5, 0
FROM questions WHERE job = (SELECT max(number) FROM jobs)
"""


def write_questions(path, rows):
    records = ({"id": f"ticket-{n:07}", "question": rig.question(n), "team": "billing"} for n in range(rows))
    write_table(path, ["id", "question", "team"], records)


def measured(site, *arguments):
    """What the command printed, and its figures. The CPU time includes that of Postgres."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    server = [site.postgres.pid] if hasattr(site, "postgres") else []
    with rig.cpu_of(postgres=server) as used, rig.stopwatch() as seconds:
        process = site.start(*arguments)
        with rig.peak_megabytes(process.pid) as peak:
            printed = rig.succeed(site, process).out
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before + used["postgres"]
    miss = "" if seconds[0] < MOST_SECONDS and peak[0] < MOST_MEGABYTES else " (a miss)"
    return printed.strip(), f"{seconds[0]:.0f} s ({cpu:.0f} s CPU), {peak[0]} MB{miss}"


def in_and_out(site, name, files):
    """Files of one size share one finished job, whose results are loaded by SQL."""
    submitted = {}
    for path in files:
        job, submitted[path] = measured(site, "submit", path, "--model", "m")
        # Or the next file, which has the same rows, would join this job.
        site.sql("UPDATE jobs SET status = 'cancelled'")
    site.sql(ANSWER_ALL)
    ((rows,),) = site.sql(
        f"UPDATE jobs SET status = 'done', finished = total WHERE id = '{job}' RETURNING total"
    )
    for path in files:
        out = site.folder / f"out{path.suffix}"
        _, exported = measured(site, "results", job, "-o", out)
        if (found := sum(row["status"] == "answered" for _, row in read_records(out))) != rows:
            raise SystemExit(f"{out.name} has {found} of {rows} answers")
        out.unlink()
        print(f"| {name} | {path.suffix} | {rows:,} | {submitted[path]} | {exported} |", flush=True)


def beside_a_run(model, path, questions=3_000):
    """SQLite has one writer, so a running job waits while the large one goes in."""
    with rig.embedded(model.url(0.25)) as site:
        run = site.start_run(rig.write_questions(site, questions), "--concurrency", 16, "--audit", 0)
        wait_until(lambda: time.sleep(0.2) or model.books()["calls"])
        _, figures = measured(site, "submit", path, "--model", "m")
        if run.poll() is not None:
            raise SystemExit(f"The run ended before the submission did.\n{run.printed()}")
        rig.succeed(site, run)
        ((stored, counted),) = site.sql("SELECT (SELECT count(*) FROM samples), sum(samples) FROM results")
        starts = sorted(began for _, began, _ in model.books()["spans"])
    print(f"\nSubmitted beside a run in one embedded home: {figures}")
    print(f"The run made no call for {max(b - a for a, b in pairwise(starts)):.1f} s at most,", end=" ")
    print(f"ended well, and counted {counted:,} of its {stored:,} samples")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--xlsx-rows", type=int, default=100_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, rig.Model() as model:
        large = [Path(folder, f"in.{format}") for format in ("csv", "jsonl", "parquet")]
        workbook = Path(folder, "in.xlsx")
        for path in large:
            write_questions(path, options.rows)
        write_questions(workbook, options.xlsx_rows)
        print("| Database | Format | Rows | `submit` | `results` |\n|---|---|---|---|---|")
        for name, place in (("embedded", rig.embedded), ("postgres", rig.cluster)):
            for files in (large, [workbook]) if name in options.parts else ():
                with place(model.url(0)) as site:
                    in_and_out(site, name, files)
        if "beside" in options.parts:
            beside_a_run(model, large[0])


if __name__ == "__main__":
    main()
