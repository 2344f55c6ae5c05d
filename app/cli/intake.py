"""A file of questions and the flags beside it, as a submission."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from earlyvote import actions
from earlyvote.backend import Backend
from earlyvote.cli.values import given_values
from earlyvote.files import QuestionFile, batch_values
from earlyvote.models.rows import Layout, Row
from earlyvote.models.submission import Submission
from earlyvote.review import profiles
from earlyvote.voting.errors import InputError
from earlyvote.voting.prompts import template_columns


def take_in(backend: Backend, file: str, flags: Mapping[str, Any]) -> tuple[Submission, Iterable[Row]]:
    """The rows can be read once."""
    values, profile = given_values(flags), flags.get("profile")
    from_profile: dict[str, Any] = {}
    if profile:
        with backend.database.read() as connection:
            from_profile = profiles.current(connection, profile).settings
    template = values.get("template") or from_profile.get("template") or ""
    named = {name: flags[name] for name in ("question_column", "id_column", "choices_column", "gold_column")}
    layout = Layout(**named, template_columns=template_columns(template))
    source = QuestionFile(
        file, layout, encoding=flags["encoding"], format=flags["format"], sheet=flags["sheet"]
    )
    rows = iter(source)
    first = list(islice(rows, 1))
    from_batch = {
        name: value for name, value in batch_values(source.batch_body).items() if name not in from_profile
    }
    values = from_batch | values
    if "model" not in from_profile | values:
        raise InputError("Name the model with --model.")
    name = "standard input" if file == "-" else Path(file).name
    wanted = actions.prepare(backend, values, profile, name=name, fresh=flags["fresh"], resumable=True)
    return wanted, chain(first, rows)
