"""What a job asks and how it votes (`Settings`), and how it may spend (`Controls`)."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticSerializationError, to_json

from earlyvote.voting.errors import InputError
from earlyvote.voting.prompts import template_columns
from earlyvote.voting.reading import Kind, Reader
from earlyvote.voting.rules import MOST_SAMPLES, OPTION_NAMES, Rule, RuleName
from earlyvote.voting.schemas import as_json_schema, voted_fields

Check = Literal["unreadable", "disagreement", "failures", "copies", "cascade"]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
Count = Annotated[int, Field(ge=1, le=MOST_SAMPLES)]
Share = Annotated[float, Field(ge=0, le=1)]
Wording = Annotated[str, Field(max_length=1_000_000)]
_SET_ELSEWHERE = {
    "model",
    "messages",
    "n",
    "stream",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "seed",
}
M = TypeVar("M", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


class Settings(Strict):
    """Fixed for a job's whole life. A profile is a named version of some of these."""

    model: Name = Field(description="The model that votes.")
    first: Name | None = Field(None, description="A cheaper model whose answer stands if it is unanimous.")
    first_agree: Count | None = Field(None, description="How many of the cheap samples must agree (3).")

    kind: Kind = "auto"
    choices: list[str] | None = Field(None, max_length=10_000)
    descriptions: dict[str, str] = Field({}, description="What each choice means.")
    answer_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="A JSON Schema to extract."
    )
    vote_fields: list[str] | None = Field(None, description="The schema's fields that are voted on (all).")

    system: Wording | None = None
    template: Wording | None = Field(None, description="The prompt, with `{column}` for a row's values.")
    reasoning: bool = Field(True, description="Ask for reasoning before the answer.")
    instruction: bool = Field(True, description="Put the default instruction before each question.")
    temperature: float | None = Field(None, ge=0, le=2, description="0.7 where the model allows it.")
    max_tokens: int | None = Field(None, ge=1, le=10_000_000)
    seed: int | None = Field(None, ge=-(2**62), le=2**62)
    params: dict[str, Any] = Field({}, description="Further sampling parameters, such as `top_p`.")
    service_tier: Name | None = None

    rule: RuleName = "lead"
    n_max: Count = 20
    n_min: Count | None = None
    batch_delta: Count | None = None
    lead: Count | None = None
    tau: Share | None = None
    risk: Share | None = None
    confidence: Share | None = None
    give_up_after: Count | None = Field(None, description="Stop here if no vote has repeated.")

    audit: Share | None = Field(None, description="The share audited (1%, and then at most 500 a job).")
    audit_samples: Count | None = Field(None, description="The size of an audit's full vote (`n_max`).")
    max_changed: float = Field(0.01, gt=0, lt=1, description="The share of answers that `first` may change.")

    @field_validator("answer_schema", mode="before")
    @classmethod
    def _take_model_class(cls, schema: Any) -> Any:
        return as_json_schema(schema)

    @field_validator("choices", "descriptions", "answer_schema", "vote_fields", "params")
    @classmethod
    def _can_be_stored(cls, value: Any, info: ValidationInfo) -> Any:
        try:
            to_json(value)
        except PydanticSerializationError as error:
            name = (info.field_name or "").removeprefix("answer_")
            raise InputError(f"{name} must be JSON with valid UTF-8 text. {error}.") from None
        return value

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        self.stopping_rule()
        if self.choices is not None or self.kind != "choice":
            Reader(self.kind, self.choices, self.answer_schema)
        if self.choices and len(self.choices) == 1:
            raise InputError(
                f"There is only one choice, {self.choices[0]!r}. Give two or more, or a file of them."
            )
        voted_fields(self.answer_schema, self.vote_fields)
        if self.first_agree and not self.first:
            raise InputError("first_agree needs first, the cheap model.")
        if self.first == self.model:
            raise InputError("first must be another model than model.")
        if self.audit_samples and self.audit_samples < self.n_max:
            raise InputError(f"audit_samples ({self.audit_samples}) is below n_max ({self.n_max}).")
        if self.template is not None and not template_columns(self.template):
            raise InputError("The template names no column. Write one in single braces, as in {question}.")
        if not self.instruction and not self.reasoning:
            raise InputError(
                "Turning reasoning off changes the default instruction, which is turned off too."
            )
        if taken := sorted(_SET_ELSEWHERE & self.params.keys()):
            raise InputError(f"params cannot hold {taken[0]}: earlyvote sets it, or it has its own setting.")
        return self

    def stopping_rule(self) -> Rule:
        options = {option: getattr(self, option) for option in OPTION_NAMES}
        return Rule(self.rule, self.n_max, give_up_after=self.give_up_after, **options)

    @property
    def models(self) -> list[str]:
        """The model of each stage, in order."""
        return [self.first, self.model] if self.first else [self.model]


class Controls(Strict):
    """Never change which samples a vote counts, so a resumed job may take new ones."""

    budget: float | None = Field(None, gt=0, description="The most that the job may spend, in USD.")
    cover_all: bool = Field(False, description="Buy every row one sample before any gets a second.")
    deadline: float | None = Field(None, gt=0, description="When results are due, in Unix seconds.")
    priority: int = Field(0, ge=-100, le=100, description="Higher goes first.")
    concurrency: int | None = Field(None, ge=1, le=100_000, description="The most calls in flight.")
    ahead: int = Field(
        0, ge=0, le=MOST_SAMPLES, description="Samples bought before they are known to be needed."
    )
    ignore: list[Check] = Field([], description="Checks that may not pause the job.")

    @property
    def covers_all(self) -> bool:
        return self.cover_all or self.deadline is not None

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        if self.cover_all and not (self.budget or self.deadline):
            raise InputError("cover_all needs a budget or a deadline.")
        return self


def validated(model: type[M], values: Mapping[str, Any]) -> M:
    """`values` as `model`, or an InputError in one plain sentence for each fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(" ".join(map(_sentence, error.errors()))) from None


def _sentence(fault: Any) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{name} is required."
    if fault["type"] == "string_unicode":
        return f"{name} is not valid UTF-8 text: {fault['input']!r:.80}."
    if fault["type"] == "extra_forbidden":
        return f"There is no setting {name!r}."
    return f"{name}{fault['msg'].removeprefix('Input').removeprefix('String')}, not {fault['input']!r:.80}."


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` settings with `changes` on top. Choosing another rule drops the old rule's options."""
    other_rule = changes.get("rule", base.get("rule", "lead")) != base.get("rule", "lead")
    kept = {name: value for name, value in base.items() if not (other_rule and name in OPTION_NAMES)}
    return {**kept, **changes}
