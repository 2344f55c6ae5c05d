"""List prices and output limits of well-known models. Nothing here uses the network."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

# Only their makers serve these, so a gateway that offers one is reselling it. Open weights may run anywhere.
_CLOSED_MODELS = {"openai": r"gpt-\d|o\d", "anthropic": "claude-", "google": "gemini-", "x-ai": "grok-"}

# OpenAI's documented maxima. genai-prices has only context windows, which servers refuse as a token limit.
_OUTPUT_LIMITS = {
    r"gpt-4o(-mini)?": 16_384,
    r"gpt-4\.1(-mini|-nano)?": 32_768,
    r"o1|o3|o3-mini|o4-mini": 100_000,
    r"gpt-5(\.[124])?(-mini|-nano)?": 128_000,
}


class Price(NamedTuple):
    """USD per token."""

    input: float
    cached_input: float
    output: float

    @classmethod
    def per_million(cls, input: float, cached_input: float | None, output: float) -> "Price":
        return cls(input / 1e6, (input if cached_input is None else cached_input) / 1e6, output / 1e6)

    def cost(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        """Cached tokens are a part of the input tokens, not an addition."""
        fresh_tokens = input_tokens - cached_tokens
        return fresh_tokens * self.input + cached_tokens * self.cached_input + output_tokens * self.output


@cache
def list_price(name: str, address: str, service_tier: str | None) -> Price | None:
    """Where the price varies over the day this is the highest, so that a budget holds at any hour."""
    model = _find(name, address)
    if model is None:
        return None
    now, context = datetime.now(UTC), {"service_tier": service_tier} if service_tier else None
    hourly = (_price(model.get_prices(now + timedelta(hours=hour), context)) for hour in range(24))
    return max(filter(None, hourly), default=None)


def output_limit(name: str) -> int | None:
    return next((limit for pattern, limit in _OUTPUT_LIMITS.items() if re.fullmatch(pattern, name)), None)


def _find(name: str, address: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    vendors = get_snapshot().providers
    vendor = next((vendor for vendor in vendors if re.match(vendor.api_pattern, address)), None)
    if vendor is None:
        name = name.rpartition("/")[2]
        maker = next((maker for maker, pattern in _CLOSED_MODELS.items() if re.match(pattern, name)), None)
        vendor = next((vendor for vendor in vendors if vendor.id == maker), None)
    return vendor.find_model(name) if vendor else None


def _price(listed: "ModelPrice") -> Price | None:
    input, cached, output = map(_usd, (listed.input_mtok, listed.cache_read_mtok, listed.output_mtok))
    return None if input is None or output is None else Price.per_million(input, cached, output)


def _usd(rate: "Decimal | TieredPrices | None") -> float | None:
    if rate is None:
        return None
    return float(rate if isinstance(rate, Decimal) else rate.base)
