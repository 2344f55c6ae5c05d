"""Small versions of benchmarks.end_to_end and benchmarks.cascade."""

from statistics import fmean

import pytest

from benchmarks import cascade, recordings
from benchmarks.end_to_end import MOST_SAMPLES, sold_beyond_counted
from benchmarks.recorded_server import deal, questions, recorded_site

pytestmark = pytest.mark.skipif(not recordings.FOLDER.is_dir(), reason=recordings.ABSENT)


def mixed():
    return [row for task in recordings.TASKS for row in questions(task, 0, recordings.STRONG)[:30]]


def test_results_count_exactly_what_a_server_that_ignores_n_sold():
    with recorded_site(honours_n=False) as (site, server):
        ran = site.run(mixed(), "--json", "--audit", "0.1")
        audited = sold_beyond_counted(server, mixed(), ran.rows)
    assert {sold for sold, _ in audited} == {20}
    assert len(audited) <= ran.summary["audits"]["audited"] < 25
    assert ran.summary["surplus_samples"] == 0


def test_two_workers_give_the_same_results_as_embedded(cluster, model):
    model.script = deal
    cluster.start_workers(2)
    on_workers = cluster.run(mixed(), "--audit", "0")
    with recorded_site() as (site, server):
        assert site.run(mixed(), "--audit", "0").rows == on_workers.rows
    assert model.samples_sold == server.samples_sold == sum(row["samples"] for row in on_workers.rows)
    assert fmean(row["samples"] for row in on_workers.rows) <= MOST_SAMPLES


def test_a_cheap_model_first_halves_the_bill_on_math500():
    rows = questions("math500", 0)
    ran = cascade.run(rows, cascade.CASCADE)
    ours, lead = cascade.bill(ran), cascade.bill(cascade.run(rows, cascade.LEAD))
    assert not ours.paused and ours.warm_up > 0
    assert ours.cost <= lead.cost / 2 and ours.accuracy >= lead.accuracy - 0.3
    assert {row["samples"] for row in ran.rows if row["answered_by"] == "cheap"} == {3}
    assert (
        {line["model"] for line in ran.summary["spent"]}
        == set(ran.summary["answered_by"])
        == {"cheap", "strong"}
    )


def test_a_cheap_model_first_pauses_itself_on_gpqa_with_the_figures():
    ran = cascade.run(questions("gpqa_diamond", 0), cascade.CASCADE)
    assert (ran.code, ran.summary["pause_kind"]) == (3, "cascade")
    assert "audited answers" in ran.err and "--max-changed 0.01" in ran.err
