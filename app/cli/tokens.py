"""The commands that give and take access to the server."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from earlyvote.models.tokens import Role


@click.group()
def token() -> None:
    """Create, list and revoke the server's tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["producer", "ops"]),
    default="producer",
    help="A producer sees its own jobs; ops sees all, and the pages and metrics.  [producer]",
)
def create(name: str, role: "Role") -> None:
    """Print a new token, once. Tokens of one NAME share their jobs."""
    from earlyvote.backend import open_backend
    from earlyvote.models import tokens

    with open_backend().database.write() as connection:
        secret = tokens.create(connection, name, role)
    click.echo(secret)
    click.echo(f"This {role} token for {name} cannot be shown again.", err=True)


@token.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from earlyvote.backend import open_backend
    from earlyvote.models import tokens
    from earlyvote.words import moment, table

    with open_backend().database.read() as connection:
        found = tokens.every(connection)
    rows = [["ID", "ROLE", "CREATED", "REVOKED", "NAME"]]
    for each in found:
        revoked = moment(each.revoked_at) if each.revoked_at else "-"
        rows.append([each.id, each.role, moment(each.created_at), revoked, each.name])
    click.echo(table(rows))


@token.command()
@click.argument("name_or_id")
def revoke(name_or_id: str) -> None:
    """End one token by its id, or every token of a name, at once. Their jobs go on."""
    from earlyvote.backend import open_backend
    from earlyvote.models import tokens
    from earlyvote.words import counted

    with open_backend().database.write() as connection:
        count = tokens.revoke(connection, name_or_id)
    click.echo(f"Revoked {counted(count, 'token')}.")
