"""`earlyvote record`."""

import sys
from typing import Any

import click

from earlyvote.cli import options


@click.command()
@click.argument("file")
@click.option(
    "--output",
    "-o",
    "out",
    required=True,
    metavar="OUT",
    help="A .jsonl or .jsonl.gz file. With several models, each gets one with its name added.",
)
@click.option(
    "--model", "-m", "models", multiple=True, metavar="M", help="A model to record. Repeat it for more."
)
@click.option("--n-max", type=click.IntRange(2), metavar="N", help="Samples a question.  [20]")
@click.option("--profile", metavar="NAME", help="Ask as this profile does; its rule is not used.")
@options.asking
@click.option("--budget", type=float, metavar="USD", help="The most that all models together may spend.")
@options.concurrency
@options.ignore
@options.fresh
@options.reading
@options.columns
def record(file: str, **flags: Any) -> None:
    """Buy the full vote for a file of questions, for `earlyvote tune`. The same command again resumes.

    Exit status: 0 done, 1 some questions failed, 2 bad input or settings, 3 paused.
    """
    from earlyvote.cli.recording import record_file

    sys.exit(record_file(file, flags))
