"""The learned detector of episode boundaries."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stack_pipeline.analysis.episodes.features import PAST, SIDE, episode_choices
from stack_pipeline.analysis.episodes.formula import marker_pattern
from stack_pipeline.analysis.networks.ranker import Networks
from stack_pipeline.analysis.networks.text_features import FeatureExtractor
from stack_pipeline.analysis.units.feeds import with_feeds_as_bots
from stack_pipeline.core.records import Boundary, Link, Message, Transcript
from stack_pipeline.core.settings.rules import EpisodeSettings

_STEP = 100
_SILENCE = 6  # long gaps, which make a break whatever is said next
_BEST_CUT, _DEFAULT_THRESHOLD = 0.36, 0.6  # scores are shifted so that the one becomes the other
_MARKER_ODDS = 2  # the corpora have too few change-of-subject phrases to learn this from
_MARKER_CHARACTERS = 40
_SHIFT = 0.1  # a similarity under this is named as a reason


class EpisodeDetector:
    def __init__(
        self, networks: Networks, extractor: FeatureExtractor, settings: EpisodeSettings
    ) -> None:
        self._networks = networks
        self._extractor = extractor
        self._settings = settings
        self._markers = marker_pattern(settings.extra_markers)

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> Iterator[Boundary]:
        messages = with_feeds_as_bots(
            (*transcript.context[-PAST:], *transcript.messages), transcript.feed_posts
        )
        first = max(1, len(messages) - len(transcript.messages))
        for place, chance, cosine in self._chances(messages, first, stack_of, transcript.links):
            before, message = messages[place - 1], messages[place]
            moved = stack_of[before.key] != stack_of[message.key]
            boundary = self._boundary(before, message, chance, cosine, moved)
            if boundary.score >= self._settings.boundary_threshold:
                yield boundary

    def _chances(
        self,
        messages: Sequence[Message],
        first: int,
        stack_of: Mapping[int, str],
        links: Mapping[int, Link],
    ) -> Iterator[tuple[int, float, float]]:
        """Each place with its chance of a boundary and the cosine across it, if it has one."""
        silence = _SILENCE * self._settings.long_gap_seconds
        for start in range(first, len(messages), _STEP):
            due = range(start, min(start + _STEP, len(messages)))
            found = {at: (1.0, math.nan) for at in due if _seconds(messages, at - 1, at) >= silence}
            if asked := [at for at in due if at not in found]:
                offset = max(0, start - PAST)
                in_view = messages[offset : due.stop + SIDE]
                choices = episode_choices(
                    in_view, np.array(asked) - offset, stack_of, links, self._extractor
                )
                chances = self._networks.episodes(choices)[:, 0].tolist()
                across = choices.own["meaning.across_1"].tolist()
                cosines = [cosine or math.nan for cosine in across]
                found.update(zip(asked, zip(chances, cosines, strict=True), strict=True))
            yield from ((at, *found[at]) for at in due)

    def _boundary(
        self, before: Message, message: Message, chance: float, cosine: float, moved: bool
    ) -> Boundary:
        settings = self._settings
        gap = (message.created_at - before.created_at).total_seconds()
        gaps = (
            (_SILENCE * settings.long_gap_seconds, 1.0, "a long silence"),
            (settings.long_gap_seconds, settings.long_gap_strength, "a long gap"),
            (settings.medium_gap_seconds, settings.medium_gap_strength, "a medium gap"),
            (settings.short_gap_seconds, settings.short_gap_strength, "a short gap"),
        )
        signals = [("time", strength, text) for least, strength, text in gaps if gap >= least][:1]
        odds = _DEFAULT_THRESHOLD / (1 - _DEFAULT_THRESHOLD) * (1 - _BEST_CUT) / _BEST_CUT
        if self._markers.search(message.content[:_MARKER_CHARACTERS]):
            signals.append(("marker", settings.marker_strength, "a change-of-subject phrase"))
            odds *= _MARKER_ODDS
        if moved:
            signals.append(("stack", 1.0, "a change of stack"))
        if cosine < _SHIFT:
            signals.append(("meaning", min(1.0, 1 - cosine), "a shift of meaning"))
        return Boundary(
            key=message.key,
            score=round(odds * chance / (odds * chance + 1 - chance), 3),
            signals={kind: round(strength, 3) for kind, strength, _ in signals},
            reason=", ".join(text for _, _, text in signals) or "reads as a new subject",
        )


def _seconds(messages: Sequence[Message], start: int, end: int) -> float:
    return (messages[end].created_at - messages[start].created_at).total_seconds()
