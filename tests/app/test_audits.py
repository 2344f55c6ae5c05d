import pytest

from earlyvote.review.audit_report import reports_by_day
from tests.review import console
from tests.review.console import MIXED
from tests.support.site import numbered

cli = console.cli


def test_audits_are_picked_on_submission_at_the_rate_and_capped_by_default(cli):
    for count, flags in [(2_000, ("--audit", 0.4)), (10_000, ()), (60_000, ())]:
        cli("submit", cli.site.write("in.txt", "".join(f"q{n}\n" for n in range(count))), "-m", "m", *flags)
    capped, usual, stated = (job["audits"]["unfinished"] for job in cli.json("jobs"))
    assert (capped, usual, stated) == (500, pytest.approx(100, abs=30), pytest.approx(800, abs=66))


def test_the_early_answer_stands_with_its_own_count_and_audit_spend_is_apart(cli, model):
    summary = cli.run([*numbered(3), MIXED[-1]], "--audit", 1)
    assert [(row["answer"], row["samples"]) for row in cli.site.rows()] == [
        ("0", 3),
        ("1", 3),
        ("2", 3),
        ("5", 3),
    ]
    bought = {line["purpose"]: line["samples"] for line in summary["spent"]}
    assert (bought["answer"], bought["audit"], model.samples_sold) == (12, 68, 80)
    audits = summary["audits"]
    assert (audits["audited"], audits["changed"], audits["upper_bound"]) == (
        4,
        1,
        pytest.approx(0.7514, abs=1e-4),
    )
    assert "too few to tell" in audits["verdict"]
    assert cli.queue() == [("misled", ["audit_disagreed"])]
    with cli.job(summary["id"])[0].read() as connection:
        assert [(day.audited, day.changed) for day in reports_by_day(connection).values()] == [(4, 1)]


def test_audits_stay_inside_the_budget_and_the_unfinished_are_shown(cli):
    summary = cli.run(numbered(10), "--audit", 1, "--max-tokens", 20, "--budget", 0.006)
    audits = summary["audits"]
    assert summary["statuses"] == {"answered": 10} and summary["spend"] <= 0.006
    assert audits["unfinished"] > 0 and audits["audited"] + audits["unfinished"] == 10
    assert "Unfinished" in cli("review", "report").out
