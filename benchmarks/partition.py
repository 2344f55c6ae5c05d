"""Three workers on hosts of their own, one of which is cut off midway and later let back.

python -m benchmarks.partition [--cut SECONDS] [--questions N]      (Linux, as root, with iproute2)

The hosts are network namespaces on one bridge. The bridge and the servers are in a fourth, so nothing here
can reach the machine's own network, or be reached from it.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack

from aiohttp import web

from benchmarks import rig
from benchmarks.faults import expected
from tests.support.model_server import ModelServer, answer_after_arrow
from tests.support.site import wait_until

SERVERS = "10.77.0.1"
WORKERS, CALLS_A_WORKER, CALL_SECONDS = 3, 16, 0.5
SECONDS_BEFORE_THE_CUT, MOST_SECONDS = 8, 300


class BridgedModel(ModelServer):
    async def _start(self):
        await super()._start()
        await web.TCPSite(self._runner, SERVERS, 0).start()
        self.url = f"http://{SERVERS}:{self._runner.addresses[-1][1]}/v1"


def ip(command, inside=()):
    subprocess.run([*inside, "ip", *command.split()], check=True)


class Host(ExitStack):
    """A namespace without a name, which goes with the last process in it."""

    def __init__(self, number):
        super().__init__()
        self.name = f"host{number}"
        keeper = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
        holder = self.enter_context(subprocess.Popen(keeper, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if not holder.stdout.readline():
            raise SystemExit("Cannot make a network namespace.")
        self._inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        ip(f"link add {self.name} type veth peer name eth0 netns {holder.pid}")
        ip(f"link set {self.name} master bridge0 up")
        for command in (
            f"address add 10.77.0.{number + 2}/24 dev eth0",
            "link set eth0 up",
            "link set lo up",
        ):
            ip(command, self._inside)

    def start_worker(self, site):
        """Its key tells the model server which host is calling."""
        self.log = site.folder / f"{self.name}.log"
        command = [sys.executable, "-m", "earlyvote", "worker", "--concurrency", str(CALLS_A_WORKER)]
        with self.log.open("wb") as log:
            environment = site.env | {"OPENAI_API_KEY": self.name}
            self.worker = subprocess.Popen(
                [*self._inside, *command], cwd=site.folder, env=environment, stderr=log
            )
        self.enter_context(self.worker)
        self.callback(self.worker.kill)

    def cut_off(self):
        """Both ends of the link stay up, so packets vanish and connections hang."""
        ip(f"link set {self.name} nomaster")

    def let_back(self):
        ip(f"link set {self.name} master bridge0")


def make_network():
    ip("link set lo up")
    ip("link add bridge0 address 02:00:00:00:00:01 type bridge")
    ip(f"address add {SERVERS}/24 dev bridge0")
    ip("link set bridge0 up")


def run_through_a_cut(patterns, cut_seconds):
    sales = []

    def by_slot(call):
        call.dealt = call.body["seed"]
        host = call.headers["Authorization"].split()[-1]
        sales.extend((time.monotonic(), host, (call.prompt, call.dealt + n)) for n in range(call.n))
        return answer_after_arrow(call)

    with ExitStack() as stack:
        model = stack.enter_context(BridgedModel(by_slot, delay=CALL_SECONDS))
        site = stack.enter_context(rig.cluster(model.url, SERVERS))
        site.env |= {"NO_PROXY": SERVERS, "no_proxy": SERVERS}
        hosts = [stack.enter_context(Host(number)) for number in range(WORKERS)]
        for host in hosts:
            host.start_worker(site)
        wait_until(lambda: all("worker_started" in host.log.read_text() for host in hosts))
        rows = [{"question": f"q{n} => {','.join(each)}"} for n, each in enumerate(patterns)]
        run, victim = site.start_run(rows, "--audit", 0, "--seed", 0), hosts[0]
        wait_until(lambda: any(host == victim.name for _, host, _ in sales))
        time.sleep(SECONDS_BEFORE_THE_CUT)
        victim.cut_off()
        cut, cut_at = time.monotonic(), time.strftime("%H:%M:%S")
        time.sleep(cut_seconds)
        victim.let_back()
        back = time.monotonic()
        ran = site.finish_run(run, MOST_SECONDS)
        print(f"The log of the worker that was cut off, from {cut_at} for {cut_seconds:g} s:")
        print(*(line[:200] for line in victim.log.read_text().splitlines()[:40]), "", sep="\n")
        report_times(sales, victim, cut, back)
        return report_counts(site, ran, patterns, len(sales)) and victim.worker.poll() is None


def report_times(sales, victim, cut, back):
    held = {slot for at, host, slot in sales if host == victim.name and at < cut}
    moved = [at - cut for at, host, slot in sales if host != victim.name and slot in held]
    span = f"{min(moved):.1f} to {max(moved):.1f} s after the cut" if moved else "never"
    print(f"its calls in flight ({len(moved)} samples) were made again by the others: {span}")
    others = [at for at, host, _ in sales if host != victim.name and cut < at < back]
    gap = max(b - a for a, b in zip([cut, *others], [*others, back], strict=True))
    print(f"longest time with no call from the others: {gap:.1f} s")
    # Requests that hung on the way arrive when the link is back: only a slot sold once is new work.
    times_sold = Counter(slot for _, _, slot in sales)
    again = [
        at - back for at, host, slot in sales if host == victim.name and at > back and times_sold[slot] == 1
    ]
    print(f"new work reached it {min(again):.1f} s after it was let back" if again else "it got no more work")
    late = sum(host == victim.name and at > back and times_sold[slot] > 1 for at, host, slot in sales)
    print(f"samples sold to it after that, and to another too: {late}")


def report_counts(site, ran, patterns, sold):
    wanted = [expected(pattern) for pattern in patterns]
    ((stored,),) = site.sql("SELECT count(*) FROM samples")
    ((doubled,),) = site.sql("SELECT count(*) - count(DISTINCT position) FROM results")
    lost = len(patterns) - sum(row["status"] in ("answered", "unsettled") for row in ran.rows)
    wrong = sum((row["samples"], row["votes"]) != tally for row, tally in zip(ran.rows, wanted, strict=True))
    needed = sum(samples for samples, _ in wanted)
    print(f"exit status {ran.code}; lost: {lost}; doubled: {doubled}")
    print(f"tallies unlike an undisturbed run's: {wrong}")
    print(f"samples needed {needed:,}, stored {stored:,}")
    print(f"bought twice: {sold - needed:,} ({sold / needed - 1:.2%})")
    return not (ran.code or lost or doubled or wrong or stored != needed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cut", type=float, default=30, metavar="SECONDS")
    parser.add_argument("--questions", type=int, default=3_500)
    options = parser.parse_args()
    inside = f"from benchmarks.partition import isolated; isolated({options.questions}, {options.cut})"
    os.execvp("unshare", ["unshare", "--net", sys.executable, "-c", inside])


def isolated(questions, cut_seconds):
    make_network()
    rng = random.Random(0)
    shares = [rng.choice([1, 1, 0.9, 0.6]) for _ in range(questions)]
    patterns = [["7" if rng.random() < share else rng.choice("89") for _ in range(20)] for share in shares]
    raise SystemExit(not run_through_a_cut(patterns, cut_seconds))


if __name__ == "__main__":
    main()
