"""The index of a day or more: three flat arrays that a query scans from end to end.

Scanning is quick enough for millions of messages. Unlike an inverted index it needs no merging,
so each day is written and replaced by itself.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.search.terms import packed_terms
from stack_pipeline.core import ids
from stack_pipeline.core.records import Encoding, Message
from stack_pipeline.models.encoder import unit_vector, unpack_vector
from stack_pipeline.text.parsing import MOST_CHARACTERS, parse
from stack_pipeline.text.words import stable_hash

if TYPE_CHECKING:
    from stack_pipeline.models.embedder import Embedder

Embed = Callable[[Sequence[str]], NDArray[np.float32]]
EncodeTexts = Callable[[Sequence[str]], list[Encoding]]

PASSAGE_MESSAGES = 6
_FULL_WEIGHT_WORDS = 60
VECTOR_SCALE = 127
ENTRY = np.dtype(
    [
        ("key", "<i8"),
        ("terms", "<u4"),  # how many of the day's terms are this message's
        ("author", "<u4"),
        ("conversation", "<u4"),
        ("opens_passage", "?"),
        ("opens_unit", "?"),
    ]
)


@dataclass(frozen=True)
class IndexedDay:
    day: date
    entries: bytes  # an `ENTRY` for each message, passage by passage
    terms: bytes  # the terms of each message in turn
    vectors: bytes  # one of signed bytes for each passage, or none without a model

    @property
    def size(self) -> int:
        return len(self.entries) + len(self.terms) + len(self.vectors)


@dataclass(frozen=True)
class Shard:
    """Consecutive days, ready to scan."""

    entries: NDArray[np.void]
    days: NDArray[np.int32]  # for each entry, as an ordinal
    terms: NDArray[np.uint32]
    term_ends: NDArray[np.int64]  # for each entry
    vectors: NDArray[np.int8]  # no columns unless every day has vectors of the same width

    @property
    def size(self) -> int:
        arrays = (self.entries, self.days, self.terms, self.term_ends, self.vectors)
        return sum(array.nbytes for array in arrays)


def index_day(
    day: date,
    messages: Sequence[Message],
    unit_of: Mapping[int, str],
    embedder: "Embedder | None",
    encode: EncodeTexts,
) -> IndexedDay:
    """Index a day in passages: a few consecutive messages of one unit, which share a vector."""
    units: dict[str, list[Message]] = {}
    for message in messages:
        units.setdefault(unit_of[message.key], []).append(message)
    rows, terms = [], []
    passages: list[Sequence[Message]] = []
    for unit_id, unit in units.items():
        for place, message in enumerate(unit):
            if opens_passage := place % PASSAGE_MESSAGES == 0:
                passages.append(unit[place : place + PASSAGE_MESSAGES])
            opens_unit = place == 0 and unit_id == ids.unit_id(message.key)
            title = message.thread_title if opens_passage else None
            terms.append(b"".join(map(_terms_of, filter(None, (title, message.content)))))
            hashes = stable_hash(message.author), stable_hash(message.conversation_id)
            rows.append((message.key, len(terms[-1]) // 4, *hashes, opens_passage, opens_unit))
    vectors = np.array(
        [passage_vector(own, embedder, encode) for own in passages] if embedder else []
    )
    packed = np.rint(vectors * VECTOR_SCALE).astype(np.int8).tobytes()
    return IndexedDay(day, np.array(rows, dtype=ENTRY).tobytes(), b"".join(terms), packed)


def passage_vector(
    passage: Sequence[Message], embedder: "Embedder", encode: EncodeTexts
) -> NDArray[np.float32]:
    """The mean of its title's and messages' vectors, in which longer texts count for more.

    A bot's posts have no encoding, so their words alone give their vector.
    """
    spoken = [message.content for message in passage if not message.is_bot]
    posted = [message.content for message in passage if message.is_bot]
    if title := passage[0].thread_title:
        (spoken if spoken else posted).append(title)
    total: NDArray[np.float32] = embedder.static_vectors(posted).sum(axis=0)
    for text, encoding in zip(spoken, encode(spoken), strict=True):
        if encoding.sentence_vector:
            weight = math.sqrt(min(len(parse(text).all_words), _FULL_WEIGHT_WORDS))
            total += weight * unpack_vector(encoding.sentence_vector)
    return unit_vector(total)


def concatenate(parts: Sequence[IndexedDay]) -> IndexedDay:
    """One index from those of several parts of the same day."""
    arrays = zip(*((part.entries, part.terms, part.vectors) for part in parts), strict=True)
    return IndexedDay(parts[0].day, *map(b"".join, arrays))


def join_days(days: Sequence[IndexedDay]) -> Shard:
    parts = [np.frombuffer(day.entries, ENTRY) for day in days]
    entries = np.frombuffer(b"".join(day.entries for day in days), ENTRY)
    passages = [int(part["opens_passage"].sum()) for part in parts]
    widths = {len(day.vectors) // count for day, count in zip(days, passages, strict=True) if count}
    width = widths.pop() if len(widths) == 1 else 0
    vectors = np.frombuffer(b"".join(day.vectors for day in days) if width else b"", np.int8)
    ordinals = np.array([day.day.toordinal() for day in days], np.int32)
    return Shard(
        entries=entries,
        days=np.repeat(ordinals, [len(part) for part in parts]),
        terms=np.frombuffer(b"".join(day.terms for day in days), "<u4"),
        term_ends=np.cumsum(entries["terms"], dtype=np.int64),
        vectors=vectors.reshape(sum(passages), width),
    )


def _terms_of(text: str) -> bytes:
    return packed_terms(text[:MOST_CHARACTERS], parse(text).all_words)
