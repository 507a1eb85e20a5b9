"""Tests whether a quotation says something, and says it once."""

import re
from collections.abc import Mapping
from functools import lru_cache

from stack_pipeline.core.records import Message, Point
from stack_pipeline.text.cleaning import prose, shorten, with_link_labels
from stack_pipeline.text.parsing import content_stems
from stack_pipeline.text.words import STOP_WORDS, words

LONGEST_QUOTATION = 240
_FEWEST_WORDS = 3
_NAMING, _FEWEST_NAMING = 0.4, 2  # the weight of a word that names a thing, and how many it takes
_SAME = 0.75  # of two texts' words, shared
_NOT_WORDS = re.compile(
    r"https?://\S+|\[(?:attachment[^\]]{0,200}|link)\]|@\S+|:\w+:|(?<!\S)[\w-]+\.[a-z]\w{1,3}(?!\S)"
)


def opening_excerpt(message: Message) -> str:
    """The start of what its author wrote, for a message that no point quotes."""
    start = message.content[: 20 * LONGEST_QUOTATION]
    return shorten(with_link_labels(prose(start) or start), LONGEST_QUOTATION)


def prompting_message(point: Point, messages: Mapping[int, Message]) -> Message | None:
    """Return the earlier message that a point responds to. One that only agrees is none."""
    if point.is_written:  # Its text makes sense alone.
        return None
    said, other = messages[point.keys[0]], messages.get(point.keys[1]) if point.keys[1:] else None
    is_earlier = other and (other.created_at, other.arrival) < (said.created_at, said.arrival)
    return other if other and is_earlier and stands_alone(opening_excerpt(other)) else None


@lru_cache(maxsize=5000)
def stands_alone(text: str) -> bool:
    """Return whether the text has enough words, unlike a greeting, a bare link or a file name."""
    return len(words(_NOT_WORDS.sub(" ", with_link_labels(text)))) >= _FEWEST_WORDS


@lru_cache(maxsize=5000)
def is_vague(text: str) -> bool:
    """Return whether the text names no subject, like "Now it works, thanks" or "I opened a PR"."""
    return len(content_stems(_NOT_WORDS.sub(" ", with_link_labels(text)), _NAMING)) < _FEWEST_NAMING


def repeats(text: str, other: str) -> bool:
    """Return whether the text has hardly a word that the other lacks."""
    return len(_subject(text) & _subject(other)) > _SAME * len(_subject(text))


def overlaps(text: str, other: str) -> bool:
    """Return whether the other has at least half of the text's words."""
    return 2 * len(_subject(text) & _subject(other)) >= len(_subject(text))


def _subject(text: str) -> set[str]:
    return set(words(with_link_labels(text))) - STOP_WORDS
