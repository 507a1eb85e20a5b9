"""What tokens cost. The setting `claude.prices` overrides and extends the table."""

from stack_pipeline.core.settings.claude import ClaudeSettings, Price
from stack_pipeline.llm.outcomes import TokenCounts

# As of December 2026. Haiku 5.5 costs more past 100,000 tokens of prompt, which we never send.
PRICES = {
    "claude-haiku-4-5": Price(input=1, output=5, cache_read=0.10),
    "claude-haiku-5-5": Price(input=0.10, output=0.50, cache_read=0.01),
    "claude-sonnet-5-5": Price(input=2, output=10, cache_read=0.20),
    "claude-sonnet-5-6": Price(input=2, output=10),
    "claude-opus-5-5": Price(input=4, output=20, cache_read=0.20),
}


def price_of(model: str, settings: ClaudeSettings) -> Price | None:
    return settings.prices.get(model) or PRICES.get(model)


def cost(tokens: TokenCounts, price: Price | None) -> float:
    """Return the cost in dollars. A model with no known price counts as free."""
    if price is None:
        return 0.0
    write = price.input * 1.25 if price.cache_write is None else price.cache_write
    read = price.input if price.cache_read is None else price.cache_read
    return (
        tokens.input * price.input
        + tokens.output * price.output
        + tokens.cache_write * write
        + tokens.cache_read * read
    ) / 1e6
