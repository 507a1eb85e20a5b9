"""The title and the one line that introduce a stack or an episode."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stack_pipeline.analysis.points.people import Utterance
from stack_pipeline.analysis.points.salience import Subject, salience
from stack_pipeline.analysis.points.titles import choose_title, fit
from stack_pipeline.core.records import Encoding, Message
from stack_pipeline.core.settings.analysis import SummarySettings
from stack_pipeline.text.cleaning import shorten, with_link_labels
from stack_pipeline.text.parsing import Sentence

_OPENING_WORDS = 110
_OPENING_MESSAGES = 5
_MOVED_ON = 1.8  # a title gives way only to one that fits this many times as well


class Quoted(NamedTuple):
    message: Message
    sentence: Sentence


class Headline(NamedTuple):
    title: str
    is_given: bool  # by the source
    line: str
    lead: Quoted | None = None  # which the line quotes


def choose_headline(
    messages: Sequence[Message],
    utterances: Sequence[Utterance],
    encodings: Mapping[int, Encoding],
    subject: Subject,
    settings: SummarySettings,
    current: str = "",
) -> Headline:
    """The title and the line for a day's messages.

    A title that the source gave the thread wins. The `current` title stays until another fits far
    better. With no subject at all, the title names the sender. `encodings` are those of the
    English messages, by key.
    """
    limit, chances = settings.title_characters, salience(subject)
    first = opening_sentences(utterances)
    lead = max(first, key=lambda one: _coverage(one.sentence, chances), default=None)
    texts = [lead.sentence.text] if lead else (message.content for message in messages)
    lines = (one_line(text, settings.summary_characters) for text in texts)
    line = next(filter(None, lines), "(no text)")
    given, current_fit = one_line(messages[0].thread_title or "", limit), fit(current, chances)
    if given and _MOVED_ON * fit(given, chances) >= current_fit:
        return Headline(given, True, line, lead)
    title = choose_title(utterances, encodings, chances, limit)
    if current and fit(title, chances) <= _MOVED_ON * current_fit:
        title = current
    return Headline(
        title or shorten(f"Message from {messages[0].author}", limit), False, line, lead
    )


def opening_sentences(utterances: Sequence[Utterance]) -> list[Quoted]:
    """The first sentences that have any terms."""
    found: list[Quoted] = []
    size = messages = 0
    for message, sentences in utterances:
        with_terms = [sentence for sentence in sentences if sentence.terms]
        messages += bool(with_terms)
        for sentence in with_terms:
            if size >= _OPENING_WORDS or messages > _OPENING_MESSAGES:
                return found
            found.append(Quoted(message, sentence))
            size += len(sentence.words)
    return found


def _coverage(sentence: Sentence, chances: Mapping[str, float]) -> float:
    """How well it says what the topic is, for its length."""
    covered = sum(chances.get(stem, 0) for stem in sentence.terms)
    covered *= 1.0 if sentence.is_prose else 0.3
    return covered / math.sqrt(len(sentence.words) + 10)


def one_line(text: str, limit: int) -> str:
    """The start of a text as one line of at most `limit` characters, with its links' labels."""
    return shorten(with_link_labels(text[: 8 * limit]), limit)
