"""Settings of the learned grouping and of the vectors that it reads."""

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
