"""What the stack matcher remembers of a stack or a unit: under a kilobyte, and no text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.networks.signals import Floats, Indexes
from stack_pipeline.analysis.networks.speakers import aliases
from stack_pipeline.analysis.networks.traits import CUES, TraitExtractor, Traits, code
from stack_pipeline.core.records import Message
from stack_pipeline.models.embedding.embedder import WIDTH

Profiles = NDArray[Any]  # of PROFILE

MOST_TITLES = 6
ENDING = CUES[: CUES.index("asks") + 1]  # the cues that are kept of the last message
_TERMS, _PEOPLE, _CALLED = 96, 10, 4
_FADING = 0.98  # with each new message, so that a profile follows its topic as it drifts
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
    ]
)


def read_profiles(profiles: Iterable[bytes]) -> Profiles:
    """An empty profile, such as another engine leaves, matches nothing."""
    blank = bytes(PROFILE.itemsize)
    return np.frombuffer(b"".join(profile or blank for profile in profiles), PROFILE)


def extended(previous: bytes, messages: Sequence[Message], extractor: TraitExtractor) -> bytes:
    """The profile once these messages are added."""
    held = titles_of(messages)
    messages = telling(messages)
    profile = read_profiles([previous]).copy()
    record = profile[0]
    traits = [extractor.traits(message.content) for message in messages]
    titles = dict.fromkeys(message.thread_title for message in messages)
    said = traits + [extractor.traits(title) for title in titles if title]
    fading = max(0.4, _FADING ** len(messages))
    _add_meaning(record, said, fading)
    _add_terms(record, said, fading)
    _add_people(record, messages)
    called = [name_code(name) for own in traits[:-3:-1] for name in own.addressed]
    record["called"] = _padded(called, _CALLED)
    record["ending"] = traits[-1].cues[: len(ENDING)]
    record["days"] = min(int(record["days"]) + 1, 10_000)
    if held:
        kept = sorted(titles_in(record) | held)[:MOST_TITLES]
        record["titles"][: len(kept)] = kept
    return profile.tobytes()


def telling(messages: Sequence[Message]) -> Sequence[Message]:
    """People's messages, if there are any. A bot's notices look alike, and would tie together
    every topic in which one comes up."""
    return [message for message in messages if not message.is_bot] or messages


def terms_in(profiles: Profiles) -> tuple[Indexes, Floats]:
    packed = profiles["terms"]
    return packed >> 8, (packed & 255).astype(np.float32) ** 2 * profiles["term_scale"][..., None]


def titles_in(profile: Profiles) -> set[tuple[int, int]]:
    return {(conversation, title) for conversation, title in profile["titles"].tolist() if title}


def titles_of(messages: Iterable[Message]) -> set[tuple[int, int]]:
    return {(code(m.conversation_id), code(m.thread_title)) for m in messages if m.thread_title}


def name_code(name: str) -> int:
    return code(name) % 0xFFFF + 1  # 0 marks an empty place


def _add_meaning(record: Profiles, said: Sequence[Traits], fading: float) -> None:
    vector = record["vector"] * (record["vector_scale"] * fading)
    for own in said:
        vector += own.vector * min(own.substance, 4)
    record["vector_scale"] = scale = np.abs(vector).max() / 127
    record["vector"] = np.rint(vector / (scale or 1))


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
