"""What follows from a job's settings: its stages, prompts, readers and reuse keys."""

import json
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from pydantic_core import to_json

from earlyvote.models.catalog import Model
from earlyvote.models.messages import Prompt
from earlyvote.models.rows import Row, header_key
from earlyvote.models.settings import Settings
from earlyvote.voting import prompts, reading
from earlyvote.voting.errors import InputError
from earlyvote.voting.reading import Reader, shows_letters
from earlyvote.voting.rules import AnyRule, Rule, Unanimity
from earlyvote.voting.schemas import voted_fields
from earlyvote.voting.text import clean


class Stage(NamedTuple):
    model: str
    rule: AnyRule


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stages = [Stage(settings.model, settings.stopping_rule())]
        if settings.first:
            self.stages.insert(0, Stage(settings.first, Unanimity(settings.first_agree or 3)))
        self.audit_rule = Rule("fixed", settings.audit_samples or settings.n_max)
        self.fields = voted_fields(settings.answer_schema, settings.vote_fields)
        self._places_choices = "choices" in map(header_key, prompts.template_columns(settings.template or ""))
        self._readers = lru_cache(maxsize=1024)(self._reader)
        self._prefaces = {own: self._preface(own) for own in (None, False, True)}
        self.shared_size = len(self._prefaces[None]) + len(settings.system or "")
        sampling = [settings.temperature, settings.max_tokens, settings.seed, settings.params]
        read_as = [
            reading.VERSION,
            settings.kind,
            settings.choices,
            settings.answer_schema,
            settings.instruction,
        ]
        self.sampling = json.dumps(sampling, sort_keys=True)
        self._shared_key = blake2b(json.dumps([self.sampling, read_as], sort_keys=True).encode()).hexdigest()

    def check(self, row: Row) -> None:
        """Refuse, on submission, a row whose answers could not be read."""
        if row.choices or (self.settings.kind == "choice" and not self.settings.choices):
            try:
                self.reader(_own_choices(row))
            except InputError as error:
                raise InputError(f"Question {row.id!r}: {error}") from None

    def prompt(self, row: Row) -> Prompt:
        """The part of the prompt that is this row's own."""
        choices = _own_choices(row)
        if row.messages:
            return Prompt(
                "", choices, [{key: clean(text) for key, text in each.items()} for each in row.messages]
            )
        template, listed = self.settings.template, self._listed(choices) if choices else ""
        text = (
            prompts.fill_template(template, lambda name: _cell(row, name, listed))
            if template
            else row.question
        )
        if choices and not self._places_choices:
            text += f"\n\n{listed}"
        return Prompt(clean(text), choices, None)

    def messages(self, prompt: Prompt) -> list[dict[str, str]]:
        settings = self.settings
        system = [{"role": "system", "content": settings.system}] if settings.system else []
        preface = self._prefaces[shows_letters(prompt.choices) if prompt.choices else None]
        if prompt.messages is None:
            # A small model takes bare text after a list for more of the list.
            label = "Text: " if settings.choices and not (prompt.choices or settings.template) else ""
            content = f"{preface}\n\n{label}{prompt.text}" if preface else prompt.text
            return [*system, {"role": "user", "content": content}]
        # A ready-made chat goes as it is, unless the job says what kind of answer it wants.
        if preface and (settings.kind != "auto" or settings.choices or settings.answer_schema):
            system.append({"role": "system", "content": preface})
        return [*system, *prompt.messages]

    def reader(self, choices: list[str] | None = None) -> Reader:
        """The reader for a row with these choices of its own."""
        return self._readers(tuple(choices) if choices else None)

    def reuse_key(self, owner: str, model_identity: str, prompt: Prompt) -> str:
        """Equal for two questions exactly when one's samples may serve the other."""
        parts = [self._shared_key, owner, model_identity, prompt.choices, self.messages(prompt)]
        return blake2b(to_json(parts), digest_size=16).hexdigest()

    def _reader(self, own: tuple[str, ...] | None) -> Reader:
        settings = self.settings
        if settings.answer_schema or not own:
            lettered = settings.instruction or not settings.choices
            return Reader(settings.kind, settings.choices, settings.answer_schema, lettered)
        return Reader("choice", own)

    def _preface(self, row_is_lettered: bool | None) -> str:
        """`row_is_lettered` is None for a row with no choices of its own."""
        settings = self.settings
        if not settings.instruction:
            return ""
        if settings.answer_schema:
            return prompts.schema_instruction(settings.answer_schema)
        if row_is_lettered is not None:
            return prompts.instruction("letter" if row_is_lettered else "choice", settings.reasoning)
        if not settings.choices:
            # With no list to choose from, the options are in the question and only a letter can be read.
            kind = "letter" if settings.kind == "choice" else settings.kind
            return prompts.instruction(kind, settings.reasoning)
        return f"{prompts.instruction('choice', settings.reasoning)}\n\n{self._listed(settings.choices)}"

    def _listed(self, choices: list[str]) -> str:
        return prompts.list_choices(choices, self.settings.descriptions, shows_letters(choices))


@lru_cache(maxsize=256)
def plan_for(settings_json: str) -> Plan:
    return Plan(Settings.model_validate_json(settings_json))


def why_no_budget(model: Model, settings: Settings) -> str | None:
    """A budget can be kept only where the most that a call may cost is known."""
    if model.price(settings.service_tier) is None:
        return (
            f"A budget needs the price of {model.alias}, which is unknown. Set usd_per_million_input and "
            f'usd_per_million_output under [models."{model.alias}"] in earlyvote.toml.'
        )
    if not (settings.max_tokens or model.token_limit):
        return (
            f"A budget needs a token limit, and the maximum of {model.alias} is unknown. Give --max-tokens."
        )
    return None


def _own_choices(row: Row) -> list[str] | None:
    return [clean(choice) for choice in row.choices] if row.choices else None


def _cell(row: Row, name: str, choices: str) -> str:
    cells: dict[str, Any] = {"id": row.id, "question": row.question, "choices": choices, "gold": row.gold}
    cells |= {header_key(column): value for column, value in row.columns.items()}
    value = cells.get(header_key(name))
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
