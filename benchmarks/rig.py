"""What the speed benchmarks share: the model server, a cluster, questions, and meters."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import psutil

from tests.support.services import Postgres, Redis
from tests.support.site import PRICES, Site


class Model(ExitStack):
    def __init__(self, host="127.0.0.1"):
        super().__init__()
        command = [sys.executable, "-m", "benchmarks.speed_server", host]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.callback(process.kill)
        self._origin = f"http://{host}:{int(process.stdout.readline())}"

    def url(self, seconds, honours_n=True, spread=0):
        return f"{self._origin}/{'n' if honours_n else 'single'}/{seconds}/{spread}/v1"

    def books(self):
        """What it has sold since the last look."""
        return json.load(build_opener(ProxyHandler({})).open(f"{self._origin}/books"))


def question(number):
    return (
        f"Question {number}: a crate holds {number} parts, and none are taken out. How many parts are in it?"
    )


def write_questions(site, count, name="in.jsonl", start=0):
    with open(site.folder / name, "w") as file:
        file.writelines(
            f'{{"id": "q{n}", "question": "{question(n)}"}}\n' for n in range(start, start + count)
        )
    return name


@contextmanager
def embedded(model_url):
    with tempfile.TemporaryDirectory() as folder, Site(folder, model_url) as site:
        site.configure(m=PRICES)
        yield site


@contextmanager
def cluster(model_url, host="127.0.0.1"):
    """Postgres with its defaults, and Redis append-only as docker-compose.yml runs it."""
    with (
        Postgres(durable=True, host=host) as postgres,
        Redis("--appendonly", "yes", host=host) as redis,
        embedded(model_url) as site,
    ):
        site.postgres, site.redis = postgres, redis
        yield site.join(postgres.create_database(), redis.url)


def cpu(pid):
    """Seconds used by a process and its descendants, ended ones included."""
    root, seconds = psutil.Process(pid), 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


@contextmanager
def cpu_of(**groups):
    """Yields a dict that, after the block, has the seconds used by each group of process ids."""
    used = {name: -sum(map(cpu, pids)) for name, pids in groups.items()}
    yield used
    for name, pids in groups.items():
        used[name] += sum(map(cpu, pids))


@contextmanager
def peak_megabytes(*pids):
    """Yields a list that holds each process's largest resident size so far."""
    peaks, done = [0] * len(pids), threading.Event()

    def watch():
        while not done.wait(0.1):
            for index, pid in enumerate(pids):
                with suppress(psutil.NoSuchProcess):
                    peaks[index] = max(peaks[index], psutil.Process(pid).memory_info().rss // 2**20)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peaks
    finally:
        done.set()
        thread.join()


@contextmanager
def stopwatch():
    """Yields a list that, after the block, holds its seconds."""
    seconds, began = [], time.perf_counter()
    yield seconds
    seconds.append(time.perf_counter() - began)


def succeed(site, process, seconds=3600):
    ran = site.finish(process, seconds)
    if ran.code:
        raise SystemExit(ran.err)
    return ran


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]
