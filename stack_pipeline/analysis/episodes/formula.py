"""The fixed formula for episode boundaries: gaps in time, markers and shifts of meaning."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from stack_pipeline.core.records import Boundary, Message, Transcript
from stack_pipeline.core.settings.rules import EpisodeSettings
from stack_pipeline.text.parsing import parse

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Embed = Callable[[Sequence[str]], "NDArray[np.float32]"]

_MARKERS = (
    *("let's talk about", "speaking of", "by the way", "anyway", "on another note"),
    *("changing subject", "changing the subject", "what about", "how about"),
    *("поговорим про", "поговоримо про", "змінімо тему", "кстаті", "до речі"),
    *("тепер про", "а зараз"),
)
_SPELLINGS = {"і": "[іи]", "и": "[іи]", "'": "['’]?", "’": "['’]?", " ": r"\s+"}


class _Signal(NamedTuple):
    message: Message
    kind: str
    strength: float
    description: str


@cache
def marker_pattern(extra_markers: tuple[str, ...] = ()) -> re.Pattern[str]:
    """Finds a phrase that changes the subject."""
    phrases = (
        "".join(_SPELLINGS.get(letter) or re.escape(letter) for letter in marker.lower().strip())
        for marker in _MARKERS + extra_markers
    )
    return re.compile(rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)", re.IGNORECASE)


def formula_boundaries(
    transcript: Transcript, settings: EpisodeSettings, embed: Embed | None
) -> list[Boundary]:
    """Without `embed` there is no signal of meaning."""
    boundaries = (
        _boundary(candidate, settings)
        for candidate in _candidates(_signals(transcript, settings, embed), settings.window_seconds)
    )
    return [found for found in boundaries if found.score >= settings.boundary_threshold]


def _signals(
    transcript: Transcript, settings: EpisodeSettings, embed: Embed | None
) -> Iterator[_Signal]:
    messages = [*transcript.context[-1:], *transcript.messages]
    vectors = embed([message.content for message in messages]) if embed else None
    markers = marker_pattern(settings.extra_markers)
    gaps = (
        (settings.long_gap_seconds, settings.long_gap_strength, "a long gap"),
        (settings.medium_gap_seconds, settings.medium_gap_strength, "a medium gap"),
        (settings.short_gap_seconds, settings.short_gap_strength, "a short gap"),
    )
    for index, (previous, message) in enumerate(pairwise(messages)):
        gap = (message.created_at - previous.created_at).total_seconds()
        for seconds, strength, description in gaps:
            if gap >= seconds:
                yield _Signal(message, "time", strength, description)
                break
        if markers.search(message.content):
            yield _Signal(message, "marker", settings.marker_strength, "a change-of-subject phrase")
        length = min(len(parse(one.content).all_words) for one in (previous, message))
        if vectors is None or length < settings.minimum_words:
            continue
        before, after = vectors[index], vectors[index + 1]
        cosine = float(before @ after)
        # Text that the model cannot read has a zero vector, which says nothing of its meaning.
        if cosine < settings.medium_similarity_threshold and before.any() and after.any():
            yield _Signal(message, "meaning", min(1.0, 1 - cosine), _shift(cosine, settings))


def _shift(cosine: float, settings: EpisodeSettings) -> str:
    if cosine < settings.low_similarity_threshold:
        return "a strong shift of meaning"
    grade = "moderate" if cosine < settings.high_similarity_threshold else "slight"
    return f"a {grade} shift of meaning"


def _candidates(signals: Iterator[_Signal], window_seconds: float) -> Iterator[list[_Signal]]:
    # The window runs from a candidate's first signal, or a busy hour would chain into one.
    group: list[_Signal] = []
    for signal in signals:
        opened = (group[0] if group else signal).message.created_at
        if (signal.message.created_at - opened).total_seconds() > window_seconds:
            yield group
            group = []
        group.append(signal)
    if group:
        yield group


def _boundary(candidate: list[_Signal], settings: EpisodeSettings) -> Boundary:
    weights = {
        "time": settings.time_weight,
        "marker": settings.marker_weight,
        "meaning": settings.meaning_weight,
    }
    strongest = {s.kind: s for s in sorted(candidate, key=lambda signal: signal.strength)}
    bonus = (1.0, settings.two_kinds_bonus, settings.three_kinds_bonus)[len(strongest) - 1]
    score = bonus * sum(weights[kind] * signal.strength for kind, signal in strongest.items())
    return Boundary(
        key=candidate[0].message.key,
        score=min(1.0, round(score, 6)),
        signals={kind: round(signal.strength, 3) for kind, signal in sorted(strongest.items())},
        reason=", ".join(signal.description for signal in reversed(strongest.values())),
    )
