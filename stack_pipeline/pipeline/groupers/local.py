"""The default grouper: small learned models that need no key, no network and no GPU."""

from collections.abc import Mapping, Sequence

from stack_pipeline.analysis.episodes.detector import EpisodeDetector
from stack_pipeline.analysis.episodes.formula import formula_boundaries
from stack_pipeline.analysis.networks.ranker import load_networks
from stack_pipeline.analysis.networks.text_features import FeatureExtractor
from stack_pipeline.analysis.stacks.matching import Matcher
from stack_pipeline.analysis.stacks.profiles import merge_profiles, profile_unit
from stack_pipeline.analysis.units.linking import Linker
from stack_pipeline.core.records import (
    Boundary,
    Encode,
    Link,
    Placement,
    Transcript,
    Unit,
    UnitsOfDay,
)
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import load_embedder


class LocalGrouper:
    def __init__(self, settings: Settings, encode: Encode) -> None:
        self._settings = settings
        self._embedder = load_embedder(settings.embedding)
        self._extractor = load_extractor(settings.embedding, encode)
        self._linker = Linker(load_networks(), self._extractor)
        self._matcher = Matcher(load_networks(), settings.stacks)
        self._detector = EpisodeDetector(load_networks(), self._extractor, settings.episodes)

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        return [link for transcript in transcripts for link in self._linker.link(transcript)]

    def profile(self, unit: Unit) -> bytes:
        return profile_unit(unit, self._extractor)

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        return self._matcher.place(day)

    def merge_profiles(self, previous: bytes, units: Sequence[Unit]) -> bytes:
        return merge_profiles(previous, units)

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        if self._settings.episodes.detector == "formula":
            return formula_boundaries(
                transcript, self._settings.episodes, self._embedder.static_vectors
            )
        return list(self._detector.boundaries(transcript, stack_of))


def load_extractor(settings: EmbeddingSettings, encode: Encode) -> FeatureExtractor:
    """An extractor with the shipped role table, and the filter for the chosen model's vectors."""
    networks = load_networks()
    vector_filter = networks.filters[settings.model]
    return FeatureExtractor(load_embedder(settings), encode, networks.role_table, vector_filter)
