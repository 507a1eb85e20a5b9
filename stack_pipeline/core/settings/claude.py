"""Settings of the Claude engine."""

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

# Raise it when a prompt, or the reading of a reply, changes: the days are then analysed again.
PROMPT_VERSION = 2

_GROUPING = ("grouping_model", "effort", "review", "grouping_characters")
_AFFECTING = {
    "validated_units": (
        *_GROUPING,
        *("unsure_below", "unsure_messages", "batch_units", "batch_overlap", "batch_pairs"),
    ),
    "stacks": (
        *_GROUPING,
        *("unsure_below", "unsure_units", "split_stacks", "batch_units", "candidates"),
        *("whole_stack_messages", "first_messages", "last_messages"),
    ),
    "summaries": (
        *("writing_model", "effort", "review", "writing_characters"),
        *("written_stacks", "written_daily"),
    ),
}


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_write: NonNegativeFloat | None = None  # 1.25 times the input, if not given
    cache_read: NonNegativeFloat | None = None  # the same as the input, if not given


class ClaudeSettings(Section):
    grouping_model: str = Field(default="claude-sonnet-5-5", min_length=1)
    writing_model: str = Field(default="claude-sonnet-5-5", min_length=1)
    effort: Literal["default", "low", "medium", "high", "xhigh", "max"] = "low"
    thinking_tokens: NonNegativeInt = 2000

    review: Literal["unsure", "all"] = "unsure"
    unsure_below: float = Field(default=0.7, ge=0, le=1)
    # These four are limits for each hundred messages of a day, and so bound the cost.
    unsure_messages: NonNegativeInt = 12
    unsure_units: NonNegativeInt = 4
    split_stacks: NonNegativeInt = 3
    written_stacks: NonNegativeInt = 4
    written_daily: NonNegativeInt = 30  # stacks that may be written however quiet the day
    batch_units: PositiveInt = 10
    batch_overlap: NonNegativeInt = 3
    batch_pairs: PositiveInt = 20
    candidates: PositiveInt = 3
    whole_stack_messages: PositiveInt = 10
    first_messages: int = Field(default=5, ge=1, le=5)
    last_messages: int = Field(default=2, ge=1, le=5)
    grouping_characters: int = Field(default=240, ge=20)
    writing_characters: int = Field(default=1500, ge=20)

    daily_cap_usd: NonNegativeFloat | None = None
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
        """Return the settings that change the stage "validated_units", "stacks" or "summaries"."""
        return {"prompts": PROMPT_VERSION} | {
            name: getattr(self, name) for name in _AFFECTING[stage]
        }
