"""Turns the model that a job names into an address, a key and prices, from this process's own settings."""

import hashlib
import json
import os
import re
import tomllib
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from earlyvote.models.prices import Price, list_price, output_limit
from earlyvote.voting.errors import InputError

LOCAL_PREFIX = "local:"
OPENAI_URL = "https://api.openai.com/v1"
TOKEN_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
RESERVED_PARAMS = {"n", "messages", "stream", "model"}

_PARAMS_BESIDE_SAMPLING = {
    "service_tier",
    "user",
    "metadata",
    "store",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "keep_alive",
}
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com", ".azure-api.net")
_NO_KEYS_IN_FILES = "keep the key in an environment variable, and give that variable's name as api_key_env"


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    alias: str
    name: str = Field(min_length=1)
    base_url: str = Field(default=OPENAI_URL, repr=False)
    api_key_env: str | None = None
    api_key_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    usd_per_million_input: float | None = Field(default=None, ge=0)
    usd_per_million_cached_input: float | None = Field(default=None, ge=0)
    usd_per_million_output: float | None = Field(default=None, ge=0)
    max_output_tokens: int | None = Field(default=None, gt=0)
    timeout_seconds: float | None = Field(default=None, gt=0)
    params: dict[str, JsonValue] = {}

    @field_validator("base_url")
    @classmethod
    def _is_web_address(cls, url: str) -> str:
        if _origin(url) is None:
            raise ValueError(
                "must be an address such as https://api.openai.com/v1 or http://localhost:11434/v1"
            )
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_not_a_key(cls, variable: str | None) -> str | None:
        if variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]\w{0,23}", variable):
            raise ValueError(f"is not the name of a variable: {_NO_KEYS_IN_FILES}")
        return variable

    @field_validator("params")
    @classmethod
    def _are_usable(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if reserved := sorted(RESERVED_PARAMS & params.keys()):
            raise ValueError(f"cannot set {reserved[0]}, which earlyvote sets for each call")
        if "api_key" in params:
            raise ValueError(f"cannot set api_key: {_NO_KEYS_IN_FILES}")
        for name in (*TOKEN_LIMIT_NAMES, "seed"):
            value = params.get(name, 1)
            if type(value) is not int or value < (0 if name == "seed" else 1):
                raise ValueError(f"{name} must be a positive whole number")
        return params

    @model_validator(mode="after")
    def _has_whole_price(self) -> Self:
        needed = (self.usd_per_million_input, self.usd_per_million_output)
        if None in needed and (*needed, self.usd_per_million_cached_input) != (None, None, None):
            raise ValueError("a price needs both usd_per_million_input and usd_per_million_output")
        return self

    def __hash__(self) -> int:
        return hash(self.alias)

    @property
    def is_local(self) -> bool:
        return self.name.startswith(LOCAL_PREFIX)

    @cached_property
    def is_azure(self) -> bool:
        url = urlsplit(self.base_url)
        return (url.hostname or "").endswith(_AZURE_HOSTS) or "api-version=" in url.query

    @cached_property
    def address(self) -> str:
        """`base_url` in one spelling, without the parts that can hold credentials. Safe to show."""
        path = urlsplit(self.base_url).path.rstrip("/").removesuffix("/chat/completions")
        return "local" if self.is_local else f"{_origin(self.base_url)}{path}"

    @cached_property
    def identity(self) -> str:
        """Equal for two models whose samples may stand in for each other."""
        sampling = {name: value for name, value in self.params.items() if name not in _PARAMS_BESIDE_SAMPLING}
        return _digest(self.name, self.address, sampling)

    @cached_property
    def params_token_limit(self) -> int | None:
        limits = [limit for name in TOKEN_LIMIT_NAMES if isinstance(limit := self.params.get(name), int)]
        return min(limits, default=None)

    @cached_property
    def token_limit(self) -> int | None:
        """The most tokens that one sample can have when the job sets no limit, if that is known."""
        known = None if self.is_azure else output_limit(self.name)
        return self.params_token_limit or self.max_output_tokens or known

    def deadline_seconds(self, service_tier: str | None = None) -> float:
        return self.timeout_seconds or (3600 if self._tier(service_tier) == "flex" else 1800)

    def price(self, service_tier: str | None = None) -> Price | None:
        """None when unknown. On Azure the name is a deployment's, from which no price follows."""
        if self.usd_per_million_input is not None and self.usd_per_million_output is not None:
            return Price.per_million(
                self.usd_per_million_input, self.usd_per_million_cached_input, self.usd_per_million_output
            )
        if self.is_local:
            return Price(0.0, 0.0, 0.0)
        return None if self.is_azure else list_price(self.name, self.address, self._tier(service_tier))

    def _tier(self, asked: str | None) -> str | None:
        tier = asked or self.params.get("service_tier")
        return tier if isinstance(tier, str) else None


class Catalog:
    def __init__(
        self, entries: dict[str, dict[str, Any]] | None = None, source: str = "earlyvote.toml"
    ) -> None:
        self._default_url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
        self._models = {
            alias: self._build(alias, entry, f"{source}, [models.{alias}]")
            for alias, entry in (entries or {}).items()
        }
        self.offered = list(self._models)
        variables = {"OPENAI_API_KEY", *(model.api_key_env or "" for model in self._models.values())}
        self.fingerprint = _digest(entries, self._default_url, {v: os.environ.get(v) for v in variables})

    @classmethod
    def load(cls) -> "Catalog":
        """Reads the file in EARLYVOTE_CONFIG, or else the working folder's earlyvote.toml, if any."""
        named = os.environ.get("EARLYVOTE_CONFIG")
        path = Path(named or "earlyvote.toml").expanduser()
        return cls(_read_entries(path), str(path)) if named or path.exists() else cls()

    def resolve(self, alias: str) -> Model:
        if alias not in self._models:
            self._models[alias] = self._build(alias, {}, f"Model {alias!r}")
        return self._models[alias]

    def _build(self, alias: str, entry: dict[str, Any], where: str) -> Model:
        _check_names(entry, where)
        fields = {"alias": alias, "name": alias, **entry}
        if not str(fields["name"]).startswith(LOCAL_PREFIX):
            origin = _origin(str(fields.setdefault("base_url", self._default_url)))
            if origin in (_origin(self._default_url), _origin(OPENAI_URL)):
                fields.setdefault("api_key_env", "OPENAI_API_KEY")
        try:
            return Model(**fields)
        except ValidationError as error:
            first = error.errors()[0]
            setting = str(first["loc"][0]) if first["loc"] else ""
            if setting == "base_url" and setting not in entry:
                setting = "OPENAI_BASE_URL"
            problem = first["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, (where, setting, problem)))) from None


def _read_entries(path: Path) -> dict[str, dict[str, Any]]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the model settings in {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    entries = settings.pop("models", {})
    if settings:
        raise InputError(f"{path}: unknown setting {min(settings)!r}. Each model goes under [models.NAME].")
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise InputError(f"{path}: each model goes under its own [models.NAME].")
    return entries


def _check_names(entry: dict[str, Any], where: str) -> None:
    known = [name for name in Model.model_fields if name != "alias"]
    for name in entry.keys() - known:
        if name.lower() in ("api_key", "apikey", "key", "token"):
            raise InputError(f"{where}: {name} cannot be set here: {_NO_KEYS_IN_FILES}.")
        if close := get_close_matches(name, known, n=1):
            hint = f"Did you mean {close[0]}?"
        elif isinstance(entry[name], dict):
            hint = 'A name with a dot needs quotes, as in [models."gpt-4.1"].'
        else:
            hint = f"Request parameters go under params. The settings are {', '.join(known)}."
        raise InputError(f"{where}: unknown setting {name!r}. {hint}")


def _origin(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    usual_port = {"http": 80, "https": 443}.get(parts.scheme)
    if not usual_port or not parts.hostname:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}" + ("" if port in (None, usual_port) else f":{port}")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
