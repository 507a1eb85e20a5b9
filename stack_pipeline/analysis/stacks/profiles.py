"""What the stack matcher remembers of a stack or a unit: about a kilobyte, and no text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.networks.signals import Floats, Indexes
from stack_pipeline.analysis.networks.speakers import aliases
from stack_pipeline.analysis.networks.traits import (
    CUES,
    TraitExtractor,
    Traits,
    code,
    is_small_team,
)
from stack_pipeline.analysis.units.feeds import with_feeds_as_bots
from stack_pipeline.core.records import Message, UnitsOfDay
from stack_pipeline.models.embedding.transformer import WIDTH

Profiles = NDArray[Any]  # of PROFILE

MOST_TITLES = 6
ENDING = CUES[: CUES.index("asks") + 1]  # the cues that are kept of the last message
_TERMS, _PEOPLE, _CALLED, _OPENING = 96, 10, 4, 12
_FADING = 0.98  # with each new message, so that a profile follows its topic as it drifts
_GATHERING = re.compile(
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
        ("names_gathering", "?"),  # whether that speaks of a meeting
        ("feed_subject", "<i8"),
        # Last, as most stacks have none, and the zeros at a profile's end are not stored.
        ("sentence_scale", "<f4"),
        ("sentence", "i1", WIDTH),
    ]
)


def read_profiles(profiles: Iterable[bytes]) -> Profiles:
    """An empty profile, such as another engine leaves, matches nothing."""
    padded = (profile.ljust(PROFILE.itemsize, b"\0") for profile in profiles)
    return np.frombuffer(b"".join(padded), PROFILE)


class Profiler:
    """Adds messages of one day to profiles."""

    def __init__(self, day: UnitsOfDay, extractor: TraitExtractor) -> None:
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
        self.small_teams = {name for name, own in self.timelines.items() if is_small_team(own)}

    def __call__(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        """The profile once these messages are added."""
        profile = read_profiles([previous]).copy()
        record = profile[0]
        if held := titles_of(messages):
            kept = sorted(titles_in(record) | held)[:MOST_TITLES]
            record["titles"][: len(kept)] = kept
        subjects = (self._links[message.key].feed_subject for message in messages)
        record["feed_subject"] = record["feed_subject"] or next(filter(None, subjects), 0)
        messages = self.telling(messages)
        traits = [self.extractor.traits(message.content) for message in messages]
        titles = dict.fromkeys(message.thread_title for message in messages)
        said = traits + [self.extractor.traits(title) for title in titles if title]
        fading = max(0.4, _FADING ** len(messages))
        _add_vectors(record, "vector", [(own.vector, own) for own in said], fading)
        sentences = zip(map(self.sentence_vector, messages), traits, strict=True)
        _add_vectors(
            record, "sentence", [(v, own) for v, own in sentences if v is not None], fading
        )
        _add_terms(record, said, fading)
        _add_people(record, messages)
        if not record["days"]:
            rarest = traits[0].terms[np.argsort(-traits[0].weights, kind="stable")]
            record["opening"] = _padded(rarest.tolist(), _OPENING)
            record["names_gathering"] = bool(_GATHERING.search(traits[0].said[:200]))
        called = [name_code(name) for own in traits[:-3:-1] for name in own.addressed]
        record["called"] = _padded(called, _CALLED)
        record["ending"] = traits[-1].cues[: len(ENDING)]
        record["days"] = min(int(record["days"]) + 1, 10_000)
        return profile.tobytes().rstrip(b"\0")

    def telling(self, messages: Sequence[Message]) -> Sequence[Message]:
        """People's messages, if there are any. A bot's notices look alike, and would tie together
        every topic in which one comes up."""
        marked = with_feeds_as_bots(messages, self._links)
        return [message for message in marked if not message.is_bot] or marked

    def sentence_vector(self, message: Message) -> Floats | None:
        """Only the messages of a small team's people have one."""
        if message.is_bot or message.conversation_id not in self.small_teams:
            return None
        return self.extractor.sentence_vectors([message.content])[0]


def terms_in(profiles: Profiles) -> tuple[Indexes, Floats]:
    packed = profiles["terms"]
    return packed >> 8, (packed & 255).astype(np.float32) ** 2 * profiles["term_scale"][..., None]


def titles_in(profile: Profiles) -> set[tuple[int, int]]:
    return {(conversation, title) for conversation, title in profile["titles"].tolist() if title}


def titles_of(messages: Iterable[Message]) -> set[tuple[int, int]]:
    return {(code(m.conversation_id), code(m.thread_title)) for m in messages if m.thread_title}


def name_code(name: str) -> int:
    return code(name) % 0xFFFF + 1  # 0 marks an empty place


def _add_vectors(
    record: Profiles, field: str, vectors: Sequence[tuple[Floats, Traits]], fading: float
) -> None:
    if not vectors:
        return
    total = record[field] * (record[f"{field}_scale"] * fading)
    for vector, traits in vectors:
        total += vector * min(traits.substance, 4) ** 2
    record[f"{field}_scale"] = scale = np.abs(total).max() / 127
    record[field] = np.rint(total / (scale or 1))


def _add_terms(record: Profiles, said: Sequence[Traits], fading: float) -> None:
    old_terms, old_weights = terms_in(record)
    terms, place = np.unique(
        np.concatenate([old_terms, *(own.terms for own in said)]), return_inverse=True
    )
    # Cubed, so that a common word must come up often before it displaces a rare one.
    new_weights = np.concatenate([own.weights for own in said]) ** 3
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
