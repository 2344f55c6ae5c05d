"""Many calls in flight, more workers, and larger jobs.

python -m benchmarks.scale [in-flight] [workers] [large]
"""

import statistics
import sys
import time

import redis

from benchmarks import rig
from tests.support.site import wait_until

CALLS = 3_000


def in_flight(model):
    for flags in (["--concurrency", CALLS], []):
        with rig.cluster(model.url(5)) as site:
            (worker,) = site.start_workers(1, *flags)
            run = site.start_run(rig.write_questions(site, 200_000))
            with rig.peak_megabytes(worker.pid) as peak:
                with rig.stopwatch() as ramp:
                    wait_until(lambda: time.sleep(1) or max(model.books()["occupancy"]) >= 0.9 * CALLS, 300)
                time.sleep(60)
            mean = statistics.fmean(model.books()["occupancy"])
            run.kill()
        limit = f"--concurrency {CALLS}" if flags else "no limit set"
        print(f"{limit}: 90% after {ramp[0]:.0f} s, then {mean:.0f} calls in flight, {peak[0]} MB")
        time.sleep(6)
        model.books()


def workers(model):
    rates = {}
    for count in (1, 2, 4):
        with rig.cluster(model.url(0.5)) as site:
            site.start_workers(count, "--concurrency", 50)
            rig.succeed(site, site.start_run(rig.write_questions(site, 3_000 * count)))
            ((rates[count],),) = site.sql("SELECT total / (ended_at - started_at) FROM jobs")
        print(f"{count} x 50 calls: {rates[count]:.0f}/s, {rates[count] / rates[1] / count:.0%} of linear")


def large(model, sizes=(100_000, 1_000_000)):
    first = None
    for size in sizes:
        with rig.cluster(model.url(0.05)) as site:
            (worker,) = site.start_workers(1, "--concurrency", 512)
            parts = {"worker": [worker.pid], "redis": [site.redis.pid], "postgres": [site.postgres.pid]}
            file = rig.write_questions(site, size)
            with rig.cpu_of(**parts) as used, rig.peak_megabytes(worker.pid) as peak:
                rig.succeed(site, site.start_run(file), 7200)
            ((seconds, disk),) = site.sql(
                "SELECT ended_at - started_at, pg_database_size(current_database()) FROM jobs"
            )
            redis_peak = redis.from_url(site.redis.url).info("memory")["used_memory_peak"] / 2**20
        each = 1000 * seconds / size
        first = first or each
        cpu = ", ".join(f"{name} {1000 * spent / size:.2f}" for name, spent in used.items())
        print(f"{size:,} questions: {each:.2f} ms each ({each / first:.2f} times); CPU ms each: {cpu}")
        print(
            f"  worker {peak[0]} MB, Redis {redis_peak:.0f} MB, disk {disk / size / 1000:.1f} KB each",
            flush=True,
        )
        model.books()


if __name__ == "__main__":
    with rig.Model() as model:
        for name in sys.argv[1:] or ["in-flight", "workers", "large"]:
            {"in-flight": in_flight, "workers": workers, "large": large}[name](model)
