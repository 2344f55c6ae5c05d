from concurrent.futures import ThreadPoolExecutor

import pytest

from earlyvote.models.jobs import Conflict
from earlyvote.review import decisions, feedback, overview
from earlyvote.review.feedback import Verdict
from tests.review import console
from tests.review.console import MIXED
from tests.support.site import numbered

cli, either = console.cli, console.either


def test_the_queue_is_worked_worst_first_and_counts_each_item_once(either, model):
    cli, job = either, either.run(MIXED, "--audit", 0, code=1)["id"]
    suspicious = [("7", ["tie", "unreadable"]), ("007", ["tie"]), ("=silent", ["unreadable"])]
    assert cli.queue() == cli.queue("--job", job) == suspicious
    assert cli.json("review", "report")["open_items"] == 3
    assert cli.queue("--reason", "unreadable") == [suspicious[2], suspicious[0]]
    for flags in [(), ("--job", job), ("--reason", "tie"), ("--job", job, "--reason", "unreadable")]:
        place = cli.json("review", "list", "--limit", 1, *flags)["next"]
        assert cli.queue("--after", place, *flags) == cli.queue(*flags)[1:]
    assert "not a place" in cli.refuses("review", "list", "--after", "1;2")

    database, stored = cli.job(job)
    assert feedback.give(database, stored, [Verdict(id="misled", correct=False)], "producer") == 1
    assert cli.queue()[0] == ("misled", ["feedback_wrong"])

    def confirm(reviewer):
        try:
            decisions.decide(database, stored, Verdict(id="misled", correct=True), reviewer)
        except Conflict:
            return False
        return True

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(confirm, "abcdef")) == 1
        verdicts = [[Verdict(id="easy", correct=n % 2 == 0)] for n in range(12)]
        list(pool.map(lambda each: feedback.give(database, stored, each, "many"), verdicts))
    assert cli.site.sql("SELECT count(*) FROM feedback WHERE position = 1 AND latest") == [(1,)]
    assert len(cli.json("review", "show", job, "easy")["feedback"]) == 12
    cli("review", "confirm", job, "007")
    assert cli.queue("--reviewed") == [("misled", ["feedback_wrong"]), ("007", ["tie"])]

    sold = model.samples_sold
    assert "changes the answer to 6" in cli("review", "buy", job, "misled").out
    assert "nothing left to buy" in cli("review", "buy", job, "misled").out
    assert "nothing left to buy" in cli("review", "buy", job, "007").out
    assert model.samples_sold == sold + 17
    assert ("misled", ["feedback_wrong", "audit_disagreed"]) in cli.queue()
    assert cli.queue("--reviewed") == [("007", ["tie"])]
    cli("review", "correct", job, "misled", "6", "--author", "ops")
    assert "ops has already reviewed" in cli.refuses("review", "confirm", job, "misled")

    report = cli.json("review", "report")
    assert report["audits"]["audited"] == cli.json("jobs", job)["audits"]["audited"] == 0
    assert report["feedback"]["by_samples"]["20"] == {"judged": 1, "wrong": 0, "error_rate": 0}
    assert report["feedback"]["by_ratio"]["10"]["judged"] == 2
    assert report["overview"]["histogram"]["3"] == 2
    assert report["overview"]["spent"] == pytest.approx(cli.json("jobs", job)["spend"])
    assert "VOTE RATIO" in cli("review", "report", "--job", job).out

    cli("profile", "set", "p", "--model", "m", "--audit", 1)
    cli.run(numbered(6), "--profile", "p")
    assert (
        cli.json("profile", "show", "p")["audits"]["audited"]
        == cli.json("tune", "--profile", "p")["questions"]
        == 6
    )
    cli("record", "in.jsonl", "-o", "dev.jsonl", "--model", "m")
    assert len(cli.site.rows("dev.jsonl")) == 6


def test_a_story_shows_each_stage_batch_by_batch_with_the_spans_that_were_read(cli):
    rows = [{"id": "q", "question": "q => 1,2,1,1,1"}, {"id": "sure", "question": "sure => 9"}]
    job = cli.run(rows, "--first", "small", "--audit", 1, "--ignore", "cascade")["id"]
    cheap, strong = cli.json("review", "show", job, "q")["stages"]
    assert (cheap["model"], cheap["counted"], strong["counted"], len(strong["samples"])) == (
        "small",
        3,
        5,
        20,
    )
    assert "passed on" in cheap["why"] and "3 ahead after 5" in strong["why"]
    assert [(each["size"], each["votes"]) for each in strong["batches"]] == [
        (3, {"1": 2, "2": 1}),
        (2, {"1": 4, "2": 1}),
    ]
    assert [each["text"][each["span_start"] : each["span_end"]] for each in cheap["samples"]] == [
        "1",
        "2",
        "1",
    ]
    assert "Only the audit asked" in cli("review", "show", job, "sure", "--texts").out
    assert "no question" in cli.refuses("review", "show", job, "absent")
    assert cli.json("tune", "--job", job)["current"]["settings"]["first"] == "small"


def test_buying_says_when_the_job_cannot(cli):
    job = cli.run(numbered(1), "--audit", 0)["id"]
    cli.site.sql("UPDATE jobs SET status = 'paused', pause_kind = 'request'")
    assert f"earlyvote resume {job}" in cli("review", "buy", job, "q0").out
    with cli.job(job)[0].read() as connection:
        assert [each.id for each in overview.live_jobs(connection)] == [job]
    cli("cancel", job)
    assert "cancelled" in cli("review", "buy", job, "q0").out


def test_a_reason_that_the_reviewer_never_saw_stays_open(cli):
    database, job = cli.job(cli.run(MIXED[2:3], "--audit", 0)["id"])
    decisions.decide(database, job, Verdict(id=7, correct=True), "ops", seen=["unreadable"])
    assert cli.queue() == [("7", ["tie", "unreadable"])]
