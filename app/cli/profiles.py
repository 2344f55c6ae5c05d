"""`earlyvote profile`."""

from typing import Any

import click

from earlyvote.cli import options


@click.group()
def profile() -> None:
    """Keep named, versioned settings. Use one with `run --profile NAME`."""


@profile.command("list")
@options.as_json
def list_profiles(as_json: bool) -> None:
    """List each profile's current version."""
    from pydantic_core import to_json

    from earlyvote.backend import open_backend
    from earlyvote.cli.profile_text import versions_text
    from earlyvote.review import profiles

    with open_backend().database.read() as connection:
        found = profiles.every(connection)
    click.echo(to_json(found) if as_json else versions_text(found))


@profile.command()
@click.argument("label", metavar="NAME[@VERSION]")
@options.as_json
def show(label: str, as_json: bool) -> None:
    """Show a version's settings, audits and drift, and the profile's history."""
    from pydantic_core import to_json

    from earlyvote.backend import open_backend
    from earlyvote.cli.profile_text import profile_text, versions_text
    from earlyvote.review import profiles
    from earlyvote.review.version_record import version_record

    with open_backend().database.read() as connection:
        record = version_record(connection, profiles.find(connection, label))
        history = profiles.history(connection, record.name)
    if as_json:
        click.echo(to_json({**dict(record), "history": history}))
    else:
        click.echo(f"{profile_text(record)}\n\n{versions_text(history)}")


@profile.command("set")
@click.argument("name")
@options.settings
@click.option("--unset", multiple=True, metavar="SETTING", help="Go back to this setting's default.")
@click.option("--note", metavar="TEXT", help="Why, for the history.")
@options.author
def set_profile(name: str, unset: tuple[str, ...], note: str | None, author: str, **flags: Any) -> None:
    """Make a profile, or its next version. Settings that are not given stay as they were."""
    from earlyvote.backend import open_backend
    from earlyvote.cli.profile_text import saved_text
    from earlyvote.cli.values import given_values
    from earlyvote.review import profiles

    dropped = [setting.lstrip("-").replace("-", "_") for setting in unset]
    click.echo(
        saved_text(profiles.edit(open_backend().database, name, given_values(flags), author, note, dropped))
    )


@profile.command()
@click.argument("one", metavar="NAME[@VERSION]")
@click.argument("other", metavar="[NAME[@VERSION]]", required=False)
@options.as_json
def compare(one: str, other: str | None, as_json: bool) -> None:
    """Set two versions side by side. Given one, compare it with the version before."""
    from pydantic_core import to_json

    from earlyvote.backend import open_backend
    from earlyvote.cli.profile_text import comparison_text
    from earlyvote.review import profiles
    from earlyvote.review.version_record import version_record
    from earlyvote.voting.errors import InputError

    with open_backend().database.read() as connection:
        named = profiles.find(connection, one)
        if not other and named.version == 1:
            raise InputError(f"{named.label} has no version before it. Name another to compare it with.")
        labels = [one, other] if other else [f"{named.name}@{named.version - 1}", one]
        left, right = (version_record(connection, profiles.find(connection, label)) for label in labels)
    report = {"versions": [left, right], "differences": profiles.differences(left, right)}
    click.echo(to_json(report) if as_json else comparison_text(left, right))


@profile.command()
@click.argument("name")
@click.argument("version", type=int, required=False)
@options.author
def rollback(name: str, version: int | None, author: str) -> None:
    """Make a new version with an old one's settings: by default, those of the one before."""
    from earlyvote.backend import open_backend
    from earlyvote.cli.profile_text import saved_text
    from earlyvote.review import profiles

    click.echo(saved_text(profiles.rollback(open_backend().database, name, author, version)))
