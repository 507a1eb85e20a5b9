"""A stack's messages of a period, classified and linked, as the digest's models read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from stack_pipeline.analysis.points.classifying import Classified, classify
from stack_pipeline.analysis.points.notes import Notes
from stack_pipeline.analysis.points.people import People
from stack_pipeline.core.records import Encoding, Message
from stack_pipeline.models.encoder import unpack_vector
from stack_pipeline.text.dates import dates_named, is_calendar_word


class Placed(NamedTuple):
    """A message, with what the pipeline made of it."""

    message: Message
    encoding: Encoding
    day: date
    unit_id: str
    episode_id: str
    parent: int | None
    is_covered: bool  # by the period. Earlier ones are only context.


@dataclass(frozen=True, eq=False)
class Turn:
    """A message at its place in a thread."""

    at: int
    classified: Classified
    placed: Placed

    @property
    def message(self) -> Message:
        return self.placed.message

    @property
    def day(self) -> date:
        return self.placed.day

    @property
    def has_headline(self) -> float:
        """The chance that it names a subject of its own."""
        return sum(self.classified.encoding.headline_scores) / 255

    @property
    def is_notice(self) -> bool:
        """Whether it is likely to be an announcement."""
        return self.classified.chances["announcement"] >= 0.4

    @property
    def asks(self) -> bool:
        return any(sentence.is_question for sentence in self.classified.sentences)

    @cached_property
    def prose(self) -> str:
        return " ".join(sentence.text for sentence in self.classified.sentences)

    @cached_property
    def size(self) -> int:
        """Its number of words."""
        return len(self.prose.split())

    @cached_property
    def words(self) -> set[str]:
        return {word for sentence in self.classified.sentences for word in sentence.words}

    @cached_property
    def content_stems(self) -> set[str]:
        return self.classified.content_stems

    def shared_subject(self, other: "Turn") -> int:
        """Return how many terms the two share, leaving out figures and the names of days."""
        shared = self.content_stems & other.content_stems
        return sum(stem.isalpha() and not is_calendar_word(stem) for stem in shared)

    @cached_property
    def dates(self) -> list[date]:
        return dates_named(self.prose, self.day)

    def similarity(self, other: "Turn") -> float:
        """Return the cosine of the two meanings, or 0 if either could not be read."""
        own, others = (turn.placed.encoding.sentence_vector for turn in (self, other))
        return float(unpack_vector(own) @ unpack_vector(others)) if own and others else 0.0


@dataclass(frozen=True, eq=False)
class Thread:
    stack_id: str
    turns: Sequence[Turn]  # in time order; of a long stack, only some


def read_thread(stack_id: str, placed: Sequence[Placed]) -> Thread:
    """Classify a stack's messages, which are in time order."""
    messages = [one.message for one in placed]
    people = People(message.author for message in messages)
    classified = classify(messages, [one.encoding for one in placed], people, Notes())
    return Thread(stack_id, list(map(Turn, range(len(placed)), classified, placed)))
