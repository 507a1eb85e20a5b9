"""Settings of the engine that reviews the grouping, and the limits of all requests to a model."""

from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from stack_pipeline.core.settings.section import Section

# Raise it when a prompt of the review, or the reading of its reply, changes. The days are then
# analysed again.
PROMPT_VERSION = 3

_GROUPING = ("effort", "review", "grouping_characters")
_AFFECTING = {
    "validated_units": (
        *_GROUPING,
        *("unsure_below", "unsure_messages", "batch_units", "batch_overlap"),
    ),
    "stacks": (
        *_GROUPING,
        *("unsure_below", "unsure_units", "split_stacks", "batch_units", "candidates"),
        *("whole_stack_messages", "first_messages", "last_messages"),
    ),
}


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_write: NonNegativeFloat | None = None  # 1.25 times the input, if not given
    cache_read: NonNegativeFloat | None = None  # the same as the input, if not given
    long_prompt_factor: PositiveFloat = 1  # multiplies them all past 100,000 tokens of prompt


class ClaudeSettings(Section):
    grouping_model: str = Field(default="claude-sonnet-5-5", min_length=1)
    writing_model: str = Field(default="claude-sonnet-5-5", min_length=1)
    effort: Literal["default", "low", "medium", "high", "xhigh", "max"] = "low"
    thinking_tokens: NonNegativeInt = 2000

    review: Literal["unsure", "all"] = "unsure"
    unsure_below: float = Field(default=0.95, ge=0, le=1)
    # These three are limits for each hundred messages of a day, and so bound the cost.
    unsure_messages: NonNegativeInt = 20
    unsure_units: NonNegativeInt = 4
    split_stacks: NonNegativeInt = 8
    batch_units: PositiveInt = 10
    batch_overlap: NonNegativeInt = 3
    candidates: PositiveInt = 3
    whole_stack_messages: PositiveInt = 10
    first_messages: int = Field(default=5, ge=1, le=5)
    last_messages: int = Field(default=2, ge=1, le=5)
    grouping_characters: int = Field(default=240, ge=20)

    daily_cap_usd: NonNegativeFloat = 5
    daily_cap_tokens: NonNegativeInt = 2_000_000  # for a model with no known price
    prices: dict[str, Price] = Field(default_factory=dict)

    concurrency: int = Field(default=8, ge=1, le=64)
    retries: int = Field(default=2, ge=0, le=10)
    timeout_seconds: PositiveFloat = 120
    longest_wait_seconds: NonNegativeFloat = 60

    @model_validator(mode="after")
    def _batches_advance(self) -> Self:
        if self.batch_overlap >= self.batch_units:
            raise ValueError("batch_overlap must be smaller than batch_units")
        return self

    def affecting(self, stage: str) -> object:
        """Return the settings that change the stage "validated_units" or "stacks"."""
        return {"prompts": PROMPT_VERSION} | {
            name: getattr(self, name) for name in _AFFECTING[stage]
        }
