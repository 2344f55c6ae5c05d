"""The sheet that `--review-out` writes, for people to fill in and `earlyvote feedback` to read."""

import os
from collections.abc import Iterable

import click

from earlyvote.files import check_output, write_table
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.review import queue
from earlyvote.review.sheet import COLUMNS, sheet_rows
from earlyvote.voting.errors import InputError
from earlyvote.words import counted


def check_sheet(sheet: str | None, out: str | None, inputs: Iterable[str] = ()) -> None:
    if sheet is None:
        return
    if sheet == "-" or (out and os.path.realpath(sheet) == os.path.realpath(out)):
        raise InputError("--review-out needs a file of its own, such as review.xlsx.")
    check_output(sheet, inputs)


def write_sheet(database: Database, job: Job, sheet: str | None) -> None:
    if sheet is None:
        return
    count = write_table(sheet, COLUMNS, sheet_rows(database, queue.Filter(job)))
    way_on = (
        f" Fill in verdict (right or wrong) or correction, then: earlyvote feedback {sheet}" if count else ""
    )
    click.echo(f"Wrote {counted(count, 'row')} to review to {sheet}.{way_on}", err=True)
