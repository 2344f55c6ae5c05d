"""The job routes, on a cluster with one worker."""

import asyncio
import csv
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import aiohttp
import openpyxl
import pytest

from earlyvote.models.database import Database
from earlyvote.review import profiles
from tests.support.model_server import answer_after_arrow
from tests.support.serving import serving
from tests.support.site import PRICES, numbered, wait_until

HELD = set()


async def script(call):
    while any(word in call.prompt for word in list(HELD)):
        await asyncio.sleep(0.05)
    return answer_after_arrow(call)


@pytest.fixture(scope="module")
def server(tmp_path_factory, postgres, redis):
    cluster = (postgres.create_database(), redis.url)
    with serving(
        tmp_path_factory.mktemp("api"), script=script, cluster=cluster, m=PRICES, cheap=PRICES
    ) as made:
        made.site.configure(m=PRICES, cheap=PRICES, only_on_the_worker=PRICES)
        made.site.start_workers()
        yield made


@pytest.fixture
def http(server, request):
    with server.http(server.token(request.node.originalname[:60])) as client:
        yield client
    HELD.clear()


def post(http, path, body=None, status=200, key=None):
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    response = http.post(path, content=json.dumps(body or {}), headers=headers)
    assert response.status_code == status, response.text
    return response.json() if status < 400 else response.json()["error"]["message"]


def create(http, questions=(), status=200, key=None, **fields):
    made = post(http, "/v1/jobs", {"model": "m", "audit": 0, "questions": questions, **fields}, status, key)
    return f"/v1/jobs/{made['id']}" if status == 200 else made


def results(http, job, **query):
    rows, page = [], {"cursor": 0, "done": False}
    while not page["done"]:
        page = http.get(f"{job}/results", params={"cursor": page["cursor"], "wait": 30, **query}).json()
        assert page["status"] != "paused", page["pause_cause"]
        rows += page["results"]
    return rows


def test_a_job_is_answered_and_its_pages_give_each_result_once(http):
    job = create(http, [*numbered(24), {"id": "007", "question": "split => 1,2,2,2,2", "team": "=a"}])
    rows = {row["id"]: row for row in results(http, job, limit=7)}
    assert {id: row["answer"] for id, row in rows.items()} == {f"q{n}": str(n) for n in range(24)} | {
        "007": "2"
    }
    assert (rows["007"]["votes"], rows["007"]["team"]) == ({"2": 4, "1": 1}, "=a")
    summary = http.get(job).json()
    assert (summary["status"], summary["finished"], summary["samples"]) == ("done", 25, 24 * 3 + 5)


def test_results_come_while_the_job_runs(http):
    HELD.add("slow")
    job = create(http, ["slow => 1", "quick => 2"])
    page = http.get(f"{job}/results", params={"wait": 30}).json()
    assert ([row["id"] for row in page["results"]], page["done"]) == ([2], False)
    table = csv.DictReader(io.StringIO(http.get(f"{job}/download?format=csv").content.decode("utf-8-sig")))
    assert [row["status"] for row in table] == ["pending", "answered"]
    HELD.clear()
    assert [row["id"] for row in results(http, job)] == [2, 1]


def test_a_retried_key_gives_the_same_job_and_another_body_conflicts(http):
    with ThreadPoolExecutor(6) as pool:
        assert (
            len(
                set(
                    pool.map(lambda _: create(http, numbered(2), key="k", budget=5.0, max_tokens=9), range(6))
                )
            )
            == 1
        )
    same = {"questions": numbered(2), "budget": 5.0, "max_tokens": 9}
    for other in ({"questions": numbered(3)}, {"lead": 2}, {"budget": 6.0}, {"open": True}, {"name": "x"}):
        assert "Idempotency-Key" in create(http, status=409, key="k", **same | other)
    assert len(http.get("/v1/jobs").json()["jobs"]) == 1


def test_of_differing_requests_that_race_with_one_key_only_one_makes_a_job(http):
    def send(priority):
        body = {"model": "m", "questions": ["a"], "priority": priority}
        return http.post("/v1/jobs", json=body, headers={"Idempotency-Key": "k"}).status_code

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(send, range(12))) == [200] + [409] * 11


def test_concurrent_appends_number_their_rows_apart(http):
    job = create(http, open=True)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: post(http, f"{job}/questions", {"questions": [f"{n} => 1"] * 5}), range(8)))
    assert post(http, f"{job}/close")["open"] is False
    assert sorted(row["id"] for row in results(http, job)) == list(range(1, 41))
    assert "closed" in post(http, f"{job}/questions", {"questions": ["late"]}, 409)


