"""Settings of titles, summaries and the digest."""

from pydantic import Field

from stack_pipeline.settings.section import Section


class SummarySettings(Section):
    title_characters: int = Field(default=50, ge=10)
    summary_characters: int = Field(default=150, ge=20)


class DigestSettings(Section):
    webhook_url: str = ""
