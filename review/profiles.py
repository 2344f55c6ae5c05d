"""Named, versioned settings. The highest version is the one in use, and a version never changes."""

import json
import re
import time
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select, tuple_

from earlyvote.models.database import Database, insert_rows
from earlyvote.models.plan import Plan
from earlyvote.models.settings import Settings, overlay, validated
from earlyvote.models.tables import profiles
from earlyvote.voting.errors import InputError
from earlyvote.voting.rules import OPTION_NAMES
from earlyvote.voting.text import clean

if TYPE_CHECKING:
    from earlyvote.review.tuning import Tuning

TUNED = (
    "rule",
    "n_max",
    *OPTION_NAMES,
    "give_up_after",
    "first",
    "first_agree",
    "audit_samples",
    "max_changed",
)
"""The settings that a recommendation replaces."""
_NAME = re.compile(r"\w[\w.-]{0,63}")
_ANY_MODEL = "(any model)"
_Draft = tuple[dict[str, Any], float | None]


class NoSuchProfile(InputError):
    pass


class Profile(BaseModel):
    name: str
    version: int
    settings: dict[str, Any]
    certified: float | None
    note: str | None
    author: str
    created_at: float

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def plan(self) -> Plan:
        return _plan(self.settings)

    def governs(self, plan: Plan) -> bool:
        """Whether a job with this plan stops as this version says, rather than by flags on top of it."""
        same_model = self.settings.get("model", plan.settings.model) == plan.settings.model
        return same_model and _stopping(plan) == _stopping(self.plan)


def current(connection: Connection, name: str) -> Profile:
    return history(connection, name, limit=1)[0]


def history(connection: Connection, name: str, limit: int | None = None) -> list[Profile]:
    """Newest first."""
    if not (found := _where(connection, profiles.c.name == clean(name), limit=limit)):
        raise NoSuchProfile(f"There is no profile {name[:80]!r}. See them with: earlyvote profile list")
    return found


def find(connection: Connection, label: str) -> Profile:
    """`label` is NAME for the current version, or NAME@VERSION."""
    name, pinned, version = label.partition("@")
    newest = current(connection, name)
    if not pinned:
        return newest
    if not re.fullmatch(r"[0-9]{1,9}", version) or not 1 <= int(version) <= newest.version:
        raise NoSuchProfile(f"{name} has no version {version[:20]!r}. Its newest is {newest.version}.")
    return _where(connection, profiles.c.name == name, profiles.c.version == int(version))[0]


def every(connection: Connection) -> list[Profile]:
    """Each profile's current version, by name."""
    newest = select(profiles.c.name, func.max(profiles.c.version)).group_by(profiles.c.name)
    return _where(connection, tuple_(profiles.c.name, profiles.c.version).in_(newest))


def differences(one: Profile, other: Profile) -> dict[str, tuple[Any, Any]]:
    pairs = {
        name: (one.settings.get(name), other.settings.get(name)) for name in one.settings | other.settings
    }
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def edit(
    database: Database,
    name: str,
    changes: Mapping[str, Any],
    author: str,
    note: str | None = None,
    unset: Collection[str] = (),
) -> Profile:
    """Make the profile, or its next version. Changing how it stops ends its certificate."""
    known = {field.alias or key for key, field in Settings.model_fields.items()}
    if unknown := sorted(set(unset) - known):
        raise InputError(f"There is no setting {unknown[0]!r}.")
    dropped = {*unset, "first_agree"} if "first" in unset else set(unset)

    def draft(last: Profile | None) -> _Draft:
        kept = {key: value for key, value in (last.settings if last else {}).items() if key not in dropped}
        settings = overlay(kept, changes)
        return settings, last.certified if last and last.governs(_plan(settings)) else None

    return _save(database, name, draft, author, note)


def rollback(database: Database, name: str, author: str, version: int | None = None) -> Profile:
    """A new version with an old one's settings: by default, those of the one before the current."""
    with database.read() as connection:
        newest = current(connection, name).version
        if version is None and newest == 1:
            raise InputError(f"{name} has only one version, so there is nothing to roll back to.")
        old = find(connection, f"{name}@{newest - 1 if version is None else version}")
    note = f"Rolled back to version {old.version}."
    return _save(database, name, lambda _: (old.settings, old.certified), author, note)


def apply(
    database: Database, name: str, tuning: "Tuning", author: str, asked_with: Mapping[str, Any] | None = None
) -> Profile:
    """Save the recommendation. A new profile starts from `asked_with`, the tuned samples' settings."""
    if (best := tuning.recommended) is None:
        raise InputError(f"Nothing is certified yet, so {name} was left as it is.")
    asked = dict(asked_with or {})

    def draft(last: Profile | None) -> _Draft:
        base = last.settings if last else asked
        if "model" in asked and base.get("model", asked["model"]) != asked["model"]:
            raise InputError(f"{name} asks {base['model']}, but this tuning is of {asked['model']}.")
        return untuned(base) | best.settings, tuning.max_changed

    return _save(database, name, draft, author, f"Tuned on {tuning.questions:,} questions: {best.label}.")


def untuned(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in TUNED}


def _save(
    database: Database, name: str, draft: Callable[[Profile | None], _Draft], author: str, note: str | None
) -> Profile:
    """Whoever loses the race for a version number drafts again on top of the winner."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"A profile's name is up to 64 letters, digits, dots and hyphens, not {name[:80]!r}."
        )
    while True:
        with database.write() as connection:
            last = next(iter(_where(connection, profiles.c.name == name, limit=1)), None)
            settings, certified = draft(last)
            checked = _plan(settings).settings.model_dump(mode="json")
            settings = {key: value for key, value in checked.items() if settings.get(key) is not None}
            if last and (last.settings, last.certified) == (settings, certified):
                return last
            new = Profile(
                name=name,
                version=last.version + 1 if last else 1,
                settings=settings,
                certified=certified,
                note=note and clean(note),
                author=clean(author),
                created_at=time.time(),
            )
            row = new.model_dump() | {"settings": json.dumps(settings)}
            if insert_rows(connection, profiles, [row], "DO NOTHING"):
                return new


def _where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Profile]:
    query = select(profiles).where(*conditions).order_by(profiles.c.name, profiles.c.version.desc())
    rows = connection.execute(query.limit(limit)).mappings()
    return [Profile(**{**row, "settings": json.loads(row["settings"])}) for row in rows]


def _plan(settings: Mapping[str, Any]) -> Plan:
    return Plan(validated(Settings, {"model": _ANY_MODEL, **settings}))


def _stopping(plan: Plan) -> object:
    return plan.stages[:-1], plan.stages[-1].rule, plan.audit_rule
