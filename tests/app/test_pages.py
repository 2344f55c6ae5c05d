"""The pages over plain HTTP, on Postgres, as a browser without JavaScript would use them."""

import csv
import html
import io
import json
import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyvote.pages.ballots import excerpt
from earlyvote.pages.formats import columns
from tests.support.model_server import answer_after_arrow, error
from tests.support.serving import serving
from tests.support.site import PRICES, numbered, wait_until

MARKUP = '<img src=x onerror="alert(1)">'
ODD = [
    {"id": "early", "question": "Stops too soon => 7,7,7,12,12,12,12,12"},
    {"id": "tied", "question": "=SUM(A1) => 1,2"},
    {"id": MARKUP, "question": f"{MARKUP} => 5", MARKUP: MARKUP},
    {"id": "huge", "question": "Answer at length => 9"},
    {"id": "unread\ud83d", "question": "Nothing to read => ?"},
]
SCHEMA = {"type": "object", "properties": {"vendor": {"type": "string"}, "total": {"type": "number"}}}


def script(call):
    turns = range(call.dealt, call.dealt + call.n)
    if "Too long" in call.prompt:
        return error(400, "This is over the maximum context length.", code="context_length_exceeded")
    if "Invoice" in call.prompt:
        return [json.dumps({"vendor": "Acme", "total": 10 if turn == 1 else 12.5}) for turn in turns]
    if call.model == "cheap" and "hard" in call.prompt:
        return [f"Answer: {100 + turn}" for turn in turns]
    opening = "word " * 40_000 if "at length" in call.prompt else MARKUP
    return [f"{opening}\n{text}" for text in answer_after_arrow(call)]


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


@contextmanager
def signed_in(server, name):
    with server.http() as http:
        http.follow_redirects = True
        page = http.post("/ops/sign-in", data={"token": server.token(name, "ops")})
        key = re.search(r'name="key" value="(\w+)"', page.text)[1]
        http.send_form = lambda path, **form: http.post(path, data={"key": key, **form})
        yield http


@pytest.fixture(scope="module")
def ops(tmp_path_factory, postgres, redis):
    cluster, folder = (postgres.create_database(), redis.url), tmp_path_factory.mktemp("pages")
    with (
        serving(folder, script=script, cluster=cluster, m=PRICES, cheap=PRICES, unpriced="") as server,
        server.http(server.token("shop")) as api,
        signed_in(server, "first") as http,
    ):
        empty = {
            path: words(http.get(f"/ops/{path}")) for path in ("", "jobs", "review", "feedback", "profiles")
        }
        server.site.start_workers()

        def run(questions, **options):
            body = json.dumps({"model": "m", "questions": questions, **options})
            made = api.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
            job = made.raise_for_status().json()["id"]

            def finished():
                summary = api.get(f"/v1/jobs/{job}").json()
                return summary["finished"] == summary["total"] and not summary["audits"]["unfinished"]

            wait_until(finished)
            return job

        job = run(ODD + numbered(55), audit=1, name=MARKUP)
        yield SimpleNamespace(server=server, http=http, api=api, run=run, job=job, empty=empty)


def test_empty_pages_say_what_to_do(ops):
    assert "earlyvote run FILE" in ops.empty[""]
    assert "POST /v1/jobs" in ops.empty["jobs"]
    assert "Nothing is waiting" in ops.empty["review"]
    assert "earlyvote feedback FILE" in ops.empty["feedback"]
    assert "earlyvote profile set" in ops.empty["profiles"]


def test_every_link_leads_to_a_page_on_which_text_stays_text(ops):
    waiting, seen = ["/ops"], set()
    while waiting:
        page = ops.http.get(path := waiting.pop())
        assert page.status_code == 200, path
        if "text/html" not in page.headers["content-type"]:
            continue
        assert "<img" not in page.text
        assert page.headers["content-security-policy"].startswith("default-src 'none'")
        for link in map(html.unescape, re.findall(r'(?:href|src)="([^"#]+)', page.text)):
            assert link.startswith(("/ops", "data:"))
            kind = re.sub(r"=[^&]*|\d{2,}", "", link)
            if link.startswith("/ops") and kind not in seen:
                seen.add(kind)
                waiting.append(link)
    assert len(seen) > 25
    assert MARKUP in words(ops.http.get(f"/ops/jobs/{ops.job}/questions/3"))


def test_a_question_shows_its_vote_the_span_that_was_read_and_its_audit(ops):
    page = ops.http.get(f"/ops/jobs/{ops.job}/questions/1")
    assert "Batch 1 7 7 7 3 for 7 Stopped The leader was 3 ahead after 3 samples" in words(page)
    assert "11 for 12 9 for 7" in words(page)
    assert page.text.count("Answer: <mark>7</mark>") == 9


