"""The command line in this process, which saves a start-up for each command."""

import json
import os

import pytest
from click.testing import CliRunner

from earlyvote.backend import open_backend
from earlyvote.cli import earlyvote
from earlyvote.models import jobs
from tests.support.site import PRICES, Ran

MIXED = [
    {"id": "easy", "question": "easy => 12"},
    {"id": "007", "question": "tied => 1,2"},
    {"id": "7", "question": "tied and murky => 3,?,4,?"},
    {"id": "=silent", "question": "silent => ?"},
    {"id": "misled", "question": "misled => 5,5,5" + ",6" * 17},
]


class Console:
    def __init__(self, site):
        self.site = site

    def __call__(self, *arguments, code=0):
        ended = CliRunner().invoke(earlyvote, list(map(str, arguments)), catch_exceptions=False)
        assert ended.exit_code == code, ended.output
        return Ran(ended.exit_code, ended.stdout, ended.stderr)

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).out)

    def refuses(self, *arguments):
        return self(*arguments, code=2).err

    def run(self, rows, *flags, code=0):
        """The job's summary."""
        model = () if "--profile" in flags else ("--model", "m")
        return self.json(
            "run", self.site.write("in.jsonl", rows), "-o", "out.jsonl", *model, *flags, code=code
        )

    def queue(self, *flags):
        items = self.json("review", "list", *flags)["items"]
        return [(item["id"], [reason["code"] for reason in item["reasons"]]) for item in items]

    def job(self, job_id):
        database = open_backend().database
        with database.read() as connection:
            return database, jobs.find(connection, job_id)


@pytest.fixture
def cli(site, monkeypatch):
    site.configure(m=PRICES, small="usd_per_million_input = 0.1\nusd_per_million_output = 0.4")
    for name in os.environ.keys() - site.env.keys():
        monkeypatch.delenv(name)
    for name, value in site.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(site.folder)
    return Console(site)


@pytest.fixture(params=["sqlite", "postgres"])
def either(request, cli, monkeypatch):
    if request.param == "postgres":
        cluster = request.getfixturevalue("cluster")
        cluster.start_workers()
        for name, value in cluster.env.items():
            monkeypatch.setenv(name, value)
    return cli
