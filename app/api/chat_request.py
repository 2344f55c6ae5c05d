"""An OpenAI chat request, as the settings of a job."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from earlyvote.api.bodies import Options
from earlyvote.api.errors import Refusal

_UNVOTABLE = (
    "tools",
    "functions",
    "tool_choice",
    "function_call",
    "audio",
    "logprobs",
    "top_logprobs",
    "web_search_options",
    "modalities",
    "n",
)
_HARMLESS_VALUES = {"n": 1, "modalities": ["text"], "tool_choice": "none", "function_call": "none"}
_LEAVE_THE_ANSWER_ALONE = {
    "metadata",
    "parallel_tool_calls",
    "prediction",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "store",
    "user",
}
_SETTINGS = {"model", "temperature", "max_tokens", "seed", "service_tier"}


class StreamOptions(BaseModel):
    model_config = ConfigDict(strict=True)

    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Sampling parameters such as `top_p` and `response_format` are passed on."""

    model_config = ConfigDict(
        extra="allow",
        strict=True,
        json_schema_extra={
            "examples": [
                {"model": "gpt-4.1-mini", "messages": [{"role": "user", "content": "What is 17 * 23?"}]}
            ]
        },
    )

    model: str
    messages: list[dict[str, Any]] = Field(min_length=1, max_length=10_000)
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    seed: int | None = None
    service_tier: str | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    earlyvote: Options | None = Field(None, description="How to read answers and when to stop.")

    def values(self) -> dict[str, Any]:
        """OpenAI's fields as settings. A null is as good as absent."""
        values = self.model_dump(include=_SETTINGS, exclude_none=True)
        if self.temperature == 0:
            # It asks for the likeliest answer, which the vote finds; samples at 0 would only be copies.
            del values["temperature"]
        if self.max_completion_tokens is not None:
            values["max_tokens"] = self.max_completion_tokens
        others = {name: value for name, value in (self.model_extra or {}).items() if value is not None}
        for name in _UNVOTABLE:
            if (value := others.pop(name, None)) and value != _HARMLESS_VALUES.get(name):
                why = "the reply is the one winning text of samples that are compared by their answers"
                raise Refusal(
                    400, f"{name} cannot be voted on: {why}. Leave it out.", "unsupported_parameter", name
                )
        params = {name: value for name, value in others.items() if name not in _LEAVE_THE_ANSWER_ALONE}
        return values | ({"params": params} if params else {})
