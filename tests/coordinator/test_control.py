import asyncio
import json

from tests.support.model_server import answer_after_arrow, error
from tests.support.site import numbered, wait_until


def submit(site, rows, *flags, model="m"):
    return site.cli(
        "submit", site.write("in.jsonl", rows), "--model", model, "--audit", 0, *flags
    ).out.strip()


def job_is(site, job, status):
    return site.sql(f"SELECT status, awake FROM jobs WHERE id = '{job}'") == [(status, False)]


def test_pause_resume_cancel_and_purge(cluster, model):
    model.delay = 0.05
    cluster.start_workers(1, "--concurrency", 2)
    job = submit(cluster, numbered(2_000))
    wait_until(lambda: model.samples_sold > 9)
    cluster.cli("pause", job)
    wait_until(lambda: job_is(cluster, job, "paused"))
    paused_at = model.samples_sold
    assert cluster.sql("SELECT 3 * finished FROM jobs") == [(paused_at,)]
    assert cluster.cli("purge", "--older-than", "0s").out == "Deleted 0 jobs and 0 samples.\n"
    assert model.samples_sold == paused_at

    cluster.cli("resume", job)
    wait_until(lambda: model.samples_sold > paused_at)
    cluster.cli("cancel", job)
    wait_until(lambda: job_is(cluster, job, "cancelled"))
    rows = [json.loads(line) for line in cluster.cli("results", job).out.splitlines()]
    assert (len(rows), {row["status"] for row in rows}) == (2_000, {"answered", "cancelled"})
    assert "cancelled" in cluster.cli("resume", job).err

    cluster.run(numbered(2))
    cluster.sql(f"UPDATE jobs SET ended_at = ended_at - 90000 WHERE id = '{job}'")
    cluster.sql("UPDATE samples SET bought_at = bought_at - 90000")
    assert (
        cluster.cli("purge", "--older-than", "1d").out
        == f"Deleted 1 job and {model.samples_sold - 6} samples.\n"
    )
    assert cluster.sql("SELECT count(*) FROM questions") == [(2,)]


def test_purge_forgets_a_fresh_start_once_its_prompt_has_no_samples(cluster, model):
    cluster.start_workers()
    cluster.run([{"question": "superseded => 1,1,1,2,2,2"}], "--audit", 0)
    cluster.run([{"question": "superseded => 1,1,1,2,2,2"}, *numbered(2)], "--audit", 0, "--fresh")
    cluster.sql("UPDATE jobs SET ended_at = ended_at - 90000 WHERE fresh")
    cluster.sql("UPDATE samples SET bought_at = bought_at - 90000")
    cluster.run(numbered(1), "--audit", 0)
    assert cluster.cli("purge", "--older-than", "1d").out == "Deleted 1 job and 6 samples.\n"
    assert cluster.sql("SELECT count(*) FROM generations") == [(2,)]
    cluster.run([{"question": "superseded => 1,1,1,2,2,2"}, *numbered(1)], "--audit", 0)
    assert (model.samples_sold, model.calls[-1].prompt.endswith("2,2,2")) == (15, True)


def test_waiting_for_results_says_why_the_job_paused(site, model):
    model.script = lambda call: error(401, "Wrong key")
    job = submit(site, numbered(1))
    ran = site.cli("results", job, "--wait")
    assert (ran.code, json.loads(ran.out)["status"]) == (3, "pending")
    assert "Wrong key" in ran.err
    assert f"earlyvote resume {job}" in ran.err


def test_a_small_job_is_not_stuck_behind_a_large_one_or_another_models_trouble(cluster, model):
    model.delay = 0.05
    model.script = lambda call: (
        error(429, "Slow", {"Retry-After": "600"}) if call.model == "busy" else answer_after_arrow(call)
    )
    cluster.start_workers(1, "--concurrency", 4)
    submit(cluster, numbered(1_000), model="busy")
    submit(cluster, numbered(20_000, start=100))
    assert cluster.run(numbered(10)).code == 0
    small = [call.number for call in model.calls if int(call.prompt.split()[-1]) < 10 and call.model == "m"]
    assert max(small) - min(small) < 25


def test_a_higher_priority_goes_first(cluster, model):
    submit(cluster, numbered(40))
    submit(cluster, numbered(40, start=100), "--priority", 5)
    cluster.start_workers(1, "--concurrency", 2)
    wait_until(lambda: len(model.calls) == 80)
    assert all(int(call.prompt.split()[-1]) >= 100 for call in model.calls[:38])


