"""A reply as rows of `samples`."""

import time
from typing import Any
from zlib import crc32

from earlyvote.models.ledger import Charge
from earlyvote.models.prices import Price
from earlyvote.voting.reading import Reader
from earlyvote.voting.text import clean
from earlyvote.workers.providers.base import Reply


def sample_rows(
    series: str, slots: list[int], reply: Reply, charge: Charge, reader: Reader, price: Price | None
) -> list[dict[str, Any]]:
    """Usage is given for the whole call: the prompt is split evenly, and the output by length."""
    usage, count, now = reply.usage, len(reply.choices), time.time()
    inputs = _split(usage.input_tokens, [1] * count)
    outputs = _split(
        usage.output_tokens, [1 + len(choice.text) + len(choice.reasoning) for choice in reply.choices]
    )
    rows = []
    for slot, choice, input_tokens, output_tokens in zip(slots, reply.choices, inputs, outputs, strict=False):
        reading = reader.read(choice.text) if choice.finish == "stop" else None
        cached = input_tokens * usage.cached_tokens // (usage.input_tokens or 1)
        rows.append(
            {
                "series": series,
                "slot": slot,
                "job": charge.job,
                "call": charge.call,
                "bought_at": now,
                "cost": price and price.cost(input_tokens, cached, output_tokens),
                "digest": crc32(choice.text.encode(), crc32(choice.reasoning.encode())),
                "length": len(choice.text),
                "prompt_tokens": usage.input_tokens,
                "input_tokens": input_tokens,
                "output_tokens": output_tokens,
                "span_start": reading and reading.start,
                "span_end": reading and reading.end,
                "finish": choice.finish,
                "vote": reading and reading.key,
                "shown": reading and clean(reading.shown),
                "text": choice.text,
            }
        )
    return rows


def _split(total: int, weights: list[int]) -> list[int]:
    if len(weights) == 1:
        return [total]
    whole = sum(weights)
    shares = [total * weight // whole for weight in weights]
    shares[0] += total - sum(shares)
    return shares
