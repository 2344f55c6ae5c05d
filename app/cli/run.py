"""The commands that ask questions."""

import sys
from typing import Any

import click

from earlyvote.cli import options

_file_job = options.together(
    options.profile, options.settings, options.controls, options.fresh, options.reading, options.columns
)


@click.command()
@click.argument("file")
@options.writing
@options.review_out
@_file_job
@click.option("--dry-run", is_flag=True, help="Show the first prompt, new and reused rows, and a cost range.")
@click.option(
    "--pilot", type=click.IntRange(1), metavar="N", help="Run N random rows, and project the whole file."
)
@click.option(
    "--max-failed",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="FRACTION",
    help="Exit with 1 only if more than this share failed or has no answer.  [0]",
)
@options.as_json
def run(file: str, **flags: Any) -> None:
    """Answer a file of questions. The same command again resumes.

    FILE is CSV, TSV, JSONL, JSON, XLSX, Parquet, text or an OpenAI Batch file; - is standard input.

    Exit status: 0 done, 1 some questions failed or have no answer, 2 bad input or settings, 3 paused.
    """
    from earlyvote.cli.running import run_file

    sys.exit(run_file(file, flags))


@click.command()
@click.argument("question")
@options.profile
@options.model
@options.asking
@options.rule
@options.controls
@click.option("--explain", is_flag=True, help="Show a winning sample's text.")
@options.as_json
def ask(question: str, **flags: Any) -> None:
    """Answer one question with new samples, and show its votes."""
    from earlyvote.cli.running import ask_question

    sys.exit(ask_question(question, flags))


@click.command()
@click.argument("file")
@_file_job
def submit(file: str, **flags: Any) -> None:
    """Queue a file of questions, and print the job's id."""
    from earlyvote import actions
    from earlyvote.backend import open_backend
    from earlyvote.cli.intake import take_in
    from earlyvote.words import counted

    backend = open_backend()
    job, new = actions.submit(backend, *take_in(backend, file, flags))
    click.echo(job.id)
    queued = (
        f"Queued {counted(job.total, 'question')}." if new else "This file was already queued, and goes on."
    )
    waiting = "" if backend.workers() else " They are answered while `earlyvote worker` runs."
    click.echo(f"{queued}{waiting} Get the results with: earlyvote results {job.id}", err=True)
