"""Start-up, the delay added to a lone question, a small job behind a large one, and an idle worker.

python -m benchmarks.responsiveness
"""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise

from benchmarks import rig
from earlyvote import Client
from tests.support.serving import Serving
from tests.support.site import wait_until

CALL_SECONDS = 0.05
LONE_QUESTIONS = 300
IDLE_SECONDS = 20


def median_seconds(action, times=7):
    def once(turn):
        with rig.stopwatch() as seconds:
            action(turn)
        return seconds[0]

    return statistics.median(once(turn) for turn in range(times))


def start_up(model):
    with rig.embedded(model.url(0)) as site:
        # As after an ordinary install, where the source has been compiled.
        site.env.pop("PYTHONDONTWRITEBYTECODE", None)
        site.env["PYTHONPYCACHEPREFIX"] = str(site.folder / "compiled")

        def python(*arguments):
            return lambda _: subprocess.run(
                [sys.executable, *arguments], env=site.env, check=True, capture_output=True
            )

        def one_question(turn):
            site.env["EARLYVOTE_HOME"] = str(site.folder / f"home{turn * new_home}")
            rig.succeed(site, site.start_run(rig.write_questions(site, 1, start=20 * (turn + 10 * new_home))))

        print(f"python itself                {median_seconds(python('-c', 'pass')):.3f} s")
        print(f"earlyvote --help             {median_seconds(python('-m', 'earlyvote', '--help')):.3f} s")
        library = "from earlyvote import adaptive_self_consistency, read_answer"
        print(f"import earlyvote             {median_seconds(python('-c', 'import earlyvote')):.3f} s")
        print(f"with the library's names     {median_seconds(python('-c', library)):.3f} s")
        for new_home in (True, False):
            home = "new " if new_home else "used"
            print(f"one question, {home} home      {median_seconds(one_question):.2f} s")


def lone_questions(model, site, where):
    """Through the client and the HTTP API, so the whole way is counted: request, queue, calls, reply."""
    server = Serving(site)
    with Client(server.url, server.token("bench")) as client:
        client.ask(rig.question(0), model="m")
        model.books()
        waits = {}
        for number in range(1, LONE_QUESTIONS + 1):
            with rig.stopwatch() as seconds:
                client.ask(
                    f"Hard {rig.question(number)}" if number % 2 else rig.question(number), model="m", audit=0
                )
            waits[number] = seconds[0]
    site.stop(server.process)
    calls = defaultdict(list)
    for number, began, ended in model.books()["spans"]:
        calls[number].append((began, ended))
    added = [1000 * (waits[n] - sum(b - a for a, b in spans)) / len(spans) for n, spans in calls.items()]
    gaps = [1000 * (after[0] - before[1]) for spans in calls.values() for before, after in pairwise(spans)]
    for name, values in (("added a batch, end to end", added), ("between two batches", gaps)):
        median, p99 = statistics.median(values), rig.percentile(values, 0.99)
        print(f"{where}, {name}: median {median:.1f} ms, p99 {p99:.1f} ms")


def behind_a_large_job(model, site):
    site.cli("submit", rig.write_questions(site, 100_000, start=1_000), "--model", "m")
    wait_until(lambda: site.sql("SELECT max(finished) FROM jobs")[0][0] > 3_000)
    model.books()
    job = site.cli(
        "submit", rig.write_questions(site, 10, "small.jsonl"), "--model", "m", "--fresh"
    ).out.strip()
    query = f"SELECT created_at, ended_at FROM jobs WHERE id = '{job}' AND status = 'done'"
    ((created, ended),) = wait_until(lambda: site.sql(query))
    first_call = min(began for number, began, _ in model.books()["spans"] if number < 10)
    start, end = first_call - created, ended - created
    print(f"10 questions behind 100,000: first call after {start:.2f} s, done after {end:.2f} s")


def idle(site, worker, where):
    time.sleep(2)
    with rig.cpu_of(worker=[worker.pid]) as used:
        time.sleep(IDLE_SECONDS)
    print(f"{where}, an idle worker: {used['worker'] / IDLE_SECONDS:.2%} of a core")


def main():
    with rig.Model() as model:
        start_up(model)
        with rig.embedded(model.url(CALL_SECONDS)) as site:
            lone_questions(model, site, "embedded")
            idle(site, *site.start_workers(1), "embedded")
        with rig.cluster(model.url(CALL_SECONDS)) as site:
            idle(site, *site.start_workers(1), "cluster")
            lone_questions(model, site, "cluster")
            behind_a_large_job(model, site)


if __name__ == "__main__":
    main()
