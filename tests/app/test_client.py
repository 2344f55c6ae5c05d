"""The Python client against the real server, and the examples in the docs."""

import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from pydantic import BaseModel, field_validator

from earlyvote import Client, InputError
from earlyvote.api.bodies import JobOptions
from earlyvote.client import ApiError, JobStopped, Settings, encoding
from tests.support.model_server import answer_after_arrow
from tests.support.serving import serving
from tests.support.site import PRICES, numbered

DOCS = Path(__file__).parents[2] / "docs"
QUICK = {"model": "m", "audit": 0}


def script(call):
    turns = range(call.dealt, call.dealt + call.n)
    if "response_format" in call.body:
        return [json.dumps({"number": "007", "total": 12.5}, indent=turn) for turn in turns]
    if "billing" in call.prompt:
        return [f"Thought {turn}.\nAnswer: billing" for turn in turns]
    return answer_after_arrow(call)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    models = dict.fromkeys(("m", '"gpt-4.1-mini"', '"gpt-4.1-nano"'), PRICES)
    with serving(tmp_path_factory.mktemp("client"), script=script, **models) as made:
        yield made


@pytest.fixture
def token(server, request):
    return server.token(request.node.originalname[:60])


@pytest.fixture
def client(server, token):
    with Client(server.url, token) as made:
        yield made


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(encoding, "_CHUNK_ROWS", 4)


@pytest.fixture
def lossy_url(server, token):
    """A proxy that passes each request on, and loses every other reply."""
    upstream, seen = server.http(), []

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = upstream.request(self.command, self.path, content=body, headers=dict(self.headers))
            seen.append(self.path)
            if len(seen) % 2 == 0:
                self.send_response_only(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_POST = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def answers(job):
    return sorted((answer.id, answer.answer) for answer in job.results())


def test_lost_replies_neither_double_nor_lose_a_row(lossy_url, token, small_chunks, tmp_path):
    with Client(lossy_url, token) as client:
        job = client.submit((f"same => {n % 2}" for n in range(14)), **QUICK)
        assert answers(job) == [(n + 1, str(n % 2)) for n in range(14)]
        (tmp_path / "in.txt").write_text("a => 1\nb => 2\n")
        assert answers(client.submit_file(tmp_path / "in.txt", **QUICK)) == [(1, "1"), (2, "2")]
        assert client.ask("c => 3", **QUICK).answer == "3"
        assert [each.total for each in client.jobs()] == [1, 2, 14]


def breaking(rows):
    yield from rows
    raise OSError("the source broke")


def test_a_source_that_breaks_leaves_no_job_spending(client, small_chunks):
    with pytest.raises(OSError, match="source broke"):
        client.submit(breaking(numbered(14)), **QUICK)
    assert [each.status for each in client.jobs()] == ["cancelled"]


def test_the_same_key_takes_up_a_submission_that_was_cut_off(client, small_chunks):
    with pytest.raises(OSError, match="source broke"):
        client.submit(breaking(numbered(14)), idempotency_key="夜间", **QUICK)
    jobs = [client.submit(numbered(20), idempotency_key="夜间", **QUICK) for _ in range(2)]
    assert [(each.id, each.total) for each in client.jobs()] == [(jobs[1].id, 20)]
    assert jobs[0].wait().statuses == {"answered": 20}


def test_several_producers_append_the_same_text_and_each_is_kept(client):
    job = client.open(**QUICK)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: client.job(job.id).append(["a => 1"]), range(4)))
    job.close()
    assert [each.finished for each in job.follow(every=0.02)][-1] == 4


