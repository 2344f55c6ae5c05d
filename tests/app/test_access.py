"""Who may do what, and what no request may make the server do."""

import http.client
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyvote.api.access import MAX_JSON_BYTES, SESSION_COOKIE
from earlyvote.api.safety import is_quick
from tests.support.browser import browser
from tests.support.services import Postgres
from tests.support.serving import Serving, serving
from tests.support.site import wait_until

JOB = {"model": "m", "audit": 0, "questions": ["a => 1"]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("access"), "--model", "m") as made:
        yield made


@pytest.fixture(scope="module")
def ops(server):
    return server.http(server.token("olga", "ops"))


def operations(ops):
    paths = ops.get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def finished(client, body=JOB):
    job = client.post("/v1/jobs", json=body).json()["id"]
    return wait_until(lambda: (now := client.get(f"/v1/jobs/{job}").json())["status"] == "done" and now)


def test_the_server_binds_to_loopback(server):
    assert server.url.startswith("http://127.0.0.1:")


def test_every_route_but_healthz_needs_a_token(server, ops):
    unlisted = [("get", path) for path in ("/docs", "/docs/static/swagger-ui.css", "/openapi.json", "/none")]
    for client in (server.http(), server.http("ev_wrong")):
        let_in = [
            path for how, path in operations(ops) + unlisted if client.request(how, path).status_code != 401
        ]
        assert let_in == ["/healthz"]


def test_a_token_is_shown_once_stored_hashed_and_revoked_at_once(server):
    site = server.site
    created = site.cli("token", "create", "brief", "--role", "producer")
    assert re.fullmatch(r"ev_\S{43}\n", created.out)
    secret = created.out.strip()
    client, rotated = server.http(secret), server.http(server.token("brief"))
    job = finished(client)["id"]
    listed = site.cli("token", "list").out
    assert secret not in listed + str(site.sql("SELECT * FROM tokens")) + server.process.printed()
    assert site.cli("token", "revoke", re.search(r"^(\w+) .* brief$", listed, re.M)[1]).code == 0
    assert client.get("/v1/jobs").status_code == 401
    assert rotated.get(f"/v1/jobs/{job}").status_code == 200


def test_no_token_can_own_the_command_lines_jobs(server):
    with pytest.raises(ValueError, match="name"):
        server.token("(local)")


def test_a_producer_sees_and_reuses_only_its_own_work_and_ops_sees_all(server, ops):
    owner, other = server.http(server.token("owner")), server.http(server.token("other"))
    job = finished(owner)["id"]
    for how, path in operations(ops):
        if "{job_id}" in path:
            assert other.request(how, path.format(job_id=job), json={"questions": []}).status_code == 404, (
                path
            )
    assert other.post("/v1/feedback", json={"job": job, "id": 1, "correct": True}).status_code == 404
    assert other.get("/v1/jobs").json()["jobs"] == []
    assert job in ops.get("/v1/jobs").text
    assert (finished(other)["reused_samples"], finished(owner)["reused_samples"]) == (0, 3)
    keyed = [
        each.post("/v1/jobs", json=JOB, headers={"Idempotency-Key": "k"}).json() for each in (owner, other)
    ]
    assert keyed[0]["id"] != keyed[1]["id"]


def test_metrics_are_for_ops(server, ops):
    assert server.http(server.token("nosy")).get("/metrics").status_code == 403
    assert "# TYPE earlyvote_" in ops.get("/metrics").text


@pytest.mark.parametrize("named", [{"model": "other"}, {"model": "local:a/b"}, {"first": "other"}])
def test_only_offered_models_can_be_named(ops, named):
    error = ops.post("/v1/jobs", json=JOB | named).json()["error"]
    assert (error["code"], error["param"]) == ("model_not_found", *named)
    assert "(offered: m)" in error["message"]
    assert "serve --model" in error["message"]


def test_only_sampling_parameters_reach_the_provider(server, ops):
    for name in ("api_base", "api_key", "models", "tools"):
        assert ops.post("/v1/jobs", json=JOB | {"params": {name: "x"}}).json()["error"]["param"] == name
    finished(ops, JOB | {"params": {"top_p": 0.25}})
    assert server.model.calls[-1].body["top_p"] == 0.25


