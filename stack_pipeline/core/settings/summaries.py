"""Settings of titles, summaries and the digest."""

from pydantic import Field

from stack_pipeline.core.settings.section import Section


class SummarySettings(Section):
    title_characters: int = Field(default=50, ge=10)
    summary_characters: int = Field(default=150, ge=20)


class DigestSettings(Section):
    topics: int = Field(default=6, ge=1, le=500)
    chatter_below: float = Field(default=0.2, ge=0, le=1)  # of importance
    webhook_timeout_seconds: float = Field(default=10, gt=0, le=600)
