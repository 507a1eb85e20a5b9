"""What the stack matcher remembers of a stack or a unit: about a kilobyte, and no text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.networks.features import Floats, Indexes
from stack_pipeline.analysis.networks.speakers import aliases
from stack_pipeline.analysis.networks.text_features import CUES, FeatureExtractor
from stack_pipeline.analysis.units.feeds import feed_posts_among, with_feeds_as_bots
from stack_pipeline.core.records import Message, Unit
from stack_pipeline.models.transformer import WIDTH
from stack_pipeline.text.words import stable_hash

Profiles = NDArray[Any]  # of PROFILE or UNIT_PROFILE
Turns = Counter[tuple[int, int]]  # by the codes of a name and of its alias, the most recent first

MOST_TITLES = 6
ENDING = CUES[: CUES.index("asks") + 1]  # the cues that are kept of the last message
_TERMS, _PEOPLE, _CALLED, _FIRST_CALLED, _OPENING = 96, 10, 4, 3, 12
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
# A unit's part of a day. Beside its topic it has what is needed only on that day.
UNIT_PROFILE = np.dtype(
    [
        ("topic", PROFILE),
        ("size", "<u4"),  # the messages that count
        ("is_by_bots", "?"),
        ("first_cues", "<f4", len(CUES)),  # this and the rest are of its first message
        ("first_vector", "<f4", WIDTH),
        ("first_terms", "?", _TERMS),  # which of the topic's terms it has
        ("first_called", "<i4", _FIRST_CALLED),
    ]
)


def read_profiles(profiles: Iterable[bytes], kind: np.dtype[Any] = PROFILE) -> Profiles:
    """The profiles as records. An empty one, such as the fixed rules leave, matches nothing."""
    return np.frombuffer(b"".join([own or bytes(kind.itemsize) for own in profiles]), kind)


def profile_unit(unit: Unit, extractor: FeatureExtractor) -> bytes:
    """The unit's `UNIT_PROFILE`, from its own messages and links alone."""
    messages = without_bots(unit)
    texts = extractor.of_messages(messages)
    titles = dict.fromkeys(message.thread_title for message in messages)
    with_titles = texts + [extractor.of_text(title) for title in titles if title]
    first, topic = texts[0], np.zeros(1, PROFILE)[0]
    _set_vector(topic, sum(own.vector * min(own.term_weight, 4) ** 2 for own in texts))
    terms = _set_terms(
        topic,
        np.concatenate([own.terms for own in with_titles]),
        # Cubed, so that a common word must come up often before it displaces a rare one.
        np.concatenate([own.weights for own in with_titles]) ** 3,
    )
    turns: Turns = Counter()
    for author, count in Counter(message.author for message in reversed(messages)).items():
        turns[name_code(author), name_code(aliases(author)[0])] += count
    _set_people(topic, turns)
    _set_titles(topic, titles_of(unit.messages))
    called = [name_code(name) for own in texts[:-3:-1] for name in own.addressed]
    rarest = first.terms[np.argsort(-first.weights, kind="stable")]
    topic["opener"] = name_code(messages[0].author)
    topic["called"] = _padded(called, _CALLED)
    topic["ending"] = texts[-1].cues[: len(ENDING)]
    topic["days"] = 1
    topic["opening"] = _padded(rarest.tolist(), _OPENING)
    topic["names_meeting"] = bool(_MEETING.search(first.body[:200]))
    topic["feed_subject"] = next(filter(None, (link.feed_subject for link in unit.links)), 0)
    in_first = _padded(list(map(set(first.terms.tolist()).__contains__, terms)), _TERMS)
    first_called = _padded([*map(name_code, first.addressed)], _FIRST_CALLED, -1)
    fields = (len(messages), messages[0].is_bot, first.cues, first.vector, in_first, first_called)
    return np.array((topic, *fields), UNIT_PROFILE).tobytes()


