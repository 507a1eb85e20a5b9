"""The default grouper: small learned models that need no key, no network and no GPU."""

from collections.abc import Mapping, Sequence
from functools import cache

from stack_pipeline.analysis.episodes.detector import EpisodeDetector
from stack_pipeline.analysis.episodes.formula import formula_boundaries
from stack_pipeline.analysis.networks.network import load_networks
from stack_pipeline.analysis.networks.traits import TraitExtractor
from stack_pipeline.analysis.stacks.matching import Matcher
from stack_pipeline.analysis.stacks.profiles import extended
from stack_pipeline.analysis.units.linking import Linker
from stack_pipeline.core.records import (
    Boundary,
    Link,
    Message,
    Placement,
    Transcript,
    UnitsOfDay,
)
from stack_pipeline.core.settings import Settings
from stack_pipeline.models.embedding import Embedder, load_embedder


class LocalGrouper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._embedder = load_embedder(settings.embedding)
        self._extractor = _extractor(self._embedder)
        self._linker = Linker(load_networks(), self._extractor)
        self._matcher = Matcher(load_networks(), self._extractor, settings.stacks)
        self._detector = EpisodeDetector(load_networks(), self._extractor, settings.episodes)

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        return [link for transcript in transcripts for link in self._linker.link(transcript)]

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        return self._matcher.place(day)

    def profile(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        return extended(previous, messages, self._extractor)

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        if self._settings.episodes.detector == "formula":
            return formula_boundaries(transcript, self._settings.episodes, self._embedder.embed)
        return list(self._detector.boundaries(transcript, stack_of))


@cache
def _extractor(embedder: Embedder) -> TraitExtractor:
    """One for all groupers of a process, which then share what it remembers."""
    return TraitExtractor(embedder, load_networks().role_table)
