"""What producers send. The fields of `Settings` and `Controls` stand flat in a body, each optional."""

import time
from copy import copy
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema, create_model

from earlyvote.models.rows import MAX_ROWS
from earlyvote.models.settings import Controls, Name, Settings

MAX_REQUEST_ROWS = 100_000
MAX_WAIT_SECONDS = 300
_YEAR_10000 = 253_402_300_800


def _unix_seconds(deadline: float | str) -> float:
    if isinstance(deadline, str):
        moment = datetime.fromisoformat(deadline)
        if moment.tzinfo is None:
            raise ValueError("give the time's zone, as in 2030-01-31T07:00:00Z")
        deadline = moment.timestamp()
    if deadline <= time.time():
        raise ValueError("it has already passed. Give an ISO time or Unix seconds, not a duration")
    if deadline >= _YEAR_10000:
        raise ValueError("it is thousands of years away. Give Unix seconds, not milliseconds")
    return deadline


_ROW_SCHEMA = {
    "type": "object",
    "description": "Other keys fill the template, and come back with the result.",
    "properties": {
        "id": {"description": "Text or a number, unique in the job. The row's number if left out."},
        "question": {"description": "The text to answer."},
        "choices": {"description": "This row's own labels."},
        "gold": {"description": "The right answer, if known."},
        "messages": {"description": "A ready-made chat, in place of `question`."},
    },
}
Question = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "string", "minLength": 1}, _ROW_SCHEMA]})]
Questions = Annotated[list[Question], Field(max_length=MAX_REQUEST_ROWS)]
Deadline = Annotated[float | str, AfterValidator(_unix_seconds)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Flat(Body):
    def given(self) -> dict[str, Any]:
        """The settings and controls that the request set."""
        known = Settings.model_fields | Controls.model_fields
        return {
            known[name].alias or name: getattr(self, name) for name in self.model_fields_set & known.keys()
        }


def _flat(*sources: type[BaseModel]) -> Any:
    """The sources' fields without their checks across fields, which must wait for the profile's values."""
    fields: dict[str, Any] = {
        name: (info.annotation, copy(info))
        for source in sources
        for name, info in source.model_fields.items()
    }
    due = "When results are due: an ISO time with its zone, or Unix seconds."
    fields["deadline"] = (Deadline | None, Field(None, description=due))
    if "model" in fields:
        fields["model"] = (
            Name | None,
            Field(None, description="An offered model, unless the profile has one."),
        )
    return create_model("Flat", __base__=_Flat, **fields)


if TYPE_CHECKING:
    _Controls = _Flat
    _Everything = _Flat
else:
    _Controls, _Everything = _flat(Controls), _flat(Settings, Controls)


class NewControls(_Controls):
    """Those left out stay as they are."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"budget": 20.0}]})


class Options(_Everything):
    profile: Name | None = Field(None, description="Named settings; those given here go on top.")
    name: Name | None = Field(None, description="A label for people.")


class JobOptions(Options):
    open: bool = Field(False, description="Take more questions until the job is closed.")
    fresh: bool = Field(False, description="Buy new samples, even where earlier ones could be reused.")


class NewJob(JobOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "gpt-4.1-mini", "questions": ["What is 17 * 23?"]}]}
    )
    questions: Questions = Field([])


class MoreQuestions(Body):
    questions: Questions
    offset: int | None = Field(
        None,
        ge=0,
        le=MAX_ROWS,
        description="How many questions came before these. With it, the request is safe to repeat.",
    )


class LoneQuestion(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "gpt-4.1-mini", "question": "What is 17 * 23?"}]}
    )
    question: Question
    wait: float = Field(60, ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the result.")
    explain: bool = Field(False, description="Add a winning sample's text.")
    fresh: bool = Field(True, description="Buy new samples, even where earlier ones could be reused.")
