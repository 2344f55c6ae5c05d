"""Access tokens. Only a digest is stored: a token is 256 random bits, so a fast hash is enough."""

import hashlib
import re
import secrets
import time
from typing import Literal, NamedTuple

from sqlalchemy import Connection, insert, select, update

from earlyvote.models.tables import tokens
from earlyvote.voting.errors import InputError

Role = Literal["producer", "ops"]
_NAME = re.compile(r"\w[\w.@-]{0,63}")
_ID_CHARS = 12


class Token(NamedTuple):
    digest: str
    name: str
    """The owner of the jobs that it submits. Tokens of one name share their jobs."""
    role: Role
    created_at: float
    revoked_at: float | None

    @property
    def id(self) -> str:
        return self.digest[:_ID_CHARS]

    @property
    def only_owner(self) -> str | None:
        """Whose jobs it may see; None for everyone's."""
        return None if self.role == "ops" else self.name


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(connection: Connection, name: str, role: Role) -> str:
    """The new token's secret, which cannot be had again."""
    if not _NAME.fullmatch(name):
        raise InputError(
            "A token's name is up to 64 letters, digits and . _ @ -, and begins with a letter or digit."
        )
    secret = f"ev_{secrets.token_urlsafe(32)}"
    connection.execute(
        insert(tokens).values(digest=digest_of(secret), name=name, role=role, created_at=time.time())
    )
    return secret


def find(connection: Connection, digest: str) -> Token | None:
    """The token with this digest, unless it has been revoked."""
    row = connection.execute(
        select(tokens).where(tokens.c.digest == digest, tokens.c.revoked_at.is_(None))
    ).first()
    return Token(*row) if row else None


def every(connection: Connection) -> list[Token]:
    return [Token(*row) for row in connection.execute(select(tokens).order_by(tokens.c.created_at))]


def revoke(connection: Connection, name_or_id: str) -> int:
    """Revoke the token with this id, or all of this name, and return how many that was."""
    digests = [t.digest for t in every(connection) if name_or_id in (t.id, t.name) and not t.revoked_at]
    if not digests:
        raise InputError("No token in use has that name or id. See them with: earlyvote token list")
    connection.execute(update(tokens).where(tokens.c.digest.in_(digests)).values(revoked_at=time.time()))
    return len(digests)
