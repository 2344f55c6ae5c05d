"""A job from a file."""

import shutil
from itertools import chain, islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import File, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from earlyvote.api import intake
from earlyvote.api.access import UPLOAD
from earlyvote.api.bodies import JobOptions
from earlyvote.api.jobs import summary_of
from earlyvote.api.routing import Caller, IdempotencyKey, Service, TheService, read_json, router, storable
from earlyvote.files import INPUT_FORMATS, QuestionFile, batch_values
from earlyvote.models.jobs import Job
from earlyvote.models.rows import Layout
from earlyvote.models.settings import Name, validated
from earlyvote.models.tokens import Token
from earlyvote.review import profiles
from earlyvote.summary import Summary
from earlyvote.voting.errors import InputError
from earlyvote.voting.prompts import template_columns
from earlyvote.voting.text import clean

routes = router("Jobs")
_COLUMNS = {"question_column", "id_column", "choices_column", "gold_column"}


class Upload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile
    model: Name | None = None
    profile: Name | None = None
    settings: str = Field("{}", description="As JSON, any fields of `POST /v1/jobs` but `questions`.")
    format: Name | None = Field(None, description=f"One of {', '.join(INPUT_FORMATS)}; else by the name.")
    encoding: Name = "utf-8"
    sheet: Name | None = None
    question_column: Name | None = None
    id_column: Name | None = None
    choices_column: Name | None = None
    gold_column: Name | None = None


@routes.post(UPLOAD)
def upload_job(
    form: Annotated[Upload, File()],
    service: TheService,
    caller: Caller,
    idempotency_key: IdempotencyKey = None,
) -> Summary:
    """Queue a file: CSV, TSV, JSONL, JSON, XLSX, Parquet, a question a line, or an OpenAI Batch file."""
    name = clean(PurePath(form.file.filename or "").name[-200:]) or "upload"
    with TemporaryDirectory(prefix="earlyvote-") as folder:
        path = Path(folder, "upload")
        with path.open("wb") as copy:
            shutil.copyfileobj(form.file.file, copy)
        try:
            return summary_of(service, _submit(service, caller, form, path, name, idempotency_key))
        except InputError as error:
            raise type(error)(str(error).replace(str(path), name)) from None


def _submit(service: Service, caller: Token, form: Upload, path: Path, name: str, key: str | None) -> Job:
    if not isinstance(settings := read_json(form.settings, "settings"), dict):
        raise InputError('settings must be a JSON object, such as {"kind": "number"}.')
    options = validated(
        JobOptions, settings | form.model_dump(include={"model", "profile"}, exclude_none=True)
    )
    from_profile: dict[str, Any] = {}
    if options.profile:
        with service.backend.database.read() as connection:
            from_profile = profiles.find(connection, options.profile).settings
    template = (from_profile | options.given()).get("template") or ""
    layout = Layout(**form.model_dump(include=_COLUMNS), template_columns=template_columns(template))
    format = form.format or PurePath(name).suffix
    source = QuestionFile(path, layout, encoding=form.encoding, format=format, sheet=form.sheet)
    rows = iter(source)
    first = list(islice(rows, 1))
    in_batch = {
        name: value for name, value in batch_values(source.batch_body).items() if name not in from_profile
    }
    job = {"name": options.name or name, "open": options.open, "fresh": options.fresh}
    wanted = intake.prepare(service, caller, options, storable(in_batch), **job)
    return intake.submit(service.backend, wanted, chain(first, rows), key)
