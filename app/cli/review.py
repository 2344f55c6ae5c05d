"""`earlyvote feedback` and `earlyvote review`."""

from typing import Any

import click

from earlyvote.cli import options
from earlyvote.cli.jobs import open_job
from earlyvote.voting.suspicion import REASONS

_question = options.together(
    click.argument("job_id", metavar="JOB"), click.argument("question_id", metavar="ID")
)
_verdict = options.together(
    click.option("--comment", metavar="TEXT", help="Kept with the verdict."), options.author
)


@click.command()
@click.argument("file")
@click.option("--job", "job_id", metavar="JOB", help="The job, if FILE has no job column.")
@options.author
@options.reading
def feedback(file: str, job_id: str | None, author: str, **reading: Any) -> None:
    """Store people's verdicts from a table, such as a filled-in --review-out sheet.

    Its columns are id, verdict (right or wrong), correction and comment. Rows left blank are skipped.
    """
    from earlyvote.backend import open_backend
    from earlyvote.cli.feedback_file import take_feedback

    click.echo(take_feedback(open_backend().database, file, job_id, author, reading))


@click.group()
def review() -> None:
    """Look at suspicious stops, and at whether early stops were right."""


@review.command("list")
@click.option("--job", "job_id", metavar="JOB", help="Only this job's.")
@click.option("--reason", type=click.Choice(list(REASONS)), help="Only those with this reason.")
@click.option("--reviewed", is_flag=True, help="Those that have been reviewed, not the open ones.")
@click.option("--limit", type=int, default=20, metavar="N", help="How many to list.  [20]")
@click.option("--after", metavar="PLACE", help="Go on from where an earlier list ended.")
@options.as_json
def list_items(
    job_id: str | None, reason: str | None, reviewed: bool, limit: int, after: str | None, as_json: bool
) -> None:
    """List the review queue, worst first."""
    from earlyvote.backend import open_backend
    from earlyvote.cli.review_text import queue_text
    from earlyvote.models import jobs
    from earlyvote.review import queue

    with open_backend().database.read() as connection:
        wanted = queue.Filter(jobs.find(connection, job_id) if job_id else None, reason, reviewed)
        found = queue.page(connection, wanted, after, limit)
    click.echo(found.model_dump_json() if as_json else queue_text(found, reviewed))


@review.command()
@_question
@click.option("--texts", is_flag=True, help="Print each sample's whole text.")
@options.as_json
def show(job_id: str, question_id: str, texts: bool, as_json: bool) -> None:
    """Show a question's vote batch by batch, its audit and its feedback."""
    from earlyvote.cli.review_text import story_text
    from earlyvote.review.story import position_of, story

    backend, job = open_job(job_id)
    with backend.database.read() as connection:
        found = story(connection, job, position_of(connection, job, question_id))
    click.echo(found.model_dump_json() if as_json else story_text(found, texts))


@review.command()
@_question
@_verdict
def confirm(job_id: str, question_id: str, comment: str | None, author: str) -> None:
    """Say that the answer is right, and close its item."""
    _decide(job_id, author, id=question_id, correct=True, comment=comment)


@review.command()
@_question
@click.argument("answer")
@_verdict
def correct(job_id: str, question_id: str, answer: str, comment: str | None, author: str) -> None:
    """Give the right answer, and close the item. Put -- before an answer that begins with a minus."""
    _decide(job_id, author, id=question_id, correction=answer, comment=comment)


@review.command()
@_question
def buy(job_id: str, question_id: str) -> None:
    """Buy a question's remaining samples, and show its full vote."""
    from earlyvote.cli.follow import Follower
    from earlyvote.cli.review_text import audit_text
    from earlyvote.models import jobs
    from earlyvote.review.decisions import buy_remaining
    from earlyvote.review.story import position_of, story
    from earlyvote.words import printable

    backend, job = open_job(job_id)
    with backend.database.read() as connection:
        position = position_of(connection, job, question_id)
        purchase = buy_remaining(backend.database, job, position)
        job = jobs.get(connection, job.number)
    click.echo(purchase.message)
    if purchase.buying:
        backend.wake()
    if purchase.buying and job.status == "done" and job.may_buy:
        job = Follower(backend, job, quiet=True).follow()
        with backend.database.read() as connection:
            audit = story(connection, job, position).audit
        if audit:
            click.echo(printable(f"Paused. {job.pause_cause}" if job.pause_cause else audit_text(audit)))


@review.command()
@click.option("--job", "job_id", metavar="JOB", help="Only this job.")
@options.as_json
def report(job_id: str | None, as_json: bool) -> None:
    """Show savings, audits, drift, and the error rates that feedback found."""
    from earlyvote.backend import open_backend
    from earlyvote.cli.review_report import gather
    from earlyvote.models import jobs

    with open_backend().database.read() as connection:
        found = gather(connection, jobs.find(connection, job_id) if job_id else None)
    click.echo(found.model_dump_json() if as_json else found.text())


def _decide(job_id: str, author: str, **verdict: Any) -> None:
    from earlyvote.models.settings import validated
    from earlyvote.review.decisions import decide
    from earlyvote.review.feedback import Verdict

    backend, job = open_job(job_id)
    decide(backend.database, job, validated(Verdict, verdict), author)
    click.echo("Reviewed.")
