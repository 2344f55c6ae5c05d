"""Named, versioned settings. The highest version is the one in use."""

import json
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, select

from earlyvote.models.tables import profiles
from earlyvote.voting.errors import InputError


class Profile(BaseModel):
    name: str
    version: int
    settings: dict[str, Any]
    certified: float | None
    note: str | None
    author: str
    created_at: float


def current(connection: Connection, name: str) -> Profile:
    query = select(profiles).where(profiles.c.name == name).order_by(profiles.c.version.desc()).limit(1)
    if not (row := connection.execute(query).mappings().first()):
        raise InputError(f"There is no profile {name!r}. See them with: earlyvote profile list")
    return Profile(**{**row, "settings": json.loads(row["settings"])})
