"""Who gets in to the pages, and which forms are taken."""

import re

import pytest

from earlyvote.api.access import SESSION_COOKIE
from tests.support.serving import Serving, serving
from tests.support.site import wait_until

PATHS = ["", "/", "/jobs", "/jobs/j1/results.csv", "/review?format=csv", "/pages.js", "/nowhere", "/sign-in"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("access")) as served:
        yield served


def link_of(server):
    return wait_until(lambda: re.search(r'"link": "([^"]+)"', server.process.printed()))[1]


def form_key(http):
    return re.search(r'name="key" value="(\w+)"', http.get("/ops").text)[1]


def test_the_first_start_prints_a_link_that_works_once_and_not_for_long(site):
    first = Serving(site)
    old_link = link_of(first)
    site.sql("UPDATE tokens SET created_at = created_at - 1801")
    with first.http() as http:
        assert http.get(old_link).status_code == 401
    site.stop(first.process)

    second = Serving(site)
    link = link_of(second)
    code = link.rpartition("=")[2]
    with second.http() as http, second.http(code) as other:
        assert other.get("/v1/jobs").status_code == 401
        entered = http.get(link)
        assert (entered.status_code, entered.headers["location"]) == (303, "/ops")
        assert "has been used" in other.get(link).text

        secret = http.cookies[SESSION_COOKIE]
        assert second.process.printed().count(code) == 1
        assert secret not in second.process.printed()
        http.post("/ops/sign-out", data={"key": form_key(http)})
        assert other.post("/ops/sign-in", data={"token": secret}).status_code == 401
    site.stop(second.process)

    third = Serving(site)
    with third.http() as http:
        assert http.get("/ops").status_code == 401
    assert "sign_in_link" not in third.process.printed()


@pytest.mark.parametrize("path", PATHS)
def test_without_an_ops_session_there_is_only_the_sign_in_form(server, path):
    with server.http() as http:
        for secret in ("", "ev_wrong", server.token("shop")):
            page = http.get(f"/ops{path}", headers={"Cookie": f"{SESSION_COOKIE}={secret}"})
            assert page.status_code == 401
            assert 'name="token"' in page.text and "<nav" not in page.text
        assert http.post(f"/ops{path}").status_code == 401


def test_a_producer_cannot_sign_in(server):
    with server.http() as http:
        refused = http.post("/ops/sign-in", data={"token": server.token("shop")})
    assert (refused.status_code, refused.headers.get("set-cookie")) == (401, None)


def test_revoking_a_token_ends_its_session_at_once(server):
    with server.http() as http:
        http.post("/ops/sign-in", data={"token": server.token("leaver", "ops")})
        assert "<h1>Overview" in http.get("/", follow_redirects=True).text
        assert server.site.cli("token", "revoke", "leaver").code == 0
        assert http.get("/ops").status_code == http.get("/").status_code == 401


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(server, scheme):
    with server.http() as http:
        form, proxied = {"token": server.token("ops", "ops")}, {"X-Forwarded-Proto": scheme}
        parts = http.post("/ops/sign-in", data=form, headers=proxied).headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=lax"} <= set(parts)
    assert ("Secure" in parts) == (scheme == "https")


@pytest.mark.parametrize(
    ("target", "reached"),
    [
        ("/ops/review?reason=tie", "/ops/review?reason=tie"),
        ("https://elsewhere.invalid/ops/", "/ops"),
        ("//elsewhere.invalid", "/ops"),
        ("/\\elsewhere.invalid", "/ops"),
        ("/ops/\r\nX: y", "/ops"),
    ],
)
def test_signing_in_leads_back_to_the_page_but_never_off_the_site(server, target, reached):
    with server.http() as http:
        entered = http.post("/ops/sign-in", data={"token": server.token("ops", "ops"), "target": target})
    assert entered.headers["location"] == reached


def test_a_form_needs_its_own_sessions_key_and_must_come_from_here(server):
    secret = server.token("ops", "ops")
    with server.http() as http, server.http() as other:
        for foreign in ({"Origin": "http://elsewhere.invalid"}, {"Sec-Fetch-Site": "same-site"}):
            assert http.post("/ops/sign-in", data={"token": secret}, headers=foreign).status_code == 403
        http.post("/ops/sign-in", data={"token": secret}, headers={"Origin": server.url})
        other.post("/ops/sign-in", data={"token": server.token("ops", "ops")})
        for action in ("sign-out", "jobs/j1/cancel", "tuning/apply", "jobs/j1/questions/1/verdict"):
            for form in ({}, {"key": "é"}, {"key": form_key(other)}):
                assert http.post(f"/ops/{action}", data=form).status_code == 403
        assert http.post("/ops/sign-out", data={"key": form_key(http)}).status_code == 303
        assert http.get("/ops").status_code == 401
