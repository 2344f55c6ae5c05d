"""Real Postgres and Redis servers for tests and benchmarks, each on a free port and in its own folder.

with Postgres() as postgres, Redis() as redis:
    run(postgres.create_database(), redis.url)
"""

import functools
import glob
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from tests.support.programs import from_conda_forge, unprivileged, version_text

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 60
POSTGRES_FOLDERS = ["/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin"]

# Reads the server's current pid from a pipe, which closes however its owner dies, and then cleans up.
WATCHDOG = """
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then kill -s "$1" "$pid"; kill -s CONT "$pid"; sleep 2; fi
rm -rf "$2"
"""


def _major_version(program, **popen):
    found = re.search(r"(\d+)\.\d", version_text(program, **popen))
    return int(found[1]) if found else 0


@functools.cache
def postgres_folder():
    usual = [folder for pattern in POSTGRES_FOLDERS for folder in sorted(glob.glob(pattern), reverse=True)]
    for folder in map(Path, [*os.get_exec_path(), *usual]):
        if all(_major_version(folder / name, **unprivileged()) >= 14 for name in ("postgres", "initdb")):
            return folder
    return from_conda_forge("postgresql", "17")


@functools.cache
def redis_program():
    if _major_version("redis-server") >= 7:
        return Path(shutil.which("redis-server"))
    return from_conda_forge("redis-server", "8") / "redis-server"


def _free_port(host):
    # Below the range of outgoing connections, so that none takes the port while its server restarts.
    for _ in range(100):
        port = 15000 + secrets.randbelow(17000)
        with socket.socket() as probe:
            try:
                probe.bind((host, port))
            except OSError:
                continue
        return port
    raise RuntimeError(f"Cannot listen on {host}: is it an address of this machine?")


class Server:
    """`with` starts the server, and afterwards ends it and deletes its data."""

    def __init__(self, host):
        self.host = host
        self.port = _free_port(host)
        self._process = None
        self._watchdog = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error):
        self.close()

    @property
    def pid(self):
        return self._process.pid if self._process else None

    def start(self):
        """Return once the server accepts connections. The port and the folder stay the same."""
        if self._process and self._process.poll() is None:
            return self
        if not self._watchdog:
            self._make_folder()
        log = self.folder / "server.log"
        with log.open("w") as output:
            self._process = self._launch(stdout=output, stderr=output, cwd=self.folder, process_group=0)
        self._tell_watchdog(self.pid)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "ready to accept connections" not in log.read_text().lower():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.01)
        return self

    def stop(self):
        """Shut down cleanly, dropping any clients."""
        self._end(signal.SIGINT)

    def kill(self):
        """Crash: nothing more is written."""
        self._end(self.crash_signal)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.kill()
        if self._watchdog:
            self._watchdog.communicate()
            self._watchdog = None

    def _make_folder(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"earlyvote-{type(self).__name__.lower()}-"))
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG, "watchdog", self.crash_signal.name.removeprefix("SIG"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )

    def _tell_watchdog(self, pid):
        print(pid, file=self._watchdog.stdin, flush=True)

    def _end(self, how):
        if self._process:
            self._process.send_signal(how)
            self._process.send_signal(signal.SIGCONT)  # A test may have frozen it.
            self._process.wait(PATIENCE_SECONDS)
            self._process = None
            self._tell_watchdog("")


class Redis(Server):
    """Comes back empty from a restart, unless `extra_args` such as "--appendonly", "yes" say otherwise."""

    crash_signal = signal.SIGKILL

    def __init__(self, *extra_args, host=LOOPBACK):
        super().__init__(host)
        self.extra_args = [str(argument) for argument in extra_args]
        self.url = f"redis://{host}:{self.port}/0"

    def _launch(self, **popen):
        command = [redis_program(), "--bind", self.host, "--port", str(self.port), "--save", ""]
        if self.host != LOOPBACK:
            command += ["--protected-mode", "no"]
        return subprocess.Popen([*command, *self.extra_args], **popen)


class Postgres(Server):
    """`durable=True` keeps Postgres's defaults, for benchmarks; otherwise it never waits for the disk."""

    # Unlike SIGKILL, this takes the backends down too. The next start runs crash recovery.
    crash_signal = signal.SIGQUIT

    def __init__(self, durable=False, *, host=LOOPBACK):
        super().__init__(host)
        self.durable = durable
        self.url = self._url_of("postgres")

    def create_database(self):
        """The URL of a new, empty UTF-8 database."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0")
        return self._url_of(name)

    def _url_of(self, database):
        return f"postgresql://postgres@{self.host}:{self.port}/{database}"

    def _launch(self, **popen):
        data = self.folder / "data"
        if not data.exists():
            self._create_cluster(data)
        settings = [f"listen_addresses={self.host}", f"port={self.port}", "unix_socket_directories="]
        if not self.durable:
            settings += ["fsync=off", "full_page_writes=off", "max_connections=300"]
        command = [postgres_folder() / "postgres", "-D", data, *(f"--{setting}" for setting in settings)]
        return subprocess.Popen(command, **popen, **unprivileged())

    def _create_cluster(self, data):
        if owner := unprivileged():
            os.chown(self.folder, owner["user"], owner["group"])
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [postgres_folder() / "initdb", *options, data]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, **owner)
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stderr}")
        (data / "pg_hba.conf").write_text("host all all samenet trust\n")
