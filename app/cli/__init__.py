"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import os
import sys
import threading
from typing import Any

import click

from earlyvote.cli import jobs, profiles, record, review, run, serve, tokens, tune, worker
from earlyvote.voting.errors import EarlyvoteError

BAD_INPUT = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EarlyvoteError as error:
            message = str(error)
        except Exception as error:
            from earlyvote.models.database import describe, is_away

            if not is_away(error):
                raise
            message = f"Cannot use the database. {describe(error)}"
        from earlyvote.words import printable

        click.echo(f"Error: {printable(message)}", err=True)
        raise click.exceptions.Exit(BAD_INPUT)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="earlyvote")
def earlyvote() -> None:
    """Ask a model several times, vote, and stop buying samples once the vote is settled."""
    from earlyvote import logs

    logs.configure("error")


for _command in (
    run.run,
    run.ask,
    run.submit,
    jobs.list_jobs,
    jobs.results,
    jobs.pause,
    jobs.resume,
    jobs.cancel,
    jobs.purge,
    review.review,
    review.feedback,
    record.record,
    tune.tune,
    profiles.profile,
    worker.worker,
    worker.migrate,
    serve.serve,
    tokens.token,
):
    earlyvote.add_command(_command)


def main() -> None:
    try:
        earlyvote()
    except SystemExit as ending:
        # After a bounded drain, a thread may still be waiting on a server that is gone.
        if threading.active_count() > 1 and isinstance(ending.code, int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(ending.code)
        raise
