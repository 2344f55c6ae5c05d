"""The commands that show and control jobs."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from earlyvote.cli import options

if TYPE_CHECKING:
    from earlyvote.backend import Backend
    from earlyvote.models.jobs import Job

_job = click.argument("job_id", metavar="JOB")


def open_job(job_id: str) -> tuple["Backend", "Job"]:
    from earlyvote.backend import open_backend
    from earlyvote.models import jobs

    backend = open_backend()
    with backend.database.read() as connection:
        return backend, jobs.find(connection, job_id)


@click.command("jobs")
@click.argument("job_id", metavar="[JOB]", required=False)
@click.option(
    "--limit", type=click.IntRange(1, 100_000), default=20, metavar="N", help="How many to list.  [20]"
)
@options.as_json
def list_jobs(job_id: str | None, limit: int, as_json: bool) -> None:
    """List the newest jobs, or show one job's summary."""
    from earlyvote.backend import open_backend
    from earlyvote.cli.summary_text import jobs_text, summary_text
    from earlyvote.models import jobs
    from earlyvote.summary import summarise

    with open_backend().database.read() as connection:
        if job_id:
            summary = summarise(connection, jobs.find(connection, job_id), by_label=True)
            cause = f"\n\nPaused. {summary.pause_cause}" if summary.pause_cause else ""
            click.echo(summary.model_dump_json() if as_json else summary_text(summary) + cause)
            return
        summaries = [summarise(connection, job) for job in jobs.where(connection, limit=limit)]
    click.echo(
        f"[{','.join(each.model_dump_json() for each in summaries)}]" if as_json else jobs_text(summaries)
    )


@click.command()
@_job
@options.writing
@options.review_out
@click.option("--wait", is_flag=True, help="Follow the job until it has ended, or paused (exit status 3).")
def results(job_id: str, wait: bool, **flags: Any) -> None:
    """Write a job's results, in input order. Unfinished rows are pending."""
    from earlyvote.cli.follow import Follower
    from earlyvote.cli.review_sheet import check_sheet, write_sheet
    from earlyvote.cli.running import say_paused, write_results
    from earlyvote.files import check_output

    out = flags["out"] or "-"
    check_output(out, format=flags["output_format"])
    check_sheet(flags["review_out"], out)
    backend, job = open_job(job_id)
    if wait:
        job = Follower(backend, job).follow(lambda ended: write_results(backend, ended, out, flags))
    else:
        write_results(backend, job, out, flags)
    write_sheet(backend.database, job, flags["review_out"])
    if wait and job.status in ("running", "paused"):
        sys.exit(say_paused(job, f"To go on: earlyvote resume {job.id}"))


@click.command()
@_job
def pause(job_id: str) -> None:
    """Stop buying for a job. Calls in flight are kept."""
    from earlyvote import actions

    click.echo(f"Job {actions.pause(*open_job(job_id)).id} is paused.")


@click.command()
@_job
@options.controls
def resume(job_id: str, **flags: Any) -> None:
    """Go on with a job, under new controls if any are given."""
    from earlyvote import actions
    from earlyvote.cli.values import given_values

    backend, job = open_job(job_id)
    job = actions.resume(backend, job, given_values(flags))
    hint = (
        f" It is worked on while this runs: earlyvote results {job.id} --wait -o OUT"
        if backend.embedded
        else ""
    )
    click.echo(f"Job {job.id} is {job.status}.{hint}")


@click.command()
@_job
def cancel(job_id: str) -> None:
    """End a job. Its results so far, and its samples, are kept."""
    from earlyvote import actions

    click.echo(f"Job {actions.cancel(*open_job(job_id)).id} is cancelled.")


@click.command()
@click.option("--older-than", required=True, metavar="AGE", help="Such as 30d or 12h.")
def purge(older_than: str) -> None:
    """Delete jobs that ended before then, and samples that no other job counts."""
    from earlyvote.backend import open_backend
    from earlyvote.cli.values import parse_duration
    from earlyvote.models.purge import purge
    from earlyvote.words import counted

    if (age := parse_duration(older_than)) is None:
        raise click.BadParameter("write an age with its unit, such as 30d or 12h.", param_hint="--older-than")
    purged = purge(open_backend().database, time.time() - age)
    click.echo(f"Deleted {counted(purged.jobs, 'job')} and {counted(purged.samples, 'sample')}.")