def test_huge_samples_are_cut_around_the_span_and_can_be_had_whole(ops):
    page = ops.http.get(path := f"/ops/jobs/{ops.job}/questions/4")
    assert len(page.text) < 60_000
    assert page.text.count("<mark>9</mark>") == 20
    whole = ops.http.get(f"{path}/stages/0/samples/2")
    assert whole.headers["content-type"].startswith("text/plain")
    assert whole.text.count("word") == 40_000


def test_a_schema_job_has_a_tally_a_field(ops):
    job = ops.run(["Invoice 1"], schema=SCHEMA, audit=1)
    page = words(ops.http.get(f"/ops/jobs/{job}/questions/1"))
    assert "vendor 5 for Acme" in page
    assert "total 4 for 12.5 1 for 10 Batch 1 12.5 10 12.5" in page
    assert "Acme · 12.5" in words(ops.http.get(f"/ops/jobs/{job}"))


def test_a_cascade_shows_its_stages_apart_and_who_answered_at_what_cost(ops):
    job = ops.run(["easy => 1", "also easy => 2", "hard => 3"], first="cheap", audit=0)
    cheap, strong = words(ops.http.get(f"/ops/jobs/{job}/questions/3")).split("Stage 2: m")
    assert "Stage 1: cheap all must agree Batch 1 100 101 102" in cheap
    assert "Batch 1 3 3 3 3 for 3" in strong
    page = words(ops.http.get(f"/ops/jobs/{job}?answered_by=m"))
    assert "cheap 2 66.7% m 1 33.3%" in page
    assert re.search(r"cheap answers 9 .* m answers 3 ", page)
    assert "hard =>" in page and "easy =>" not in page


def test_a_question_without_an_answer_says_why(ops):
    chat = {"messages": [{"role": "user", "content": "Not an object"}]}
    job = ops.run(["Too long", chat, "Invoice 2"], model="unpriced", schema=SCHEMA, audit=0, open=True)
    ops.api.post(f"/v1/jobs/{job}/pause")
    ops.api.post(f"/v1/jobs/{job}/questions", json={"questions": ["Later"]}).raise_for_status()
    failed, unread, _, pending = (words(ops.http.get(f"/ops/jobs/{job}/questions/{n}")) for n in range(1, 5))
    assert "Failed." in failed and "Right: confirm" not in failed
    assert "Not an object" in unread and "No answer after" in unread
    assert "It has no result yet" in pending
    assert "The price is unknown" in words(ops.http.get(f"/ops/jobs/{job}"))
    assert "Not an object" in words(ops.http.get(f"/ops/jobs/{job}"))
    assert "Not an object" in words(ops.http.get(f"/ops/review?job={job}"))
    assert "leave out 1 job whose model has no price" in words(ops.http.get("/ops"))
    wait_until(lambda: "has no finished audits" in words(ops.http.get(f"/ops/tuning?job={job}")))


def test_an_audit_of_the_cheap_models_answer_shows_the_strong_models_full_vote(ops):
    job = ops.run(["audited and easy => 4"], first="cheap", audit=1)
    strong = words(ops.http.get(f"/ops/jobs/{job}/questions/1")).split("Stage 2: m")[1]
    assert "Only the audit asked this model" in strong and "20 for 4" in strong


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("only=changed", ["early"]),
        ("status=unsettled&id=&samples=", ["tied"]),
        ("only=audited&status=unsettled", ["tied"]),
        ("id=q7", ["q7"]),
        ("id=q7&samples=4", []),
        ("id=%00", []),
    ],
)
def test_a_filter_in_the_address_chooses_the_same_rows_for_page_and_export(ops, query, ids):
    page = ops.http.get(f"/ops/jobs/{ops.job}?{query}")
    assert re.findall(r'class="id">([^<]*)', page.text) == ids
    export = ops.http.get(f"/ops/jobs/{ops.job}/results.jsonl?{query}")
    assert [json.loads(line)["id"] for line in export.text.splitlines()] == ids


def test_pages_of_questions_leave_none_out(ops):
    first = ops.http.get(f"/ops/jobs/{ops.job}").text
    second = ops.http.get(re.search(r'rel="next" href="([^"#]+)', first)[1]).text
    assert re.findall(r"/questions/(\d+)", first + second) == [str(row) for row in range(1, 61)]


def test_the_exported_queue_stays_text_in_a_spreadsheet(ops):
    export = ops.http.get(f"/ops/review?job={ops.job}&reason=tie&format=csv")
    [row] = csv.DictReader(io.StringIO(export.text))
    assert row["question"] == "'=SUM(A1) => 1,2"


