"""A broker that delivers twice, and late."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager

import redis

_MARK = b" "


@contextmanager
def repeat_messages(url, share=1.0, latest=1.0, seed=0):
    """Pushes Celery messages and reports a second time, up to `latest` seconds on.

    Yields their counts by kind.
    """
    client, repeated, done, rng = (
        redis.from_url(url, protocol=2),
        Counter(),
        threading.Event(),
        random.Random(seed),
    )
    late = []
    # MONITOR shows each push as it happens, even one that a waiting worker pops at once.
    watcher = client.connection_pool.get_connection()
    watcher.send_command("MONITOR")
    watcher.read_response()

    def watch():
        while not done.is_set():
            if watcher.can_read(0.02):
                line = watcher.read_response()
                _, _, words = line.partition(b'] "')
                if (
                    words[:5] in (b"LPUSH", b"RPUSH")
                    and not words.endswith(_MARK + b'"')
                    and rng.random() < share
                ):
                    command, key, message = words[:-1].split(b'" "', 2)
                    message = message.decode("unicode_escape").encode("latin-1")
                    late.append(
                        (time.monotonic() + rng.choice([0, rng.uniform(0, latest)]), command, key, message)
                    )
            for each in [each for each in late if each[0] <= time.monotonic()]:
                late.remove(each)
                _, command, key, message = each
                client.execute_command(command.decode(), key, message + _MARK)
                tasks = [
                    task for task in ("earlyvote.sample", "earlyvote.coordinate") if task.encode() in message
                ]
                repeated[tasks[0] if tasks else "report"] += 1

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield repeated
    finally:
        done.set()
        thread.join()
        watcher.disconnect()
