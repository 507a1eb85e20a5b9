"""A workspace's settings: defaults, then `settings.toml`, then the `EPISODE_*` variables."""

import os
from collections.abc import Mapping
from datetime import date
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, PositiveInt, ValidationError, field_validator

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.analysis import (
    DigestSettings,
    EmbeddingSettings,
    StackSettings,
    SummarySettings,
)
from stack_pipeline.core.settings.ask import AskSettings
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.core.settings.connections import ConnectionName, ConnectionSettings
from stack_pipeline.core.settings.decide import DecideSettings
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.core.settings.rules import AtomicSettings, EpisodeSettings
from stack_pipeline.core.settings.section import Section
from stack_pipeline.core.settings.sharing import SharingSettings
from stack_pipeline.core.settings.writer import WriterSettings

EngineName = Literal["local", "claude", "rules"]


class Settings(Section):
    timezone: str = "UTC"
    engine: EngineName = "local"
    context_messages: PositiveInt = 120
    schedule_hour: int = Field(default=6, ge=0, le=23)
    definitions_file: str = ""  # the user's own Dagster assets
    atomic: AtomicSettings = AtomicSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    stacks: StackSettings = StackSettings()
    episodes: EpisodeSettings = EpisodeSettings()
    summaries: SummarySettings = SummarySettings()
    digest: DigestSettings = DigestSettings()
    ask: AskSettings = AskSettings()
    decide: DecideSettings = DecideSettings()
    claude: ClaudeSettings = ClaudeSettings()
    writer: WriterSettings = WriterSettings()
    sharing: SharingSettings = SharingSettings()
    connections: dict[ConnectionName, ConnectionSettings] = Field(default_factory=dict)
    recipients: dict[ConnectionName, RecipientSettings] = Field(default_factory=dict)

    @field_validator("timezone")
    @classmethod
    def _zone_exists(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("unknown time zone; use a name such as Europe/Kyiv") from None
        return name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    # What the chosen grouper and writer do. Ask these, and never for a name.

    @property
    def uses_embeddings(self) -> bool:
        return self.engine != "rules"

    @property
    def llm_groups(self) -> bool:
        return self.engine == "claude"

    @property
    def has_writer(self) -> bool:
        """Whether the user chose a writer. Only then is the daily digest written by a model."""
        return self.writer.provider != "none"

    @property
    def llm_writes(self) -> bool:
        """Whether a language model writes answers and advice, and a digest on request."""
        return self.has_writer or self.llm_groups

    @property
    def written_from(self) -> date | None:
        """The first day whose summaries a language model writes, if it writes any."""
        if not self.llm_writes or self.writer.lacks_model:
            return None
        return self.writer.since or (date.min if self.llm_groups else None)

    def llm_summarises(self, day: date) -> bool:
        return self.written_from is not None and day >= self.written_from

    @property
    def writer_start(self) -> date | None:
        """The day from which a run ends with a written digest. The engine alone writes none."""
        return self.writer.since if self.has_writer else None

    @property
    def uses_llm(self) -> bool:
        """Whether a run can send chat to a language model, which may cost money."""
        return self.written_from is not None


def parse_settings(values: Mapping[str, Any], origin: str) -> Settings:
    """Check stored values, naming `origin` in any error, and let the environment override them."""
    settings = _checked(values, origin)
    for name in EpisodeSettings.model_fields:
        variable = f"EPISODE_{name.upper()}"
        if value := os.environ.get(variable):
            episodes = settings.episodes.model_dump() | {name: value}
            settings = _checked({**values, "episodes": episodes}, variable)
    return settings


def _checked(values: Mapping[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise InputError(f"{origin}: there is no setting {name}") from None
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{origin}: {name} cannot be {first['input']!r}: {cause}") from None