def doubling(levels):
    defs = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": defs | {f"d{levels}": {}}}


@pytest.mark.parametrize(
    ("schema", "allowed"),
    [
        ({"properties": {"zip": {"pattern": r"^\d{5}(-\d{4})?$"}, "pattern": {"type": "string"}}}, True),
        (doubling(3), True),
        (doubling(18), False),
        ({"properties": {"a": {"$id": "urn:a", "$ref": "#/default"}}, "default": {}}, False),
        ({"properties": {"a": {"pattern": "^(a+)+$"}}}, False),
        ({"properties": {"a": {}}, "patternProperties": {"^(a|a)*$": {}}}, False),
        ({"properties": {"a": {"$ref": "#/default"}}, "default": {"pattern": "^(a*)*$"}}, False),
        ({"properties": {"a": {"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}}}, False),
    ],
)
def test_a_schema_cannot_hold_up_a_shared_worker(ops, schema, allowed):
    response = ops.post("/v1/jobs", json={"model": "m", "open": True, "schema": schema})
    assert (response.status_code, '"param":"schema"' in response.text) == (
        (200, False) if allowed else (400, True)
    )


@pytest.mark.parametrize("pattern", [r"^[A-Z]{2}-\d+$", r"\d{4}-\d\d-\d\d", "^(yes|no)$", r"^\w+\.\w{2,6}$"])
def test_everyday_patterns_are_allowed(pattern):
    assert is_quick(pattern)


@pytest.mark.parametrize(
    "pattern", ["^a*a*b", r"\s+$", r"(?m)^\s+$", r"^(a)\1", "^(a?){40}a{40}$", "^(a{1,99}){99}b", "("]
)
def test_slow_and_broken_patterns_are_not(pattern):
    assert not is_quick(pattern)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(["a", "a+", "a*?", "a?", "(a|aa)", "(", ")", ")+", "){9}", "|", "(?=a+)"]), max_size=8
    )
)
def test_an_allowed_pattern_ends_on_a_text_made_to_trap_it(parts):
    pattern = f"^(?:{''.join(parts)})$"
    if is_quick(pattern):
        assert re.search(pattern, "a" * 2_000 + "!") is None or "|" in parts


def test_the_token_and_the_size_are_checked_before_the_body_is_sent(server, ops):
    for headers, status in (({}, 401), ({"Authorization": ops.headers["Authorization"]}, 413)):
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=30)
        connection.request("POST", "/v1/jobs", headers=headers | {"Content-Length": str(MAX_JSON_BYTES + 1)})
        response = connection.getresponse()
        assert (response.status, set(json.load(response))) == (status, {"error"})
        connection.close()


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(ops):
    refused = ops.post("/v1/jobs", content=(b" " * (1 << 20) for _ in range(33)))
    assert (refused.status_code, "32 MiB" in refused.text) == (413, True)


def test_a_cookie_or_a_password_opens_the_docs_and_nothing_else(server):
    secret, client = server.token("reader"), server.http()
    for way in ({"headers": {"Cookie": f"{SESSION_COOKIE}={secret}"}}, {"auth": ("", secret)}):
        statuses = [client.get(path, **way).status_code for path in ("/docs", "/openapi.json", "/v1/jobs")]
        assert statuses == [200, 200, 401]


def test_the_docs_page_loads_nothing_from_elsewhere(server):
    with browser() as chromium:
        page, fetched = chromium.new_page(), []
        page.context.add_cookies([{"name": SESSION_COOKIE, "value": server.token("web"), "url": server.url}])
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{server.url}/docs")
        page.get_by_text("/v1/chat/completions").wait_for()
    assert [url for url in fetched if not url.startswith((server.url, "data:"))] == []


def test_a_database_that_is_away_gives_503_until_it_is_back(site, redis):
    with Postgres() as postgres:
        server = Serving(site.join(postgres.create_database(), redis.url), "--model", "m")
        client = server.http(server.token("shop"))
        postgres.stop()
        for response in (client.get("/healthz"), client.post("/v1/jobs", json=JOB)):
            assert (response.status_code, response.json()["error"]["code"]) == (503, "unavailable")
        postgres.start()
        assert client.post("/v1/jobs", json=JOB).status_code == 200
    assert "Traceback" not in server.process.printed()