def test_votes_count_in_slot_order_and_ahead_never_changes_an_answer(site, model):
    """Each slot's answer follows from its seed, and the minority's samples come back first."""

    async def by_slot(call):
        answer = "ababaaa"[call.body["seed"] % 7]
        await asyncio.sleep(0.15 if answer == "a" else 0)
        return [f"Slot {call.body['seed']}.\nAnswer: {answer}x"]

    model.script, model.honours_n = by_slot, False
    plain = site.run(numbered(5), "--seed", 0, "--audit", 0)
    assert [row["votes"] for row in plain.rows] == [{"ax": 5, "bx": 2}] * 5
    assert model.samples_sold == 35

    ahead = site.run(numbered(5), "--seed", 0, "--audit", 0, "--fresh", "--ahead", 6, "--json")
    assert ahead.rows == plain.rows
    assert ahead.summary["surplus_samples"] == model.samples_sold - 70 > 0


def test_surplus_samples_that_have_not_been_sent_are_not_bought(site, model):
    model.delay = 0.3
    ran = site.run(numbered(1), "--ahead", 15, "--concurrency", 1)
    assert ran.rows[0]["samples"] == 3
    assert model.samples_sold <= 5


def test_a_deadline_gives_every_row_a_sample_before_any_gets_a_second(site, model):
    model.delay, model.honours_n = 0.2, False
    run = site.start_run(
        [{"question": f"q{n} => 1,2"} for n in range(40)], "--deadline", "8s", "--concurrency", 10
    )
    ran = site.finish_run(run)
    assert len({call.prompt for call in model.calls[:40]}) == 40
    assert ran.code == 0
    assert all(row["answer"] in ("1", "2") for row in ran.rows)
    assert "deadline" in {row["stop_reason"] for row in ran.rows} <= {"deadline", "n_max"}
    assert "cut short by the deadline" in ran.out


def test_a_distant_deadline_changes_no_result_and_adds_one_call_a_row(site, model):
    rows = [
        {"question": f"q{n} => {pattern}"}
        for n, pattern in enumerate(["1", "1,2,1,1,1", "?,1,1,1", "1,2"] * 40)
    ]
    with_deadline = site.run(rows, "--deadline", "8h", "--audit", 0)
    assert [row["samples"] for row in with_deadline.rows] == [3, 5, 4, 20] * 40
    assert [call.n for call in model.calls if "q0 " in call.prompt] == [1, 2]
    assert with_deadline.rows == site.run(rows, "--audit", 0).rows


def test_one_slow_call_does_not_hold_the_other_rows_at_one_sample(site, model):
    async def one_hangs(call):
        await asyncio.sleep(600 if "q0 " in call.prompt else 0)
        return answer_after_arrow(call)

    model.script = one_hangs
    run = site.start_run(numbered(50), "--deadline", "8h", "--audit", 0)
    wait_until(lambda: model.samples_sold == 3 * 49)
    assert run.poll() is None


def test_a_paused_job_with_a_deadline_shows_each_rows_leader_so_far(site, model):
    model.script = lambda call: error(402, "No credit") if call.number >= 30 else answer_after_arrow(call)
    ran = site.run(numbered(30), "--deadline", "8h")
    assert ran.code == 3
    assert [(row["status"], row["answer"]) for row in ran.rows] == [("pending", str(n)) for n in range(30)]


def test_stopping_one_of_two_runs_of_a_file_leaves_the_job_going(cluster):
    runs = [cluster.start_run(cluster.write(f"{name}.txt", "q => 1"), out=f"{name}.jsonl") for name in "ab"]
    wait_until(lambda: all("No worker" in run.printed() for run in runs))
    cluster.stop(runs[0])
    cluster.start_workers(1)
    assert cluster.finish_run(runs[1]).answers == ["1"]


def test_a_run_is_refused_where_this_homes_worker_means_another_model(site, model):
    site.start_workers(1)
    assert site.run(numbered(1)).answers == ["0"]
    site.env["OPENAI_BASE_URL"] = model.url.replace("/v1", "/private/v1")
    ran = site.run(numbered(1))
    assert (ran.code, "another model or address" in ran.err) == (2, True)
