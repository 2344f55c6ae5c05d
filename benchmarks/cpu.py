"""CPU a question, beside a plain asyncio script, textbook Celery and bespokelabs-curator.

python -m benchmarks.cpu [--questions N] [--celery] [--curator PYTHON]
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import rig
from tests.support.site import wait_until

PEERS = Path(__file__).parent / "peers"
CALL_SECONDS, CONCURRENCY = 0.05, 64
CELERY_PROCESSES = 16


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def peer(site, *command, python=sys.executable):
    """The CPU that the peer says its work took, start-up left out, and that of its whole process."""
    before = children_cpu()
    done = subprocess.run(
        [python, PEERS / command[0], *map(str, command[1:])],
        cwd=site.folder,
        env=site.env,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    return float(done.stdout.split()[-1]) if done.stdout else 0, children_cpu() - before


def on_cluster(url, questions, concurrency):
    with rig.cluster(url) as site:
        (worker,) = site.start_workers(1, "--concurrency", concurrency)
        rig.succeed(site, site.start_run(rig.write_questions(site, 5, start=10**7), "--audit", 0))
        file = rig.write_questions(site, questions)
        with rig.cpu_of(worker=[worker.pid], redis=[site.redis.pid], postgres=[site.postgres.pid]) as used:
            rig.succeed(site, site.start_run(file, "--audit", 0))
    return used


def textbook_celery(url, questions):
    with rig.cluster(url) as site:
        site.sql("CREATE TABLE textbook_samples (question text, text text)")
        site.sql("CREATE TABLE textbook_results (question text PRIMARY KEY, answer text)")
        command = [
            sys.executable,
            "-m",
            "celery",
            "-q",
            "-A",
            "textbook_celery",
            "worker",
            "-c",
            str(CELERY_PROCESSES),
        ]
        worker = subprocess.Popen(
            command, cwd=PEERS, env=site.env | {"C_FORCE_ROOT": "1"}, stderr=subprocess.DEVNULL
        )

        def answer(count, start, total):
            peer(site, "textbook_celery.py", rig.write_questions(site, count, start=start))
            wait_until(
                lambda: time.sleep(0.5) or site.sql("SELECT count(*) FROM textbook_results") == [(total,)],
                900,
            )

        try:
            answer(50, 10**7, 50)
            with rig.cpu_of(all=[worker.pid, site.redis.pid, site.postgres.pid]) as used:
                answer(questions, 0, questions + 50)
        finally:
            worker.terminate()
            worker.wait()
    return used["all"]


def show(name, milliseconds, remark):
    print(f"{name:<16} {milliseconds:6.2f}  {remark}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=20_000)
    parser.add_argument("--seconds", type=float, default=CALL_SECONDS, help="how long a call takes")
    parser.add_argument("--concurrency", type=int, default=CONCURRENCY)
    parser.add_argument("--celery", action="store_true", help="also run textbook Celery")
    parser.add_argument(
        "--curator", metavar="PYTHON", help="the Python of an environment with bespokelabs-curator"
    )
    options = parser.parse_args()
    count, concurrency, few = options.questions, options.concurrency, max(1, options.questions // 20)
    with rig.Model() as model:
        for honours_n in (True, False):
            url = model.url(options.seconds, honours_n)
            print(f"\nA server that {'honours' if honours_n else 'ignores'} n. CPU ms a question:")
            with rig.embedded(url) as site:
                file = rig.write_questions(site, count)
                plain, plain_whole = (
                    1000 * each / count
                    for each in peer(site, "plain_script.py", file, honours_n, concurrency)
                )
                show("plain script", plain, f"{model.books()['samples'] / count:.2f} samples a question")
                before = children_cpu()
                rig.succeed(site, site.start_run(file, "--audit", 0, "--concurrency", concurrency))
                embedded = 1000 * (children_cpu() - before) / count
                show("embedded", embedded, f"{embedded / plain_whole:.2f} of the script, start-ups included")
            model.books()
            parts = {
                name: 1000 * seconds / count for name, seconds in on_cluster(url, count, concurrency).items()
            }
            ours, samples = sum(parts.values()), model.books()["samples"] / count
            split = ", ".join(f"{name} {ms:.2f}" for name, ms in parts.items())
            show("cluster", ours, f"{ours / plain:.2f} of the script ({split}), {samples:.2f} samples")
            if options.celery:
                theirs = 1000 * textbook_celery(url, few) / few
                show("textbook Celery", theirs, f"the cluster takes 1/{theirs / ours:.0f} of it")
            if options.curator:
                with rig.embedded(url) as site:
                    arguments = (rig.write_questions(site, few), round(few * samples), concurrency)
                    theirs = 1000 * peer(site, "curator_run.py", *arguments, python=options.curator)[0] / few
                show("curator", theirs, f"the cluster takes {ours / theirs:.2f} of it")
            model.books()


if __name__ == "__main__":
    main()
