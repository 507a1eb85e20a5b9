"""The learned detector of episode boundaries."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stack_pipeline.grouping.episode_formula import marker_pattern
from stack_pipeline.grouping.network import Floats, Indexes, Model, Question
from stack_pipeline.grouping.traits import Reader
from stack_pipeline.grouping.window import log_minutes, word_overlap
from stack_pipeline.records import Boundary, Message, Talk
from stack_pipeline.settings.rules import EpisodeSettings

_STEP = 100
_SIDE = 6  # messages compared on each side of a place
_PAST = 20  # messages that set the pace
_SILENCE = 6  # long gaps, which make a break whatever is said next
BEST_CUT, _DEFAULT_THRESHOLD = 0.4, 0.6  # scores are shifted so that the one becomes the other
_MARKER_ODDS = 3  # the corpora have too few change-of-subject phrases to learn this from
_MARKER_CHARACTERS = 40
_SHORTEST_MESSAGES, _SHORTEST_SECONDS = 3, 60  # an episode reaches one of the two


class EpisodeDetector:
    def __init__(self, model: Model, reader: Reader, settings: EpisodeSettings) -> None:
        self._model = model
        self._reader = reader
        self._settings = settings
        self._markers = marker_pattern(settings.extra_markers)

    def boundaries(self, talk: Talk, stack_of: Mapping[int, str]) -> Iterator[Boundary]:
        messages = [*talk.context[-_PAST:], *talk.messages]
        first = max(1, len(messages) - len(talk.messages))
        opened = None if talk.context else 0
        for place, chance, cosine in self._chances(messages, first, stack_of):
            if opened is not None and _too_short(messages, opened, place):
                continue
            before, message = messages[place - 1], messages[place]
            moved = stack_of[before.key] != stack_of[message.key]
            boundary = self._boundary(before, message, chance, cosine, moved)
            if boundary.score >= self._settings.boundary_threshold:
                opened = place
                yield boundary

    def _chances(
        self, messages: Sequence[Message], first: int, stack_of: Mapping[int, str]
    ) -> Iterator[tuple[int, float, float]]:
        """Each place with its chance of a boundary and the cosine across it, if it has one."""
        silence = _SILENCE * self._settings.long_gap_seconds
        for start in range(first, len(messages), _STEP):
            due = range(start, min(start + _STEP, len(messages)))
            found = {at: (1.0, math.nan) for at in due if _seconds(messages, at - 1, at) >= silence}
            if asked := [at for at in due if at not in found]:
                offset = max(0, start - _PAST)
                in_view = messages[offset : due.stop + _SIDE]
                question = _question(in_view, np.array(asked) - offset, stack_of, self._reader)
                chances = self._model.episodes(question)[:, 0].tolist()
                cosines = [cosine or math.nan for cosine in question.own["meaning"][0].tolist()]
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
        odds = _DEFAULT_THRESHOLD / (1 - _DEFAULT_THRESHOLD) * (1 - BEST_CUT) / BEST_CUT
        if self._markers.search(message.content[:_MARKER_CHARACTERS]):
            signals.append(("marker", settings.marker_strength, "a change-of-subject phrase"))
            odds *= _MARKER_ODDS
        if moved:
            signals.append(("stack", 1.0, "a change of stack"))
        if cosine < settings.medium_similarity_threshold:
            signals.append(("meaning", min(1.0, 1 - cosine), "a shift of meaning"))
        return Boundary(
            key=message.key,
            score=round(odds * chance / (odds * chance + 1 - chance), 3),
            signals={kind: round(strength, 3) for kind, strength, _ in signals},
            reason=", ".join(text for _, _, text in signals) or "reads as a new subject",
        )


def _seconds(messages: Sequence[Message], start: int, end: int) -> float:
    return (messages[end].created_at - messages[start].created_at).total_seconds()


def _too_short(messages: Sequence[Message], start: int, end: int) -> bool:
    return end - start < _SHORTEST_MESSAGES and _seconds(messages, start, end) < _SHORTEST_SECONDS


def _regions() -> Floats:
    """Sets of pairs of messages around a place: across it, on each side, and across the places
    next to it. A column marks each set's pairs."""
    spans = [((-k, 0), (0, k)) for k in (1, 2, 3, _SIDE)]
    spans += [((-_SIDE, 0), (0, 1)), ((-1, 0), (0, _SIDE)), ((-2, -1), (0, 1)), ((-1, 0), (1, 2))]
    spans += [((-2, -1), (-1, 0)), ((0, 1), (1, 2)), ((-4, 0), (-4, 0)), ((0, 4), (0, 4))]
    spans += [((-4, -1), (-1, 2)), ((-2, 1), (1, 4))]
    regions = np.zeros((2 * _SIDE, 2 * _SIDE, len(spans)), np.float32)
    for column, ((top, bottom), (left, right)) in enumerate(spans):
        regions[_SIDE + top : _SIDE + bottom, _SIDE + left : _SIDE + right, column] = 1
    regions[range(2 * _SIDE), range(2 * _SIDE)] = 0
    return regions.reshape(-1, len(spans))


_REGIONS = _regions()


def _question(
    messages: Sequence[Message], asked: Indexes, stack_of: Mapping[int, str], reader: Reader
) -> Question:
    """Each place has one option: that the message there breaks with the one before."""
    traits = [reader.traits(message.content) for message in messages]
    around = asked[:, None] + np.arange(-_SIDE, _SIDE)
    exists = (around >= 0) & (around < len(messages))
    around = around.clip(0, len(messages) - 1)
    both_exist = (exists[:, :, None] & exists[:, None]).reshape(len(asked), -1)
    pair_counts = np.maximum(both_exist @ _REGIONS, 1)

    def by_region(alike: Floats) -> Floats:
        pairs = alike[around[:, :, None], around[:, None]].reshape(len(asked), -1)
        return ((pairs * both_exist) @ _REGIONS / pair_counts).T

    vectors = np.array([own.vector for own in traits])
    cues = np.array([own.cues for own in traits]).T
    stacks = np.array([stack_of[message.key] for message in messages])
    authors = np.array([message.author for message in messages])
    times = np.array([message.created_at.timestamp() for message in messages])
    keys = np.array([message.key for message in messages])
    pauses = log_minutes(np.diff(times, prepend=times[0], append=times[-1]))
    same_stack = stacks[:, None] == stacks
    distance = asked[:, None] - np.arange(len(messages))
    past = (distance >= 0) & (distance < _PAST)
    share = past / past.sum(axis=1, keepdims=True)
    switches = np.concatenate([[False], stacks[1:] != stacks[:-1]])
    own = {
        "meaning": by_region(vectors @ vectors.T),
        "words": by_region(np.sqrt(word_overlap(traits, 0)[1])),
        "people": by_region(authors[:, None] == authors),
        "groups": [
            *by_region(same_stack),
            share @ switches,
            (same_stack[asked] & past).sum(axis=1) > 1,
        ],
        "time": [
            *pauses[asked + np.array([[-1], [0], [1]])],
            share @ pauses[:-1],
            *exists.T[-5::2],
        ],
        "cues": np.concatenate([cues[:, around[:, _SIDE + step]] for step in (-1, 0, 1)]),
    }
    pairs = {"groups": [switches[asked, None]], "time": [pauses[asked, None]]}
    return Question(keys[asked], keys[asked - 1, None], np.ones((len(asked), 1), bool), own, pairs)
