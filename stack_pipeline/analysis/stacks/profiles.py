"""What the stack matcher remembers of a stack or a unit: about a kilobyte, and no text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.networks.features import Floats, Indexes
from stack_pipeline.analysis.networks.speakers import aliases
from stack_pipeline.analysis.networks.text_features import CUES, FeatureExtractor, TextFeatures
from stack_pipeline.analysis.units.feeds import feed_posts_among, with_feeds_as_bots
from stack_pipeline.core.records import Message, UnitsOfDay
from stack_pipeline.models.transformer import WIDTH
from stack_pipeline.text.words import stable_hash

Profiles = NDArray[Any]  # of PROFILE

MOST_TITLES = 6
ENDING = CUES[: CUES.index("asks") + 1]  # the cues that are kept of the last message
_TERMS, _PEOPLE, _CALLED, _OPENING = 96, 10, 4, 12
_FADING = 0.98  # with each new message, so that a profile follows its topic as it drifts
_MEETING = re.compile(
    r"\b(?:meeting|meet-?up|stand-?up|retro|office hours|webinar|rehearsal|agenda|all.hands"
    r"|(?:daily|weekly|biweekly|monthly|team|group|community) (?:call|sync)"
    r"|besprechung|sitzung|réunion|reunión|reunião|riunione|зустріч|нарада|созвон|встреча)\b",
    re.IGNORECASE,
)
PROFILE = np.dtype(
    [
        ("vector", "i1", WIDTH),
        ("vector_scale", "<f4"),
        ("terms", "<u4", _TERMS),  # a term in the high bytes and its weight in the low one
        ("term_scale", "<f4"),
        ("people", "<u2", _PEOPLE),  # the most recent first
        ("aliases", "<u2", _PEOPLE),
        ("turns", "<u2", _PEOPLE),
        ("opener", "<u2"),
        ("called", "<u2", _CALLED),  # names in the last messages
        ("ending", "<f2", len(ENDING)),
        ("days", "<u2"),
        ("titles", "<u4", (MOST_TITLES, 2)),  # a conversation and a title of a thread in it
        ("opening", "<u4", _OPENING),  # the rarest terms of the first message
        ("names_meeting", "?"),  # whether that speaks of a meeting
        ("feed_subject", "<i8"),
    ]
)


def read_profiles(profiles: Iterable[bytes]) -> Profiles:
    """The profiles as records. An empty one, such as the fixed rules leave, matches nothing."""
    return np.frombuffer(b"".join([own or bytes(PROFILE.itemsize) for own in profiles]), PROFILE)


class Profiler:
    """Adds messages of one day to profiles."""

    def __init__(self, day: UnitsOfDay, extractor: FeatureExtractor) -> None:
        self.extractor = extractor
        self._links = {link.key: link for unit in day.units for link in unit.links}
        today: dict[str, list[Message]] = defaultdict(list)
        for unit in day.units:
            today[unit.messages[0].conversation_id] += unit.messages
        # Each conversation's context and day, in order.
        self.timelines = {
            name: [*day.context.get(name, ()), *sorted(own, key=lambda m: m.created_at)]
            for name, own in today.items()
        }
        self._feed_posts = feed_posts_among(self._links)

    def __call__(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        """The profile once these messages are added."""
        profile = read_profiles([previous]).copy()
        record = profile[0]
        if held := titles_of(messages):
            kept = sorted(titles_in(record) | held)[:MOST_TITLES]
            record["titles"][: len(kept)] = kept
        subjects = (self._links[message.key].feed_subject for message in messages)
        record["feed_subject"] = record["feed_subject"] or next(filter(None, subjects), 0)
        messages = self.without_bots(messages)
        texts = self.extractor.of_messages(messages)
        titles = dict.fromkeys(message.thread_title for message in messages)
        with_titles = texts + [self.extractor.of_text(title) for title in titles if title]
        fading = max(0.4, _FADING ** len(messages))
        _add_vectors(record, texts, fading)
        _add_terms(record, with_titles, fading)
        _add_people(record, messages)
        if not record["days"]:
            rarest = texts[0].terms[np.argsort(-texts[0].weights, kind="stable")]
            record["opening"] = _padded(rarest.tolist(), _OPENING)
            record["names_meeting"] = bool(_MEETING.search(texts[0].body[:200]))
        called = [name_code(name) for own in texts[:-3:-1] for name in own.addressed]
        record["called"] = _padded(called, _CALLED)
        record["ending"] = texts[-1].cues[: len(ENDING)]
        record["days"] = min(int(record["days"]) + 1, 10_000)
        return profile.tobytes()

    def without_bots(self, messages: Sequence[Message]) -> Sequence[Message]:
        """People's messages, or all if there are none. A bot's notices look alike, and would tie
        together every topic in which one comes up."""
        marked = with_feeds_as_bots(messages, self._feed_posts)
        return [message for message in marked if not message.is_bot] or marked


def terms_in(profiles: Profiles) -> tuple[Indexes, Floats]:
    packed = profiles["terms"]
    return packed >> 8, (packed & 255).astype(np.float32) ** 2 * profiles["term_scale"][..., None]


def titles_in(profile: Profiles) -> set[tuple[int, int]]:
    return {(conversation, title) for conversation, title in profile["titles"].tolist() if title}


def titles_of(messages: Iterable[Message]) -> set[tuple[int, int]]:
    return {
        (stable_hash(m.conversation_id), stable_hash(m.thread_title))
        for m in messages
        if m.thread_title
    }


def name_code(name: str) -> int:
    return stable_hash(name) % 0xFFFF + 1  # 0 marks an empty place


def _add_vectors(record: Profiles, texts: Sequence[TextFeatures], fading: float) -> None:
    total = record["vector"] * (record["vector_scale"] * fading)
    for text in texts:
        total += text.vector * min(text.term_weight, 4) ** 2
    record["vector_scale"] = scale = np.abs(total).max() / 127
    record["vector"] = np.rint(total / (scale or 1))


def _add_terms(record: Profiles, texts: Sequence[TextFeatures], fading: float) -> None:
    old_terms, old_weights = terms_in(record)
    terms, place = np.unique(
        np.concatenate([old_terms, *(own.terms for own in texts)]), return_inverse=True
    )
    # Cubed, so that a common word must come up often before it displaces a rare one.
    new_weights = np.concatenate([own.weights for own in texts]) ** 3
    weights = np.bincount(place, np.concatenate([old_weights * fading, new_weights]))
    best = np.argsort(-weights, kind="stable")[:_TERMS]
    record["term_scale"] = scale = weights[best[0]] / 255**2
    levels = np.rint(np.sqrt(weights[best] / (scale or 1))).astype(np.int64)
    record["terms"] = 0
    record["terms"][: len(best)] = terms[best] << 8 | levels


def _add_people(record: Profiles, messages: Sequence[Message]) -> None:
    turns: Counter[tuple[int, int]] = Counter()
    for author, count in Counter(message.author for message in reversed(messages)).items():
        turns[name_code(author), name_code(aliases(author)[0])] += count
    known = (record[field].tolist() for field in ("people", "aliases", "turns"))
    for person, alias, count in zip(*known, strict=True):
        turns[person, alias] += count
    record["people"] = _padded([person for person, _ in turns], _PEOPLE)
    record["aliases"] = _padded([alias for _, alias in turns], _PEOPLE)
    record["turns"] = _padded([min(count, 0xFFFF) for count in turns.values()], _PEOPLE)
    record["opener"] = record["opener"] or name_code(messages[0].author)


def _padded(values: list[int], size: int) -> list[int]:
    return (values + [0] * size)[:size]
