"""The sheet that `--review-out` writes, for people to fill in and `earlyvote feedback` to read."""

import os
from collections.abc import Iterable
from typing import Any

import click

from earlyvote.files import check_output, write_table
from earlyvote.models.database import Database
from earlyvote.models.jobs import Job
from earlyvote.review import queue
from earlyvote.voting.errors import InputError
from earlyvote.words import counted

COLUMNS = (
    "id",
    "question",
    "answer",
    "verdict",
    "correction",
    "comment",
    "reasons",
    "votes",
    "samples",
    "job",
    "row",
)


def check_sheet(sheet: str | None, out: str | None, inputs: Iterable[str] = ()) -> None:
    if sheet is None:
        return
    if sheet == "-" or (out and os.path.realpath(sheet) == os.path.realpath(out)):
        raise InputError("--review-out needs a file of its own, such as review.xlsx.")
    check_output(sheet, inputs)


def write_sheet(database: Database, job: Job, sheet: str | None) -> None:
    if sheet is None:
        return
    count = write_table(sheet, COLUMNS, map(_record, queue.every_item(database, queue.Filter(job))))
    way_on = (
        f" Fill in verdict (right or wrong) or correction, then: earlyvote feedback {sheet}" if count else ""
    )
    click.echo(f"Wrote {counted(count, 'row')} to review to {sheet}.{way_on}", err=True)


def _record(item: queue.Item) -> dict[str, Any]:
    reasons = "; ".join(reason.words for reason in item.reasons)
    return item.model_dump() | {"reasons": reasons, "row": item.position}
