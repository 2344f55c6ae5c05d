"""Samples from a Hugging Face model. Everything here blocks, and importing it takes seconds."""

import threading
from itertools import islice
from typing import Any, NamedTuple

import huggingface_hub.utils
import torch
import transformers

from earlyvote.models.catalog import Model
from earlyvote.voting.text import clean
from earlyvote.workers.providers.base import (
    DEFAULT_TEMPERATURE,
    BadQuestion,
    CallError,
    CannotContinue,
    Choice,
    Reply,
    Request,
    Usage,
)
from earlyvote.workers.providers.replies import split_thinking

DEFAULT_TOKEN_LIMIT = 512
_BATCH_ROWS = 64
_BATCH_TOKENS = 8192
# T5's positions are relative, so its configuration states no limit. Flan was tuned on inputs this long.
_UNSTATED_CONTEXT = 2048
_PARAMS = ("temperature", "max_tokens", "seed", "stop", "top_p", "top_k", "min_p", "repetition_penalty")


class _Prompt(NamedTuple):
    tokens: list[int]
    n: int
    settings: dict[str, Any]


class LocalModel:
    def __init__(self, name: str, model: Model, closing: threading.Event) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        huggingface_hub.utils.logging.set_verbosity_error()
        self._model, self._closing = model, closing
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        self._seq2seq = config.is_encoder_decoder
        self._context = getattr(config.get_text_config(), "max_position_embeddings", _UNSTATED_CONTEXT)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self._tokenizer.padding_side = "right" if self._seq2seq else "left"
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        kind = transformers.AutoModelForSeq2SeqLM if self._seq2seq else transformers.AutoModelForCausalLM
        device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
        self._network = kind.from_pretrained(name, trust_remote_code=False, dtype=dtype).to(device)
        ends = self._network.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id} - {None}

    def answer_some(self, requests: list[Request], max_n: int) -> dict[int, Reply | CallError]:
        """Answers the first request and those that fit in its batch. Keys are positions in `requests`."""
        outcomes: dict[int, Reply | CallError] = {}
        batch: dict[int, _Prompt] = {}
        for index, request in enumerate(requests):
            try:
                prompt = self._prompt(request, min(request.n, max_n))
            except CallError as error:
                outcomes[index] = error
                continue
            if not batch or _fit_together([*batch.values(), prompt]):
                batch[index] = prompt
        try:
            replies = self._generate(list(batch.values())) if batch else []
        except Exception as error:
            message = (
                f"{self._model.name} failed: {str(error)[:300]}. Check its settings and the free memory."
            )
            return outcomes | {index: CannotContinue(message) for index in batch}
        return outcomes | dict(zip(batch, replies, strict=True))

    def _prompt(self, request: Request, n: int) -> _Prompt:
        settings = {"temperature": DEFAULT_TEMPERATURE, **request.settings(self._model.params)}
        settings.pop("service_tier", None)
        if unknown := sorted(settings.keys() - _PARAMS):
            raise CannotContinue(f"Local models take only {', '.join(_PARAMS)}. Remove {unknown[0]}.")
        tokens = self._encode(
            [{**message, "content": clean(message["content"])} for message in request.messages]
        )
        if not 0 < len(tokens) < self._context:
            raise BadQuestion(
                f"The prompt has {len(tokens):,} tokens; {self._model.name} takes 1 to {self._context - 1:,}."
            )
        limit = settings.get("max_tokens") or self._model.token_limit or DEFAULT_TOKEN_LIMIT
        settings["max_tokens"] = min(limit, self._context - (0 if self._seq2seq else len(tokens)))
        return _Prompt(tokens, n, settings)

    def _encode(self, messages: list[dict[str, str]]) -> list[int]:
        if not self._tokenizer.chat_template:
            return list(self._tokenizer.encode("\n\n".join(message["content"] for message in messages)))
        try:
            return list(
                self._tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
            )
        except Exception as error:
            raise BadQuestion(f"The model's chat template refused the prompt: {str(error)[:300]}") from None

    def _generate(self, prompts: list[_Prompt]) -> list[Reply]:
        settings = dict(prompts[0].settings)
        if "seed" in settings:
            torch.manual_seed(settings.pop("seed"))
        stop = settings.pop("stop", None) or []
        stops = [stop] if isinstance(stop, str) else stop
        with torch.inference_mode():
            inputs = self._inputs(prompts)
            rows = self._network.generate(
                **inputs,
                max_new_tokens=settings.pop("max_tokens"),
                do_sample=settings["temperature"] > 0,
                num_beams=1,
                eos_token_id=sorted(self._ends),
                pad_token_id=self._tokenizer.pad_token_id,
                stopping_criteria=self._stopping_criteria(stops),
                # transformers would otherwise sample from the 50 likeliest tokens only.
                **{"top_k": 0, "top_p": 1.0, **settings},
            )
        written = iter(rows[:, 1 if self._seq2seq else inputs["input_ids"].shape[1] :].tolist())
        return [self._reply(prompt, list(islice(written, prompt.n)), stops) for prompt in prompts]

    def _inputs(self, prompts: list[_Prompt]) -> dict[str, Any]:
        """One row a sample. An encoder reads each prompt once, however many samples it gets."""
        device = self._network.device
        padded = self._tokenizer.pad({"input_ids": [p.tokens for p in prompts]}, return_tensors="pt").to(
            device
        )
        copies = torch.tensor([prompt.n for prompt in prompts], device=device)
        inputs = {name: padded[name].repeat_interleave(copies, 0) for name in ("input_ids", "attention_mask")}
        if self._seq2seq:
            encoded = self._network.get_encoder()(**padded)
            encoded["last_hidden_state"] = encoded.last_hidden_state.repeat_interleave(copies, 0)
            inputs["encoder_outputs"] = encoded
        return inputs

    def _stopping_criteria(self, stops: list[str]) -> Any:
        def closing(rows: Any, *_: Any, **__: Any) -> Any:
            return torch.full((len(rows),), self._closing.is_set(), device=rows.device)

        at_stops = [transformers.StopStringCriteria(self._tokenizer, stops)] if stops else []
        return transformers.StoppingCriteriaList([closing, *at_stops])

    def _reply(self, prompt: _Prompt, rows: list[list[int]], stops: list[str]) -> Reply:
        choices, output_tokens = [], 0
        enders = self._ends | {self._tokenizer.pad_token_id}
        for row in rows:
            end = next((place for place, token in enumerate(row) if token in enders), len(row))
            output_tokens += min(end + 1, len(row))
            written = clean(self._tokenizer.decode(row[:end], skip_special_tokens=True))
            cut = min((written.index(stop) for stop in stops if stop in written), default=None)
            reasoning, text = split_thinking(written[:cut])
            choices.append(Choice(text, reasoning, "stop" if end < len(row) or cut is not None else "length"))
        return Reply(choices, Usage(len(prompt.tokens), 0, output_tokens))


def _fit_together(prompts: list[_Prompt]) -> bool:
    """A seeded call runs alone, so that its samples do not depend on what else was waiting."""
    rows, settings = sum(prompt.n for prompt in prompts), prompts[0].settings
    small = rows <= _BATCH_ROWS and rows * max(len(prompt.tokens) for prompt in prompts) <= _BATCH_TOKENS
    return small and prompts[-1].settings == settings and "seed" not in settings
