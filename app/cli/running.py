"""What `run` and `ask` do."""

import json
import time
from collections.abc import Mapping
from typing import Any, get_args

import click

from earlyvote import actions
from earlyvote.backend import Backend, open_backend
from earlyvote.cli import forecast
from earlyvote.cli.follow import Follower, patiently
from earlyvote.cli.intake import take_in
from earlyvote.cli.review_sheet import check_sheet, write_sheet
from earlyvote.cli.summary_text import summary_text
from earlyvote.cli.values import given_values, input_files
from earlyvote.files import check_output, is_flat, write_table
from earlyvote.models import ledger, results
from earlyvote.models.jobs import Job
from earlyvote.models.rows import Layout, to_rows
from earlyvote.models.settings import Check
from earlyvote.result_rows import ResultRows
from earlyvote.summary import Summary, summarise
from earlyvote.voting.errors import InputError
from earlyvote.words import counted, money, printable

DONE, SOME_FAILED, PAUSED = 0, 1, 3
_ROOMY_SAMPLES = 100


def run_file(file: str, flags: Mapping[str, Any]) -> int:
    only_looking = flags["dry_run"] or flags["pilot"]
    out = flags["out"] or (None if only_looking else "-")
    if out == "-" and flags["as_json"]:
        raise InputError(
            "--json prints the summary on standard output, so the results need a file: give -o OUT."
        )
    inputs = input_files(file, flags)
    if out:
        check_output(out, inputs, format=flags["output_format"])
    check_sheet(flags["review_out"], out, inputs)
    backend = open_backend()
    wanted, rows = take_in(backend, file, flags)
    if flags["dry_run"]:
        preview = forecast.dry_run(backend, wanted, rows)
        click.echo(preview.model_dump_json() if flags["as_json"] else printable(preview.text()))
        return DONE
    if flags["pilot"]:
        rows, population = forecast.pick_pilot(rows, flags["pilot"])
    backend.check_same_models(wanted.settings.models)
    job, _ = actions.submit(backend, wanted, rows)
    _warn_of_a_narrow_budget(backend, job)
    with backend.database.read() as connection:
        bought_before = sum(line.samples for line in ledger.spent(connection, job.number))
    began = time.monotonic()
    job = Follower(backend, job).follow(
        lambda ended: write_results(backend, ended, out, flags) if out else None
    )
    summary = patiently(lambda: _summary(backend, job))
    report, text = summary.model_dump(mode="json"), summary_text(summary, bought_before)
    if flags["pilot"] and job.status == "done" and job.totals.questions and not job.cut_short:
        projection = forecast.project(backend, job, population, time.monotonic() - began)
        report["projection"], text = projection.model_dump(mode="json"), f"{text}\n\n{projection.text()}"
    click.echo(json.dumps(report) if flags["as_json"] else text, err=out == "-")
    patiently(lambda: write_sheet(backend.database, job, flags["review_out"]))
    return exit_status(backend, job, flags["max_failed"])


def _warn_of_a_narrow_budget(backend: Backend, job: Job) -> None:
    settings, model = job.plan.settings, backend.catalog.resolve(job.plan.settings.model)
    budget = job.controls.budget
    if not budget or settings.max_tokens or not (price := model.price(settings.service_tier)):
        return
    dearest = price.cost(0, 0, model.token_limit or 0)
    if dearest * _ROOMY_SAMPLES > budget:
        click.echo(
            f"Each sample reserves {money(dearest)} for the model's maximum of {model.token_limit:,} tokens, "
            "so this budget allows few calls at once. --max-tokens makes the job faster.",
            err=True,
        )


def write_results(backend: Backend, job: Job, out: str, flags: Mapping[str, Any]) -> None:
    format = flags["output_format"]
    rows = ResultRows(backend.database, job, explain=flags["explain"], flat=is_flat(out, format))
    write_table(out, rows.columns, rows.in_input_order(), format=format)


def ask_question(question: str, flags: Mapping[str, Any]) -> int:
    if not question.strip():
        raise InputError("The question is empty.")
    if not flags["model"] and not flags["profile"]:
        raise InputError("Name the model with --model.")
    backend = open_backend()
    wanted = actions.prepare(
        backend, {"audit": 0, **given_values(flags)}, flags["profile"], name="ask", fresh=True
    )
    backend.check_same_models(wanted.settings.models)
    job, _ = actions.submit(backend, wanted, to_rows([("The question", question)], Layout()))

    def show(ended: Job) -> None:
        record = next(ResultRows(backend.database, ended, explain=flags["explain"]).in_input_order())
        if flags["as_json"]:
            click.echo(json.dumps({"job": ended.id, **record}, ensure_ascii=False))
        elif ended.finished:
            click.echo(printable(_answer_text(record)))

    job = Follower(backend, job, quiet=True).follow(show)
    if job.status != "done":
        actions.cancel(backend, job)
    return exit_status(backend, job, 0, resumable=False)


def _answer_text(record: Mapping[str, Any]) -> str:
    if record["status"] == "failed":
        return f"Failed: {record['error']}"
    answer, votes = record["answer"], record["votes"]
    if isinstance(answer, dict):
        answer = json.dumps(answer, ensure_ascii=False)
        votes = {
            f"{field}: {value}": count for field, counts in votes.items() for value, count in counts.items()
        }
    elif unread := record["samples"] - sum(votes.values()):
        votes = {**votes, "(not counted)": unread}
    bars = [f"{count:>4} {'█' * min(count, 40)} {vote}" for vote, count in votes.items()]
    cost = f"{record['tokens']:,} tokens" if record["cost"] is None else money(record["cost"])
    samples = counted(record["samples"], "sample")
    ending = f"{record['status']} after {samples} (stopped by {record['stop_reason']}), {cost}"
    explanation = ["", record["explanation"]] if record.get("explanation") else []
    return "\n".join([answer or "(no answer)", "", *bars, "", ending, *explanation])


def _summary(backend: Backend, job: Job) -> Summary:
    with backend.database.read() as connection:
        return summarise(connection, job, by_label=True)


def say_paused(job: Job, way_on: str) -> int:
    cause = (job.pause_cause or "It was interrupted").rstrip(".")
    click.echo(printable(f"\nPaused. {cause}. {way_on}".rstrip()), err=True)
    return PAUSED


def exit_status(backend: Backend, job: Job, max_failed: float, resumable: bool = True) -> int:
    if job.status in ("running", "paused") or job.pause_kind == "cascade":
        also = "" if backend.embedded else f", as does: earlyvote resume {job.id}"
        way_on = f"The same command goes on from here{also or '.'}" if resumable else ""
        if job.pause_kind in get_args(Check):
            way_on = f"To go on regardless, add --ignore {job.pause_kind}."
        return say_paused(job, way_on)
    statuses = job.totals.statuses
    failed = statuses.get("failed", 0) + statuses.get("no_answer", 0) + job.total - job.finished
    if statuses.get("failed") and resumable:
        with backend.database.read() as connection:
            example = results.first_error(connection, job.number)
        click.echo(
            printable(
                f"\nThe same command tries the failed questions again. The first failed with: {example}"
            ),
            err=True,
        )
    return SOME_FAILED if failed > max_failed * job.total else DONE