def test_an_append_with_an_offset_can_be_repeated_but_not_changed(http):
    job = create(http, ["a => 1"], open=True)
    for _ in range(2):
        assert post(http, f"{job}/questions", {"questions": ["b => 2"], "offset": 1})["total"] == 2
    post(http, f"{job}/questions", {"questions": ["c => 3"], "offset": 1}, 409)
    post(
        http,
        f"{job}/questions",
        {"questions": [{"id": "new", "question": "x"}, {"id": 1, "question": "x"}]},
        409,
    )
    assert http.get(job).json()["total"] == 2


def test_a_job_pauses_resumes_under_new_controls_and_cancels(http):
    job = create(http, open=True, max_tokens=50)
    assert post(http, f"{job}/pause")["status"] == "paused"
    due = datetime.fromtimestamp(time.time() + 3600, UTC).isoformat()
    resumed = post(http, f"{job}/resume", {"budget": 2, "deadline": due})
    assert (resumed["status"], resumed["budget"]) == ("running", 2)
    assert post(http, f"{job}/cancel")["status"] == "cancelled"
    assert "cancelled" in post(http, f"{job}/resume", status=409)
    assert http.get(f"{job}/results").json()["done"]


def test_jobs_are_listed_newest_first_in_pages(http):
    for name in "abc":
        create(http, open=True, name=name)
    first = http.get("/v1/jobs?limit=2").json()
    second = http.get(f"/v1/jobs?limit=2&before={first['next']}").json()
    assert [job["name"] for job in first["jobs"] + second["jobs"]] == ["c", "b", "a"]
    assert second["next"] is None
    assert http.get("/v1/jobs?status=done").json()["jobs"] == []


def upload(http, name, text, **form):
    return http.post("/v1/jobs/upload", data=form, files={"file": (name, text.encode())})


def test_a_file_goes_up_and_a_spreadsheet_comes_down(http):
    form = {"model": "m", "question_column": "Text", "settings": '{"kind": "number", "lead": 2}'}
    made = upload(http, "../in.csv", "ID;Text\r\n007;a => 5\r\n", **form).json()
    assert made["name"] == "in.csv"
    job = f"/v1/jobs/{made['id']}"
    results(http, job)
    sheet = openpyxl.load_workbook(io.BytesIO(http.get(f"{job}/download?format=xlsx").content)).active
    row = dict(zip(*sheet.values, strict=True))
    assert (row["id"], str(row["answer"]), row["samples"]) == ("007", "5", 2)


def test_a_broken_file_is_named_with_its_row_and_leaves_no_job(http):
    refused = upload(http, "in.csv", "id,question\n1,a\n1,b\n", model="m")
    assert refused.status_code == 400
    assert refused.json()["error"]["message"].startswith("in.csv: ")
    assert "duplicate id" in refused.text
    assert http.get("/v1/jobs").json()["jobs"] == []


@pytest.mark.parametrize(
    ("body", "status"),
    [({"top_p": 0.5}, 200), ({"model": "local:a/b"}, 400), ({"api_base": "x"}, 400), ({"model": ["m"]}, 400)],
)
def test_a_batch_file_is_held_to_the_same_limits(http, body, status):
    messages = [{"role": "user", "content": "a => 1"}]
    line = {"custom_id": "a", "body": {"model": "m", "messages": messages, **body}}
    assert upload(http, "batch.jsonl", json.dumps(line)).status_code == status


def test_one_question_is_answered_within_its_wait_or_goes_on(http):
    asked = post(http, "/v1/ask", {"model": "m", "question": "one => 4", "explain": True})
    assert asked["result"]["explanation"].endswith("Answer: 4")
    HELD.add("slow")
    later = post(http, "/v1/ask", {"model": "m", "question": "slow => 5", "wait": 0.05}, 202)
    assert later["result"] is None
    HELD.clear()
    assert results(http, f"/v1/jobs/{later['id']}")[0]["answer"] == "5"


def test_hundreds_of_waiters_leave_the_server_free(server, http):
    HELD.add("slow")
    job = create(http, ["slow => 6"])

    async def crowd():
        unlimited = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(
            server.url, headers=dict(http.headers), connector=unlimited
        ) as session:

            async def get(path):
                async with session.get(path) as response:
                    return await response.json()

            waiters = [asyncio.create_task(get(f"{job}/results?wait=100")) for _ in range(200)]
            await asyncio.sleep(0.5)
            assert (await get(job))["finished"] == 0
            assert not any(waiter.done() for waiter in waiters)
            HELD.clear()
            return await asyncio.gather(*waiters)

    assert [page["results"][0]["answer"] for page in asyncio.run(crowd())] == ["6"] * 200


def test_the_cheap_model_answers_first(http):
    rows = results(http, create(http, ["easy => 1", "hard => 1,2,2,2,2"], first="cheap"))
    assert {row["id"]: row["answered_by"] for row in rows} == {1: "cheap", 2: "m"}