def merge_profiles(previous: bytes, units: Sequence[Unit]) -> bytes:
    """A stack's profile after a day that gave it these units, in order of their first message."""
    if not previous and len(units) == 1:
        return units[0].profile[: PROFILE.itemsize]
    today = read_profiles([unit.profile for unit in units], UNIT_PROFILE)
    counted = np.flatnonzero(~today["is_by_bots"]).tolist() or list(range(len(units)))
    latest_first = sorted(counted, key=lambda at: units[at].messages[-1].created_at)[::-1]
    topics = [own[: PROFILE.itemsize] for own in (unit.profile for unit in units)]
    every = read_profiles([previous, *topics])
    parts = read_profiles([*(topics[at] for at in latest_first), previous])
    shares = np.ones(len(parts), np.float32)
    shares[-1] = max(0.4, _FADING ** int(today["size"][counted].sum()))

    # This keeps the opening of the stack, or else of its first unit that counts.
    merged = every[0 if previous else counted[0] + 1].copy()
    _set_vector(merged, (shares * parts["vector_scale"]) @ parts["vector"])
    terms, weights = terms_in(parts)
    _set_terms(merged, terms.ravel(), (weights * shares[:, None]).ravel())
    turns: Turns = Counter()
    people = (parts[field].ravel().tolist() for field in ("people", "aliases", "turns"))
    for person, alias, count in zip(*people, strict=True):
        if person:
            turns[person, alias] += count
    _set_people(merged, turns)
    _set_titles(merged, titles_in(every))
    merged["called"], merged["ending"] = parts["called"][0], parts["ending"][0]
    merged["days"] = min(int(every["days"][0]) + 1, 10_000)
    merged["feed_subject"] = next(filter(None, every["feed_subject"].tolist()), 0)
    return bytes(merged.tobytes())


def without_bots(unit: Unit) -> Sequence[Message]:
    """People's messages, or all if there are none. A bot's notices look alike, and would tie
    together every topic in which one comes up."""
    marked = with_feeds_as_bots(unit.messages, feed_posts_among(unit.links))
    return [message for message in marked if not message.is_bot] or marked


def terms_in(profiles: Profiles) -> tuple[Indexes, Floats]:
    packed = profiles["terms"]
    return packed >> 8, (packed & 255).astype(np.float32) ** 2 * profiles["term_scale"][..., None]


def titles_in(profiles: Profiles) -> set[tuple[int, int]]:
    pairs = profiles["titles"].reshape(-1, 2).tolist()
    return {(conversation, title) for conversation, title in pairs if title}


def titles_of(messages: Iterable[Message]) -> set[tuple[int, int]]:
    return {
        (stable_hash(m.conversation_id), stable_hash(m.thread_title))
        for m in messages
        if m.thread_title
    }


def name_code(name: str) -> int:
    return stable_hash(name) % 0xFFFF + 1  # 0 marks an empty place


def _set_vector(record: Profiles, total: Any) -> None:
    record["vector_scale"] = scale = np.abs(total).max() / 127
    record["vector"] = np.rint(total / (scale or 1))


def _set_terms(record: Profiles, terms: Indexes, weights: Floats) -> list[int]:
    """Keep the terms whose weights add up to the most, and return them."""
    distinct, place = np.unique(terms, return_inverse=True)
    totals = np.bincount(place, weights)
    best = np.argsort(-totals, kind="stable")[:_TERMS]
    record["term_scale"] = scale = totals.max(initial=0) / 255**2
    levels = np.rint(np.sqrt(totals[best] / (scale or 1))).astype(np.int64)
    record["terms"] = 0
    record["terms"][: len(best)] = distinct[best] << 8 | levels
    kept: list[int] = distinct[best].tolist()
    return kept


def _set_people(record: Profiles, turns: Turns) -> None:
    record["people"] = _padded([person for person, _ in turns], _PEOPLE)
    record["aliases"] = _padded([alias for _, alias in turns], _PEOPLE)
    record["turns"] = _padded([min(count, 0xFFFF) for count in turns.values()], _PEOPLE)


def _set_titles(record: Profiles, titles: set[tuple[int, int]]) -> None:
    if kept := sorted(titles)[:MOST_TITLES]:
        record["titles"][: len(kept)] = kept


def _padded(values: list[int], size: int, filler: int = 0) -> list[int]:
    return (values + [filler] * size)[:size]
