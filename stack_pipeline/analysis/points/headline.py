"""The title and the one line that introduce a stack or an episode."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stack_pipeline.analysis.points.salience import Said, Subject, salience
from stack_pipeline.analysis.points.sentences import Sentence, readable
from stack_pipeline.analysis.points.titles import choose_title, fit
from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.summaries import SummarySettings
from stack_pipeline.text.cleaning import shorten

_OPENING_WORDS = 110
_OPENING_MESSAGES = 5
_MOVED_ON = 1.8  # a title gives way only to one that fits this many times as well


class Headline(NamedTuple):
    title: str
    is_given: bool  # by the source
    line: str
    lead: Sentence | None = None  # which the line quotes


def headline(
    messages: Sequence[Message],
    said: Said,
    subject: Subject,
    settings: SummarySettings,
    standing: str = "",
) -> Headline:
    """A title that the source gave the thread wins. With no subject, it names the sender.

    `standing` is the title so far, which stays until the subject has left it behind.
    """
    limit, chances = settings.title_characters, salience(subject)
    lead = max(opening(said), key=lambda sentence: _coverage(sentence, chances), default=None)
    texts = [lead.text] if lead else (message.content for message in messages)
    lines = (one_line(text, settings.summary_characters) for text in texts)
    line = next(filter(None, lines), "(no text)")
    given = one_line(messages[0].thread_title or "", limit)
    if given and _MOVED_ON * fit(given, chances) >= fit(standing, chances):
        return Headline(given, True, line, lead)
    title = choose_title(said, chances, limit)
    if standing and fit(title, chances) <= _MOVED_ON * fit(standing, chances):
        title = standing
    return Headline(
        title or shorten(f"Message from {messages[0].author}", limit), False, line, lead
    )


def opening(said: Said) -> list[Sentence]:
    """The first sentences that say something."""
    found: list[Sentence] = []
    size = messages = 0
    for own in said:
        telling = [sentence for sentence in own if sentence.terms]
        messages += bool(telling)
        for sentence in telling:
            if size >= _OPENING_WORDS or messages > _OPENING_MESSAGES:
                return found
            found.append(sentence)
            size += len(sentence.words)
    return found


def _coverage(sentence: Sentence, chances: Mapping[str, float]) -> float:
    """How well it says what the topic is, for its length."""
    covered = sum(chances.get(stem, 0) for stem in sentence.terms)
    covered *= 1.0 if sentence.is_prose else 0.3
    return covered / math.sqrt(len(sentence.words) + 10)


def one_line(text: str, limit: int) -> str:
    return shorten(readable(text[: 8 * limit]), limit)
