"""Reads samples and usage out of a chat completion, however the server spells it."""

from typing import Any

from earlyvote.voting.text import clean
from earlyvote.workers.providers.base import Choice, Finish, PassingFault, Reply, Usage

_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "sensitive"), "filtered"),
    "refusal": "refused",
}
_FAILURES = {"error", "abort", "insufficient_system_resource"}
_MOST_TOKENS = 10**9


def read_reply(document: dict[str, Any], sent: dict[str, Any]) -> Reply:
    try:
        choices = [choice for raw in document["choices"] if (choice := _choice(raw))]
    except (AttributeError, KeyError, TypeError):
        raise PassingFault("The reply is not a chat completion.", maybe_billed=True) from None
    if not choices:
        raise PassingFault("The server gave up before it finished a sample.", maybe_billed=True)
    return Reply(choices[: sent.get("n", 1)], _usage(document.get("usage"), sent["messages"], choices))


def split_thinking(content: str) -> tuple[str, str]:
    """Returns (reasoning, text). Some chat templates open the block themselves, so only its end shows."""
    thinking, closed, text = content.partition("</think>")
    if thinking.lstrip().startswith("<think>") or (closed and "<think>" not in thinking):
        return thinking.strip().removeprefix("<think>").strip(), text.lstrip()
    return "", content


def _choice(raw: dict[str, Any]) -> Choice | None:
    reason = (raw.get("finish_reason") or "").lower()
    if reason in _FAILURES or raw.get("error"):
        return None
    message = raw["message"] if reason in ("", "stop") else raw.get("message") or {}
    thinking, text = split_thinking(_text(message.get("content")))
    reasoning = _text(message.get("reasoning") or message.get("reasoning_content")) or thinking
    if refusal := message.get("refusal"):
        return Choice(_text(refusal), reasoning, "refused")
    return Choice(text, reasoning, "stop" if text and not reason else _FINISHES.get(reason, "other"))


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return clean(content or "")


def _usage(usage: object, messages: list[dict[str, str]], choices: list[Choice]) -> Usage:
    prompt = _count(usage, "prompt_tokens")
    output = max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - prompt if prompt else 0)
    cached = _count(usage, "prompt_tokens_details", "cached_tokens") or _count(
        usage, "prompt_cache_hit_tokens"
    )
    if prompt and output:
        return Usage(prompt, min(cached, prompt), output)
    return Usage(
        prompt or sum(_estimate(message["content"]) for message in messages),
        min(cached, prompt),
        output or sum(_estimate(choice.reasoning + choice.text) for choice in choices),
    )


def _count(value: object, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < _MOST_TOKENS else 0


def _estimate(text: str) -> int:
    # Bytes, not characters, since a Chinese character is most of a token.
    return (len(text.encode(errors="replace")) + 3) // 4
