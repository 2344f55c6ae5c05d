"""The pages in Chromium."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser
from tests.support.serving import serving
from tests.support.site import PRICES, wait_until

MISLEADING = "7,12,12,12,7,12,12,12,7,12,12,12,12,12,7,12,12,12,12,12"


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    """Signed in by the link that the server printed."""
    with (
        serving(tmp_path_factory.mktemp("browser"), m=PRICES) as server,
        server.http(server.token("shop")) as api,
        browser() as chromium,
    ):
        page, complaints = chromium.new_page(), []
        expect.set_options(timeout=30_000)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.goto(wait_until(lambda: re.search(r'"link": "([^"]+)"', server.process.printed()))[1])

        def run(questions, **options):
            job = api.post("/v1/jobs", json={"questions": questions, **options}).json()["id"]

            def finished():
                summary = api.get(f"/v1/jobs/{job}").json()
                return summary["status"] == "done" and not summary["audits"]["unfinished"]

            wait_until(finished)
            return job

        def results(job):
            return api.get(f"/v1/jobs/{job}/download?format=json").json()

        yield SimpleNamespace(server=server, page=page, run=run, results=results)
        assert not complaints


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_a_wrong_early_stop_leads_through_feedback_and_tuning_to_a_version_that_the_next_job_uses(ops):
    page = ops.page
    ops.server.site.cli("profile", "set", "sums", "--model", "m", "--lead", "1", "--audit", "1")
    first = ops.run([f"q{n} => {MISLEADING if n % 2 else 12}" for n in range(120)], profile="sums")
    assert ops.results(first)[-1]["answer"] == "7"

    page.reload()
    assert page.url == f"{ops.server.url}/ops"
    expect(page.locator("main")).to_contain_text("The full vote changed 60 of 120 audited answers")
    page.get_by_role("link", name="Open the queue").click()
    page.wait_for_url("**/review")
    press(page, "n")
    expect(page.locator(".answers .value")).to_have_text(["7", "12"])
    expect(page.locator("mark").first).to_have_text("7")
    page.keyboard.press("e")
    page.keyboard.type("12")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_have_text("Question 120 corrected.")
    expect(page.get_by_role("heading", level=1)).to_have_text("Question 118")
    assert ops.results(first)[-1]["correction"] == "12"
    page.get_by_role("link", name="Feedback").click()
    expect(page.locator("main")).to_contain_text("People called 1 of 1 answer wrong")

    page.get_by_role("link", name="Tuning").click()
    page.get_by_role("link", name="sums").click()
    expect(page.locator("main")).to_contain_text("Only a certified setting can be applied")
    page.get_by_role("link", name="5%", exact=True).click()
    expect(page.locator(".curve svg")).to_contain_text("recommended")
    expect(page.locator(".curve svg")).to_contain_text("current")
    recommended = page.locator(".figures .value").first.inner_text()
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sums, version 2 certified at 5%")
    expect(page.locator(".figures .value").first).to_have_text(recommended)

    [result] = ops.results(ops.run([f"new => {MISLEADING}"], profile="sums"))
    assert (result["answer"], result["profile"]) == ("12", "sums@2")

    page.get_by_role("link", name="Compare or roll back").click()
    page.get_by_role("button", name="Roll back to version 1").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sums, version 3 not certified")
    [result] = ops.results(ops.run([f"newer => {MISLEADING}"], profile="sums"))
    assert (result["answer"], result["profile"]) == ("7", "sums@3")


def test_the_queue_can_be_worked_by_keyboard_alone(ops):
    page = ops.page
    job = ops.run([f"tie {n} => 1,2" for n in range(3)], model="m", n_max=4, audit=0, audit_samples=9)
    page.goto(f"{ops.server.url}/ops/review?job={job}")
    for key in "jjk":
        page.keyboard.press(key)
    press(page, "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Question 3")
    press(page, "b")
    expect(page.locator(".answers")).to_contain_text("9 samples, the same answer")
    page.keyboard.press("m")
    page.keyboard.type("checked by hand, no box")
    page.keyboard.press("Escape")
    press(page, "c")
    press(page, "n")
    press(page, "x")

    expect(page.locator(".head")).to_contain_text("1 waiting")
    assert [row["feedback"] for row in ops.results(job)] == ["wrong", None, "right"]


def test_no_page_is_wider_than_a_phone(ops):
    page, unbroken = ops.page, "W" * 150
    job = ops.run(
        [{"id": unbroken, "question": f"{unbroken} => {'9' * 90},2"}], model="m", name=unbroken, audit=1
    )
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "",
        "jobs",
        f"jobs/{job}",
        f"jobs/{job}/questions/1",
        "review",
        "feedback",
        "tuning",
        "profiles",
    ):
        page.goto(f"{ops.server.url}/ops/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.set_viewport_size({"width": 1280, "height": 720})