def test_a_model_that_only_a_worker_lists_is_offered(http):
    wait_until(lambda: "only_on_the_worker" in http.get("/v1/models").text)
    assert results(http, create(http, ["a => 1"], model="only_on_the_worker"))[0]["answer"] == "1"


def test_feedback_comes_back_beside_the_answer(http):
    job = create(http, numbered(3))
    results(http, job)
    job_id = job.rpartition("/")[2]
    assert post(http, "/v1/feedback", {"job": job_id, "id": "q0", "correct": False, "correction": 9}) == {
        "stored": 1
    }
    post(http, "/v1/feedback", {"job": job_id, "feedback": [{"id": "q1", "correct": True}]})
    unknown = [{"id": "q2", "correct": True}, {"id": "nobody", "correct": True}]
    assert "nobody" in post(http, "/v1/feedback", {"job": job_id, "feedback": unknown}, 400)
    verdicts = {row["id"]: (row["feedback"], row["correction"]) for row in results(http, job)}
    assert verdicts == {"q0": ("wrong", "9"), "q1": ("right", None), "q2": (None, None)}


def test_nul_and_lone_surrogates_break_nothing_and_rows_come_back_as_they_were(http):
    odd = "a\0b\ud83d"
    row = {"id": odd, "question": f"{odd} => 1", odd: [odd, 10**40]}
    job = create(http, [row], name="n\ud800", system=odd, params={"stop": [odd]})
    (result,) = results(http, job)
    assert (result["id"], result[odd], result["answer"]) == (odd, row[odd], "1")
    post(http, "/v1/feedback", {"job": job.rpartition("/")[2], "id": odd, "correct": True, "comment": odd})
    for format in ("jsonl", "json", "csv", "tsv", "xlsx", "parquet"):
        assert http.get(f"{job}/download?format={format}").status_code == 200
    assert http.get("/v1/jobs/%00").status_code == 404


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"questions": []}, "no questions"),
        ({"questions": ["a", " "]}, "Question 2: the question is empty"),
        ({"questions": [7]}, "a row must be"),
        ({"questions": [{"question": "a", "x": nested(70)}]}, "nested"),
        ({"questions": [""] * 100_001}, "100000"),
        ({"params": {"stop": nested(70)}}, "nested"),
        ({"params": {"top_p": float("nan")}}, "finite"),
        ({"n_max": 10**30}, "n_max"),
        ({"n_max": True}, "n_max"),
        ({"budget": 10**400}, "budget"),
        ({"rule": "ratio", "lead": 2}, "lead"),
        ({"leed": 2}, "no field 'leed'"),
        ({"template": "{question}" * 11}, "10 times"),
        ({"schema": {"$id": 5, "properties": {"a": {"$ref": "#/$id"}}}}, "schema"),
        ({"model": None}, "model"),
        ({"profile": "none"}, "no profile"),
        ({"deadline": 3600}, "passed"),
        ({"deadline": 4_000_000_000_000}, "milliseconds"),
        ({"deadline": "2099-01-31T07:00"}, "zone"),
        ({"schema": {"type": 5}}, "schema"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_leaves_no_job(http, fields, cause):
    assert cause in create(http, status=400, **{"questions": ["a"]} | fields)
    assert http.get("/v1/jobs").json()["jobs"] == []


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"seed": ' + b"9" * 5000 + b"}"], ids=len
)
def test_a_body_that_is_no_json_object_is_refused(http, body):
    refused = http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    assert (refused.status_code, "JSON" in refused.json()["error"]["message"]) == (400, True)


def test_too_many_values_are_refused_but_marks_within_text_are_none(http):
    def send(cell):
        body = f'{{"leed": 2, "questions": [{{"question": "a\\"", "x": {cell}}}]}}'
        return http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})

    many = f"[{'{},' * 1_000_000}0]"
    assert "2,000,000 values" in send(many).json()["error"]["message"]
    assert "no field 'leed'" in send(json.dumps(many)).json()["error"]["message"]


def test_an_uploads_broken_settings_are_named(http):
    assert "settings is not valid JSON" in upload(http, "a.txt", "a", settings="{").text


def test_a_retry_finds_its_job_after_the_profile_has_gained_a_version(server, http):
    database = Database(server.site.env["EARLYVOTE_DATABASE_URL"])
    profiles.edit(database, "moving", {"model": "m", "lead": 2}, "test")
    job = create(http, numbered(2), key="k", profile="moving")
    profiles.edit(database, "moving", {"lead": 4}, "test")
    database.engine.dispose()
    assert create(http, numbered(2), key="k", profile="moving") == job
    for other in ({"questions": numbered(3)}, {"lead": 4}, {"profile": None}):
        same = {"questions": numbered(2), "profile": "moving"}
        assert "Idempotency-Key" in create(http, status=409, key="k", **same | other)
