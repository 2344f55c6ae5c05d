"""A seeded run on three workers, with faults at random: what is lost, doubled or bought twice?

python -m benchmarks.faults [--seed N] [--faults N] [--questions N]
"""

import argparse
import random
import signal
import tempfile
import time
from collections import Counter
from itertools import pairwise

from earlyvote import Voter
from tests.support.faults import repeat_messages
from tests.support.model_server import ModelServer, answer_after_arrow
from tests.support.services import Postgres, Redis
from tests.support.site import Site

CALLS_A_WORKER = 16
PAST_A_LEASE = 16


class Cluster:
    """Each public method is a fault."""

    def __init__(self, site, postgres, redis, rng):
        self.site, self.postgres, self.redis, self.rng = site, postgres, redis, rng
        self.workers = self._start(3)
        self.run = self._submit()

    def _start(self, count):
        return self.site.start_workers(count, "--concurrency", CALLS_A_WORKER)

    def _submit(self):
        return self.site.start_run("in.jsonl", "--audit", 0, "--seed", 0)

    def _replace(self, how, count):
        for _ in range(count):
            self.workers.pop(self.rng.randrange(len(self.workers))).send_signal(how)
        self.workers += self._start(count)

    def kill_a_worker(self):
        self._replace(signal.SIGKILL, 1)

    def kill_all_workers(self):
        self._replace(signal.SIGKILL, 3)

    def terminate_a_worker(self):
        self._replace(signal.SIGTERM, 1)

    def kill_run(self):
        self.run.kill()
        self.run = self._submit()

    def freeze_a_worker(self):
        worker = self.rng.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(PAST_A_LEASE)
        worker.send_signal(signal.SIGCONT)

    def empty_redis(self):
        self._bounce(self.redis)

    def restart_postgres(self):
        self._bounce(self.postgres)

    def repeat_messages(self):
        with repeat_messages(self.redis.url, latest=3, seed=self.rng.random()):
            time.sleep(4)

    def _bounce(self, server):
        server.kill()
        time.sleep(self.rng.uniform(0, 3))
        server.start()


FAULTS = [name for name in vars(Cluster) if not name.startswith("_")]


def expected(pattern):
    votes = iter(pattern)
    result = Voter().vote(lambda _, n: [next(votes) for _ in range(n)], None)
    return result.samples, result.votes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--questions", type=int, default=10_000)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    shares = [rng.choice([1, 1, 0.9, 0.6]) for _ in range(options.questions)]
    patterns = [["7" if rng.random() < share else rng.choice("89") for _ in range(20)] for share in shares]
    faults = (FAULTS * options.faults)[: options.faults]
    rng.shuffle(faults)
    sales = []

    def by_slot(call):
        """The seed is the slot, so every question has one right tally however often a slot is bought."""
        sales.append(time.monotonic())
        call.dealt = call.body["seed"]
        return answer_after_arrow(call)

    # Slow enough that the job outlasts the faults.
    delay = 3 * CALLS_A_WORKER * 9 * options.faults / (1.9 * options.questions)
    with (
        ModelServer(by_slot, delay=delay) as model,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        tempfile.TemporaryDirectory() as folder,
        Site(folder, model.url) as site,
    ):
        site.join(postgres.create_database(), redis.url)
        site.write("in.jsonl", [{"question": f"q{n} => {','.join(each)}"} for n, each in enumerate(patterns)])
        cluster = Cluster(site, postgres, redis, rng)
        struck = Counter()
        for fault in faults:
            time.sleep(rng.uniform(1, 6))
            if cluster.run.poll() is not None:
                break
            print(f"{model.samples_sold:>6} sold: {fault.replace('_', ' ')}", flush=True)
            getattr(cluster, fault)()
            struck[fault] += 1
        model.delay = 0.05
        ran = site.finish_run(cluster.run, 600)
        ((stored,),) = site.sql("SELECT count(*) FROM samples")
        ((results, questions),) = site.sql("SELECT count(*), count(DISTINCT (job, position)) FROM results")

    wanted = [expected(pattern) for pattern in patterns]
    lost = options.questions - sum(row["status"] in ("answered", "unsettled") for row in ran.rows)
    wrong = sum((row["samples"], row["votes"]) != tally for row, tally in zip(ran.rows, wanted, strict=True))
    needed = sum(samples for samples, _ in wanted)
    print(f"\n{struck.total()} faults, exit status {ran.code}")
    print(f"lost: {lost}; doubled: {results - questions}; tallies unlike an undisturbed run's: {wrong}")
    print(f"samples needed {needed:,}, stored {stored:,}, sold {model.samples_sold:,}")
    print(f"bought twice: {model.samples_sold / needed - 1:.2%}")
    print(f"longest time with no call: {max(b - a for a, b in pairwise(sales)):.1f} s")
    raise SystemExit(bool(lost or wrong or results != options.questions or stored != needed))


if __name__ == "__main__":
    main()
