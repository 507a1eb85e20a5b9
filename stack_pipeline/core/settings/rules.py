"""Settings of the fixed rules: atomic units and episodes."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from stack_pipeline.core.settings.section import Section


class AtomicSettings(Section):
    close_seconds: NonNegativeFloat = 60
    same_author_seconds: NonNegativeFloat = 120
    acknowledgement_seconds: NonNegativeFloat = 180
    acknowledgement_characters: NonNegativeInt = 10
    late_reply_hours: NonNegativeFloat = 24
    stock_reply_characters: NonNegativeInt = 20
    brief_reply_ratio: NonNegativeFloat = 0.3
    shared_word_characters: NonNegativeInt = 50
    short_reply_characters: NonNegativeInt = 30
    short_reply_ratio: NonNegativeFloat = 0.5
    substantial_characters: NonNegativeInt = 20


class EpisodeSettings(Section):
    detector: Literal["learned", "formula"] = "learned"
    short_gap_seconds: NonNegativeFloat = 120
    medium_gap_seconds: NonNegativeFloat = 900
    long_gap_seconds: NonNegativeFloat = 3600
    short_gap_strength: NonNegativeFloat = 0.4
    medium_gap_strength: NonNegativeFloat = 0.7
    long_gap_strength: NonNegativeFloat = 1.0
    marker_strength: NonNegativeFloat = 0.8
    time_weight: NonNegativeFloat = 0.35
    marker_weight: NonNegativeFloat = 0.25
    meaning_weight: NonNegativeFloat = 0.40
    two_kinds_bonus: NonNegativeFloat = 1.2
    three_kinds_bonus: NonNegativeFloat = 1.3
    window_seconds: NonNegativeFloat = 60
    minimum_words: NonNegativeInt = 3
    boundary_threshold: float = Field(default=0.6, ge=0, le=1)
    low_similarity_threshold: float = Field(default=0.3, ge=-1, le=1)
    medium_similarity_threshold: float = Field(default=0.5, ge=-1, le=1)
    high_similarity_threshold: float = Field(default=0.7, ge=-1, le=1)
    extra_markers: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _markers_have_words(self) -> Self:
        if not all(marker.strip() for marker in self.extra_markers):
            raise ValueError("an empty marker would match every message")
        return self
