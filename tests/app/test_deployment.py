"""docker-compose.yml as Compose resolves it, run on real servers with loopback for its network."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import urllib.request
from pathlib import Path

import pytest

from earlyvote.workers.engine import DRAIN_SECONDS
from tests.support.programs import from_conda_forge, unprivileged
from tests.support.services import Postgres, Redis, _free_port, postgres_folder, redis_program
from tests.support.site import KEY, numbered, wait_until

ROOT = Path(__file__).parents[2]
AWKWARD_PASSWORD = "hush@/#?%41:$x y"
SETTINGS = {"POSTGRES_PASSWORD": AWKWARD_PASSWORD, "REDIS_PASSWORD": "hush-0f3a", "VENDOR_KEY": KEY}


def compose_config(folder, **settings):
    """Follows the docs: .env is the example, filled in."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    filled = "".join(f"{name}='{value}'\n" for name, value in settings.items())
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + filled)
    command = [from_conda_forge("docker-compose", "5") / "docker-compose", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


def services_of(folder, **settings):
    return json.loads(compose_config(folder, **SETTINGS | settings).stdout.replace("$$", "$"))["services"]


class ComposePostgres(Postgres):
    def _launch(self, **popen):
        """What the image's entry point does with its three variables, and then the service's command."""
        (_, *flags), env = self.stack.process("postgres")
        self.folder.chmod(0o777)
        (self.folder / "password").write_text(env["POSTGRES_PASSWORD"])
        create = ["initdb", "-U", env["POSTGRES_USER"], "--pwfile=password", "-A", "scram-sha-256"]
        single = ["postgres", "--single", "postgres"]
        options = {"env": env | {"PGDATA": "data"}, "text": True, **popen, **unprivileged()}
        subprocess.run([*create, "-E", "UTF8", "--no-sync"], check=True, **options)
        subprocess.run(single, input=f"CREATE DATABASE {env['POSTGRES_DB']}", check=True, **options)
        return subprocess.Popen(
            ["postgres", *flags, "-h", self.host, "-p", str(self.port), "-k", ""], **options
        )


class ComposeRedis(Redis):
    def _launch(self, **popen):
        command, env = self.stack.process("redis")
        command[-1] = command[-1].replace("redis-server", f"redis-server --bind {self.host}")
        return subprocess.Popen(command, env=env, **popen)


class Stack:
    def __init__(self, site, **settings):
        self.site, self.services = site, services_of(site.folder, **settings)
        self.postgres, self.redis, self.port = ComposePostgres(), ComposeRedis(), _free_port("127.0.0.1")
        self.postgres.stack = self.redis.stack = self
        self._here = {
            "@postgres:": "@127.0.0.1:",
            "@redis:": "@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "5432": self.postgres.port,
            "6379": self.redis.port,
            "8000": self.port,
            "/tmp/earlyvote-health": site.folder / "health",
            **{mount["target"]: mount["source"] for mount in self.services["worker"]["volumes"]},
        }

    def _mapped(self, text):
        return re.sub("|".join(map(re.escape, self._here)), lambda old: str(self._here[old[0]]), text)

    def process(self, name, command=None):
        """The service's command, and its environment with nothing added but PATH."""
        service = self.services[name]
        folders = [Path(sys.executable).parent, (postgres_folder() / "postgres").resolve().parent]
        path = os.pathsep.join(map(str, [*folders, redis_program().parent, os.defpath]))
        env = {key: self._mapped(value) for key, value in service["environment"].items()}
        return [self._mapped(word) for word in command or service["command"]], env | {"PATH": path}

    def start(self, name, *command, **changes):
        (program, *arguments), env = self.process(name, command)
        assert program == "earlyvote"
        self.site.env = env | changes
        return self.site.start(*arguments)

    def is_healthy(self, name):
        form, *check = self.services[name]["healthcheck"]["test"]
        command, env = self.process(name, ["sh", "-c", *check] if form == "CMD-SHELL" else check)
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    def http(self, path, token, body=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        url, data = f"http://127.0.0.1:{self.port}{path}", body and json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(url, data, headers)) as reply:
            return reply.read().decode()


def test_the_compose_files_own_commands_answer_a_job(site, model):
    site.configure(m=f'base_url = "{model.url}"\napi_key_env = "VENDOR_KEY"')
    stack = Stack(site)
    assert not any(map(stack.is_healthy, ("postgres", "redis", "server", "worker")))

    with stack.postgres, stack.redis:
        assert stack.is_healthy("postgres") and stack.is_healthy("redis")
        assert site.finish(stack.start("migrate")).code == 0
        running = [stack.start(name) for name in ("server", "worker", "worker")]
        making = stack.start("server", "earlyvote", "token", "create", "admin", "--role", "ops")
        token = site.finish(making).out.strip()
        wait_until(lambda: all("_started" in process.printed() for process in running))
        wait_until(lambda: stack.is_healthy("worker") and stack.is_healthy("server"))

        job = json.loads(stack.http("/v1/jobs", token, {"model": "m", "questions": numbered(5)}))["id"]
        wait_until(lambda: json.loads(stack.http(f"/v1/jobs/{job}", token))["status"] == "done")
        assert {call.headers["Authorization"] for call in model.calls} == {f"Bearer {KEY}"}
        assert "earlyvote_question_samples_sum 15.0\n" in stack.http("/metrics", token)
        wait_until(lambda: "earlyvote_workers 2.0\n" in stack.http("/metrics", token))
        assert list(stack.redis.folder.glob("appendonly*"))

        refused = site.finish(stack.start("worker", PGPASSWORD="hush-wrong"))
        assert refused.code == 2
        assert 'password authentication failed for user "earlyvote"' in refused.err
        assert "hush" not in refused.err

        for ran in map(site.stop, running):
            assert ran.code == 0
            assert all("event" in json.loads(line) for line in ran.err.splitlines())
            assert not any(secret in ran.out + ran.err for secret in ("hush", KEY, token))

    os.utime(site.folder / "health", (0, 0))
    assert not stack.is_healthy("worker")


@pytest.mark.parametrize("password", ["POSTGRES_PASSWORD", "REDIS_PASSWORD"])
def test_there_is_no_default_password(tmp_path, password):
    ran = compose_config(tmp_path, **{name: value for name, value in SETTINGS.items() if name != password})

    assert ran.returncode
    assert f"{password} is missing a value: set it in .env" in ran.stderr


def test_a_redis_password_that_would_break_its_url_stops_redis_with_the_cure(site):
    with pytest.raises(RuntimeError, match="use only letters"), Stack(site, REDIS_PASSWORD="a/b").redis:
        pass


def test_only_the_server_is_published_and_only_workers_get_keys(tmp_path):
    services = services_of(tmp_path, OPENAI_API_KEY=KEY)

    ports = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())]
    assert ports == [("server", "127.0.0.1")]
    assert [name for name, service in services.items() if KEY in json.dumps(service)] == ["worker"]
    assert int(services["worker"]["stop_grace_period"].removesuffix("s")) >= DRAIN_SECONDS + 10


def test_the_image_is_built_from_every_package_folder():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    included = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)

    assert {*included} == {*folders.values(), "LICENSE", "README.md", "pyproject.toml", "requirements.lock"}