def test_python_values_travel_as_a_rows_own_columns(client, tmp_path):
    row = {"question": "a => 1", "day": date(2030, 1, 31), "price": Decimal("1.50"), "gap": float("nan")}
    job = client.submit([row], deadline=datetime.now() + timedelta(hours=1), **QUICK)
    (answer,) = job.results(explain=True)
    assert [answer.row[name] for name in ("day", "price", "gap")] == ["2030-01-31", "1.50", None]
    assert answer.explanation.endswith("Answer: 1")
    job.feedback(answer.id, correction="2")
    job.download(tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["correction"] == "2"


def test_a_paused_job_raises_with_its_cause_and_can_be_resumed(client):
    job = client.submit(["dear => 1"], budget=1e-9, max_tokens=100, **QUICK)
    with pytest.raises(JobStopped, match="budget"):
        list(job.results())
    job.resume(budget=1)
    assert answers(job) == [(1, "1")]


def test_a_cancelled_job_gives_what_finished_and_then_raises(client):
    job = client.open(**QUICK)
    job.append(["a => 1"])
    assert next(job.results()).answer == "1"
    with pytest.raises(TimeoutError):
        job.wait(timeout=0)
    assert (job.pause().status, job.cancel().status) == ("paused", "cancelled")
    results = job.results()
    assert next(results).answer == "1"
    with pytest.raises(JobStopped, match="cancelled"):
        next(results)


class Invoice(BaseModel):
    number: str
    total: Decimal


class LargeInvoice(Invoice):
    @field_validator("total")
    @classmethod
    def _is_large(cls, total):
        raise ValueError("too small")


def test_a_pydantic_model_as_schema_gives_instances(client):
    (answer,) = client.submit(["An invoice"], schema=Invoice, **QUICK).results()
    assert answer.answer == Invoice(number="007", total=Decimal("12.5"))
    assert answer.field_ratios == {"number": 1, "total": 1}
    refused = client.ask("An invoice", schema=LargeInvoice, **QUICK)
    assert (refused.status, refused.answer, "too small" in refused.error) == ("no_answer", None, True)


def test_mistakes_are_named_before_anything_is_bought(server, client):
    with pytest.raises(InputError, match="iterable"):
        client.submit("What is 6 * 7?", **QUICK)
    with pytest.raises(ApiError, match="Question 2: the question is empty"):
        client.submit(["a", ""], **QUICK)
    with pytest.raises(ApiError) as refused:
        Client(server.url, "wrong").models()
    assert (refused.value.status, list(client.jobs())) == (401, [])


def test_the_typed_settings_are_those_that_the_server_takes():
    taken = {field.alias or name for name, field in JobOptions.model_fields.items()}
    assert set(Settings.__annotations__) == taken - {"open"}


def test_importing_the_client_loads_none_of_the_queue():
    code = "import sys; from earlyvote import Client; print({'celery', 'sqlalchemy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    assert found
    return found


@pytest.fixture
def as_in_the_docs(server, token, monkeypatch, tmp_path):
    monkeypatch.setenv("EARLYVOTE_URL", server.url)
    monkeypatch.setenv("EARLYVOTE_TOKEN", token)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)


def test_the_examples_of_the_client_page_run(as_in_the_docs, capsys):
    names = {"__name__": "examples"}
    for example in examples("client.md", "python"):
        exec(example, names)
    printed = capsys.readouterr().out
    assert printed.startswith("42 {'42': 3}")
    assert printed.count("answered billing 1.0 north") == 20
    assert printed.endswith("{'answered': 2}\n12.5 {'number': 1.0, 'total': 1.0}\n")

    rows = [{"id": "t1", "question": "Charged twice."}]
    assert len({names["submit_tickets"].apply([rows], task_id="twice").get() for _ in range(2)}) == 1
    assert names["label_tickets"].apply([rows]).get() == {"t1": "billing"}


def test_the_examples_of_the_api_page_run(as_in_the_docs, client, capsys):
    for example in examples("api.md", "sh"):
        subprocess.run(["sh", "-ec", example], check=True, env=os.environ, capture_output=True)
    exec(*examples("api.md", "python"), {})
    assert "Answer: 42 {'42': 3}" in capsys.readouterr().out
    each = [answers(client.job(job.id)) for job in client.jobs()]
    assert each == [[(1, "42")], [("007", "billing")], [("007", "billing")], [(1, "42")]]
