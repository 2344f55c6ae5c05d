"""Writes requests the way one server takes them, and learns that way from its refusals.

A refusal is judged against what that call sent, and answered by a step that is never taken back. So calls
refused together all get `Adapted`, and asking again comes to an end.
"""

import json
import re
from typing import Any

from earlyvote.models.catalog import TOKEN_LIMIT_NAMES, Model
from earlyvote.workers.providers.base import DEFAULT_TEMPERATURE, Adapted, CallError, CannotContinue, Request
from earlyvote.workers.providers.faults import Complaint

_LARGEST_N = 128
_OTHER_WORDS_FOR_N = r"n_cmpl|candidate.?count|(one|multiple) (candidate|(completion )?choice|completion)"
_ABOUT_FORMAT = r"response.?(format|schema|mime)|json.?(schema|object|mode)|structured output|grammar|guided"
_UNKNOWN_NAME = r"unsupported|not supported|unrecogni[sz]ed|unknown|unexpected|not permitted|extra|instead"


class Dialect:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._n_served = self._n_fitting = _LARGEST_N
        self._first_limit_name = TOKEN_LIMIT_NAMES["max_completion_tokens" in model.params]
        self._limit_name = self._first_limit_name
        self._takes_temperature = True
        self._refused_formats: set[tuple[str, str]] = set()

    @property
    def max_n(self) -> int:
        return min(self._n_served, self._n_fitting)

    def body(self, request: Request) -> dict[str, Any]:
        body = request.settings(self._model.params)
        if "max_tokens" in body:
            body[self._limit_name] = body.pop("max_tokens")
        if self._takes_temperature:
            body.setdefault("temperature", DEFAULT_TEMPERATURE)
        if request.schema is not None and (shape := self._response_format(request.schema)):
            body.setdefault("response_format", shape)
        if (n := min(request.n, self.max_n)) > 1:
            body["n"] = n
        return {"model": self._model.name, "messages": request.messages, **body}

    def note_choices(self, sent: dict[str, Any], returned: int) -> None:
        if 0 < returned < sent.get("n", 1):
            self._n_served = min(self._n_served, returned)

    def adapt(
        self, request: Request, sent: dict[str, Any], complaint: Complaint, said: str
    ) -> CallError | None:
        """The error to raise if the complaint is about a parameter."""
        if complaint.is_too_large:
            return self._split(sent.get("n", 1))
        # llama.cpp has refused parameters with a 500.
        if complaint.status not in (200, 400, 422, 500, 501) or complaint.is_about_the_prompt:
            return None
        chosen = request.settings(self._model.params)
        if "n" in sent and (complaint.names("n") or complaint.says(_OTHER_WORDS_FOR_N)):
            self._n_served = min(self._n_served, _smaller_n(sent["n"], complaint))
            return Adapted(f"Asking for at most {self.max_n} a call from now on ({said}).")
        first_name = self._first_limit_name
        if first_name in sent and complaint.names(first_name) and complaint.says(_UNKNOWN_NAME):
            self._limit_name = next(name for name in TOKEN_LIMIT_NAMES if name != first_name)
            return Adapted(f"Sending the token limit as {self._limit_name} from now on ({said}).")
        ours = sent.keys() - chosen.keys()
        if "temperature" in ours and complaint.names("temperature"):
            self._takes_temperature = False
            return Adapted(f"Leaving the temperature to the server from now on ({said}).")
        if "response_format" in ours and (
            complaint.names("response_format") or complaint.says(_ABOUT_FORMAT)
        ):
            self._refused_formats.add((sent["response_format"]["type"], json.dumps(request.schema)))
            return Adapted(f"Asking for the schema's shape less strictly from now on ({said}).")
        refused = [name for name in sent if name not in ("model", "messages") and complaint.names(name)]
        if refused and complaint.status in (400, 422):
            return CannotContinue(
                f"The server refused the setting {refused[0]} ({said}). "
                "Change or remove it, in the job's settings or the model's params."
            )
        return None

    def _split(self, n: int) -> Adapted | None:
        if n == 1:
            # The question was at fault, so the others need not pay for their prompts once a sample.
            self._n_fitting = _LARGEST_N
            return None
        self._n_fitting = min(self._n_fitting, n // 2)
        return Adapted(f"A call for {n} samples is too large; asking for {self.max_n}.")

    def _response_format(self, schema: dict[str, Any]) -> dict[str, Any] | None:
        key = json.dumps(schema) if self._refused_formats else ""
        if ("json_schema", key) not in self._refused_formats:
            return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        return None if ("json_object", key) in self._refused_formats else {"type": "json_object"}


def _smaller_n(refused: int, complaint: Complaint) -> int:
    bounds = re.findall(r"\b(\d{1,3})\b( \(exclusive)?", complaint.message)
    stated = [cap for number, exclusive in bounds if 0 < (cap := int(number) - bool(exclusive)) < refused]
    if stated:
        return max(stated)
    return (
        refused // 2 if complaint.says(r"slots|greater|exceed|too (large|many|high)|at most|maximum") else 1
    )
