"""The settings of the grouping, the embedding model and the summaries."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from stack_pipeline.core.settings.section import Section


class EmbeddingSettings(Section):
    model: Literal["english", "multilingual"] = "english"
    folder: str = ""  # the model's files, where it cannot be downloaded


class StackSettings(Section):
    breadth: float = Field(default=0.5, ge=0, le=1)
    active_hours: PositiveFloat = 48
    # A dormant stack can be revived within both bounds. A thread always revives its own.
    memory_days: PositiveInt = 120
    memory_stacks: PositiveInt = 4000
    recent_participants: PositiveInt = 5


class SummarySettings(Section):
    title_characters: int = Field(default=50, ge=10)
    summary_characters: int = Field(default=150, ge=20)


class DigestSettings(Section):
    topics: int = Field(default=6, ge=1, le=500)
    chatter_below: float = Field(default=0.2, ge=0, le=1)  # of importance
    webhook_timeout_seconds: float = Field(default=10, gt=0, le=600)
