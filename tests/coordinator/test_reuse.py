import signal

from tests.support.model_server import answer_after_arrow, error
from tests.support.site import PRICES, numbered, wait_until


def bought_by(model, run):
    """The run, and the questions for which it bought samples."""
    before = model.sold.copy()
    ran = run()
    return ran, sorted(prompt.split()[-3] for _, prompt in model.sold - before)


def test_only_new_and_edited_rows_are_bought(site, model):
    questions = numbered(300)
    first = site.run(questions)
    calls = len(model.calls)
    assert calls > 300, "some are audited"

    again = site.run(site.write("renamed.jsonl", questions))
    assert (len(model.calls), again.rows) == (calls, first.rows)
    assert "900 stored samples" in again.out

    changed = [
        {"id": "new", "question": "new => 1"},
        *reversed(questions[2:]),
        {"id": "q0", "question": "edited => 5"},
    ]
    ran, bought = bought_by(model, lambda: site.run(changed))
    assert bought == ["edited", "new"]
    assert [row["id"] for row in ran.rows] == [row["id"] for row in changed]


def test_another_model_address_prompt_parameter_or_kind_reuses_nothing(site, model):
    site.run(numbered(1))
    for flags in (
        ["--model", "other"],
        ["--system", "Be brief."],
        ["--temperature", 0.9],
        ["--kind", "number"],
    ):
        assert bought_by(model, lambda flags=flags: site.run(numbered(1), *flags))[1] == ["q0"], flags
    site.env["OPENAI_BASE_URL"] = model.url.replace("/v1", "/elsewhere/v1")
    assert bought_by(model, lambda: site.run(numbered(1)))[1] == ["q0"]


def test_a_stricter_rule_goes_on_from_stored_samples_and_fresh_begins_anew(site, model):
    question = [{"question": "q => 1,1,1,2,2,2,2,2,2"}]
    assert site.run(question).answers == ["1"]
    assert site.run(question, "--rule", "fixed", "--n-max", 5).rows[0]["votes"] == {"1": 3, "2": 2}
    assert model.samples_sold == 5
    assert site.run(question, "--fresh", "--audit", 0).answers == ["2"]
    assert site.run(question).answers == ["2"]
    assert model.samples_sold == 8


def test_a_repeated_question_is_bought_once(site, model):
    assert site.run([{"question": "q => 7"}] * 700, "--audit", 0).answers == ["7"] * 700
    assert model.samples_sold == 3


def test_failed_questions_are_tried_again(site, model):
    model.script = lambda call: error(413, "Too large") if "q1 " in call.prompt else answer_after_arrow(call)
    ran = site.run(numbered(3))
    assert (ran.code, [row["status"] for row in ran.rows]) == (1, ["answered", "failed", "answered"])
    assert (ran.rows[1]["answer"], "Too large" in ran.rows[1]["error"]) == (None, True)
    model.script = None
    ran, bought = bought_by(model, lambda: site.run(numbered(3)))
    assert (ran.code, ran.answers, bought) == (0, ["0", "1", "2"], ["q1"])


def test_a_paused_jobs_failed_questions_are_tried_again(site, model):
    model.script = lambda call: error(413, "Too large") if "q0 " in call.prompt else error(402, "No credit")
    assert [row["status"] for row in site.run(numbered(2)).rows] == ["failed", "pending"]
    model.script = None
    assert site.run(numbered(2)).answers == ["0", "1"]
    assert site.sql("SELECT count(*) FROM jobs") == [(1,)]


def test_two_runs_of_one_file_at_once_buy_it_once(cluster, model):
    model.delay = 0.2
    file = cluster.write("in.jsonl", numbered(50))
    runs = [cluster.start_run(file, "--audit", 0, out=out) for out in ("a.jsonl", "b.jsonl")]
    runs.append(cluster.start_run(file, "--audit", 0, "--lead", 2, out="c.jsonl"))
    wait_until(lambda: all("No worker" in run.printed() for run in runs))
    cluster.start_workers(2)
    assert [cluster.finish_run(run).answers for run in runs] == [[str(n) for n in range(50)]] * 3
    assert (model.samples_sold, cluster.sql("SELECT count(*) FROM jobs")) == (150, [(2,)])


def test_a_later_run_does_not_spend_on_a_job_that_was_abandoned(site, model):
    model.delay = 0.1
    run = site.start_run(numbered(500), "--concurrency", 2)
    wait_until(lambda: model.samples_sold > 6)
    site.stop(run, signal.SIGKILL)
    assert bought_by(model, lambda: site.run([{"question": "other => 1"}]))[1] == ["other"]


def test_postgres_holds_each_sample_and_each_result(cluster):
    cluster.configure(m=PRICES)
    cluster.start_workers(1)
    (row,) = cluster.run([{"question": "q => 0.50,2,1/2,?,.5,0.5"}], "--n-max", 9).rows
    stored = cluster.sql(
        "SELECT substr(text, span_start + 1, span_end - span_start), vote, cost FROM samples ORDER BY slot"
    )
    assert [span for span, _, _ in stored] == ["0.50", "2", "1/2", None, ".5", "0.5"]
    assert len({vote for _, vote, _ in stored}) == 3
    assert cluster.sql("SELECT samples, vote_ratio, stop_reason FROM results") == [(6, 4 / 6, "lead")]
    assert row["cost"] == round(sum(cost for _, _, cost in stored), 12) > 0
    assert cluster.sql("SELECT settings::json ->> 'n_max' FROM jobs") == [("9",)]


def test_odd_text_loses_no_neighbour(cluster, model):
    def odd(call):
        padding = "x" * 1_000_000 if "big" in call.prompt else "\0 \ud800"
        return [f"{padding} {text}" for text in answer_after_arrow(call)]

    model.script = odd
    cluster.start_workers(1)
    texts = ["plain", "nul \0", "surrogate \udc00", "big " + "y" * 1_000_000, "100% '; DROP TABLE jobs; --"]
    rows = [
        {"id": f"{n}\0", "question": f"{text} => {n}", "note": text, "gold": text[:20]}
        for n, text in enumerate(texts)
    ]
    ran = cluster.run(rows)
    assert ran.answers == ["0", "1", "2", "3", "4"]
    assert [(row["id"], row["note"]) for row in ran.rows] == [(row["id"], row["note"]) for row in rows]


def test_a_job_never_mixes_two_models_that_go_by_one_name(site, model):
    def old_model_runs_dry(call):
        return (
            error(402, "No credit")
            if call.number >= 3
            else [f"{call.dealt + n}\nAnswer: old" for n in range(call.n)]
        )

    model.script = old_model_runs_dry
    site.configure(m='name = "old"')
    paused = site.run(numbered(10), "--json", "--audit", 0)
    assert (paused.code, "old" in paused.answers) == (3, True)
    model.script = None
    site.configure(m='name = "new"')
    site.cli("resume", paused.summary["id"])
    site.cli("results", paused.summary["id"], "--wait")
    assert "have changed since it began" in site.cli("jobs", paused.summary["id"]).out
    assert site.run(numbered(10), "--audit", 0).answers == [str(n) for n in range(10)]


def test_a_fresh_question_that_got_no_answer_leaves_the_stored_samples_in_use(site, model):
    site.run(numbered(1))
    model.script = lambda call: error(401, "Wrong key")
    assert site.cli("ask", "q0 => 0", "--model", "m").code == 3
    assert site.run(numbered(1)).answers == ["0"]
    assert site.sql("SELECT status FROM jobs ORDER BY number") == [("done",), ("cancelled",), ("done",)]
