"""What tokens cost. The setting `claude.prices` overrides and extends the table."""

import re

from stack_pipeline.core.settings.claude import ClaudeSettings, Price
from stack_pipeline.llm.outcomes import TokenCounts

# As of December 2026, from published price tables.
PRICES = {
    "claude-haiku-4-5": Price(input=1, output=5, cache_read=0.10),
    "claude-haiku-5-5": Price(input=0.10, output=0.50, cache_read=0.01, long_prompt_factor=5),
    "claude-sonnet-4-5": Price(input=3, output=15, cache_read=0.30),
    "claude-sonnet-4-6": Price(input=3, output=15, cache_read=0.30),
    "claude-sonnet-5": Price(input=2, output=10, cache_read=0.20),
    "claude-sonnet-5-5": Price(input=2, output=10, cache_read=0.20),
    "claude-sonnet-5-6": Price(input=2, output=10),
    "claude-opus-4-5": Price(input=5, output=25, cache_read=0.50),
    "claude-opus-4-6": Price(input=5, output=25, cache_read=0.50),
    "claude-opus-4-7": Price(input=5, output=25, cache_read=0.50),
    "claude-opus-4-8": Price(input=5, output=25, cache_read=0.50),
    "claude-opus-5": Price(input=5, output=25, cache_read=0.50),
    "claude-opus-5-5": Price(input=4, output=20, cache_read=0.20),
    "claude-fable-5": Price(input=10, output=50),
    "claude-fable-5-1": Price(input=10, output=50),
    "claude-fable-5-2": Price(input=8, output=40),
}
_LONG_PROMPT_TOKENS = 100_000
_SNAPSHOT_DATE = re.compile(r"-\d{8}$")


def price_of(model: str, settings: ClaudeSettings) -> Price | None:
    return settings.prices.get(model) or PRICES.get(_SNAPSHOT_DATE.sub("", model))


def cost(tokens: TokenCounts, price: Price | None) -> float:
    """Return the cost of one request in dollars, or 0 if the price is not known."""
    if price is None:
        return 0.0
    write = price.input * 1.25 if price.cache_write is None else price.cache_write
    read = price.input if price.cache_read is None else price.cache_read
    factor = price.long_prompt_factor if tokens.all_input > _LONG_PROMPT_TOKENS else 1
    return (
        tokens.input * price.input
        + tokens.output * price.output
        + tokens.cache_write * write
        + tokens.cache_read * read
    ) * (factor / 1e6)