def test_a_second_reviewer_is_told_who_came_first_and_keeps_what_they_typed(ops):
    job = ops.run([{"id": "t", "question": "Tied => 1,2"}], audit=0)
    verdict = f"/ops/jobs/{job}/questions/1/verdict"
    page = ops.http.send_form(verdict, verdict="wrong", correction="3", seen="tie")
    assert "Question t corrected." in words(page)
    with signed_in(ops.server, "second") as other:
        late = other.send_form(verdict, verdict="right", comment="My long comment", seen="tie")
        assert late.status_code == 409
        assert "first has already reviewed this" in late.text and "My long comment" in late.text
        assert "People called 1 of 1 answer wrong" in words(other.get(f"/ops/feedback?job={job}"))
        assert "Wrong , it is 3 first, just now , replaced" in words(
            other.send_form(verdict, verdict="right")
        )


def test_a_job_is_paused_resumed_and_cancelled_from_its_page(ops):
    job = ops.run(numbered(1), open=True)

    def press(action, **form):
        ops.http.send_form(f"/ops/jobs/{job}/{action}", **form).raise_for_status()
        return ops.api.get(f"/v1/jobs/{job}").json()

    assert press("pause")["status"] == "paused"
    assert "It was paused by first." in words(ops.http.get("/ops"))
    assert ops.http.send_form(f"/ops/jobs/{job}/resume", budget="-1").status_code == 400
    assert press("resume", budget="")["status"] == "running"
    assert press("cancel")["status"] == "cancelled"
    assert ops.http.send_form(f"/ops/jobs/{job}/resume").status_code == 409


def test_drift_is_flagged_on_the_overview_and_the_profile(ops):
    assert ops.server.site.cli("profile", "set", "steady", "--audit", "0").code == 0
    ops.run(numbered(250, 1000), profile="steady")
    assert "Drift in" not in words(ops.http.get("/ops/profiles/steady"))
    ops.run([f"d{n} => 1,2,1,2,1,2,1,2,1,1,1" for n in range(250)], profile="steady")
    flag = "Drift in steady@1 . Samples a question rose from 3.00 to 11.00"
    assert flag in words(ops.http.get("/ops/profiles/steady"))
    wait_until(lambda: flag in words(ops.http.get("/ops")))


def test_only_the_certified_setting_that_was_shown_can_be_applied(ops):
    def tuned(limit):
        path = f"/ops/tuning?job={ops.job}&max_changed={limit}"
        return wait_until(lambda: "Replaying" not in (page := words(ops.http.get(path))) and page)

    assert "Only a certified setting can be applied" in tuned(0.01)
    assert "Apply as its next version" in tuned(0.2)
    for limit in (0.01, 0.2):
        path = f"/ops/tuning/apply?job={ops.job}&max_changed={limit}"
        assert ops.http.send_form(path, name="new", shown="lead 19").status_code == 409
    assert ops.http.get("/ops/profiles/new").status_code == 404


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("nowhere", 404, "no such page"),
        ("jobs/none", 404, "no job"),
        ("jobs/JOB/questions/99999999999999999999", 404, "has no row"),
        ("jobs/JOB/questions/1/stages/3/samples/0", 404, "no such sample"),
        ("jobs/JOB?after=-1", 400, "after"),
        ("jobs?before=99999999999999999999", 400, "before"),
        ("review?after=x", 400, "not a place"),
        ("review?reason=x&format=csv", 400, "no reason"),
        ("tuning?job=JOB&max_changed=nan", 400, "max_changed"),
        ("tuning?profile=%00", 404, "no profile"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(ops, path, status, cause):
    page = ops.http.get(f"/ops/{path.replace('JOB', ops.job)}")
    assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert cause in page.text


@settings(derandomize=True, database=None)
@given(st.text("ab", max_size=200), st.integers(0, 200), st.integers(0, 200), st.integers(8, 60))
def test_an_excerpt_is_short_and_keeps_the_span_in_its_place(text, start, length, room):
    start = min(start, len(text))
    part = excerpt(text, room, start, min(start + length, len(text)))
    rest = part.before + part.read + part.after
    assert len(part.head + rest) <= 2 * room
    assert text.startswith(part.head) and text[len(part.head) + part.skipped :].startswith(rest)
    assert len(part.head) + part.skipped + len(part.before) == start
    assert part.read == text[start : start + min(length, room)]
    assert part.cut == (len(part.head) + part.skipped + len(rest) < len(text))


@settings(derandomize=True, database=None)
@given(st.dictionaries(st.integers(0, 1000), st.integers(1, 99), min_size=1))
def test_a_histogram_counts_each_question_once(counts):
    bars = columns(counts, 1, 20)
    assert len(bars) <= 25
    assert sum(bar.questions for bar in bars) == sum(counts.values())
