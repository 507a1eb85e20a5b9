"""The title and the one line that introduce a stack or an episode."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stack_pipeline.analysis.points.salience import Said, opening, salience
from stack_pipeline.analysis.points.sentences import Sentence, readable
from stack_pipeline.analysis.points.titles import Title, choose_title
from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.summaries import SummarySettings
from stack_pipeline.core.text import shorten


class Headline(NamedTuple):
    title: str
    is_settled: bool  # good enough to keep when more is said
    line: str
    lead: Sentence | None = None
    quote: str = ""  # of the lead


def headline(messages: Sequence[Message], said: Said, settings: SummarySettings) -> Headline:
    """A title that the source gave the thread wins. Wordless messages stand for themselves."""
    limit = settings.title_characters
    given = one_line(messages[0].thread_title or "", limit)
    texts = (one_line(message.content, settings.summary_characters) for message in messages)
    if not (first := opening(said)):
        line = next(filter(None, texts), "") or "(no text)"
        return Headline(given or shorten(line, limit), bool(given), line)
    chances = salience(first, said)
    lead = max(first, key=lambda sentence: _coverage(sentence, chances))
    quote = lead.text
    line = one_line(quote, settings.summary_characters)
    title = Title(given, True) if given else choose_title(first, chances, limit)
    text, is_settled = title or (shorten(line, limit), False)
    return Headline(text, is_settled or len(said) >= 5, line, lead, quote)


def _coverage(sentence: Sentence, chances: Mapping[str, float]) -> float:
    """How well it says what the topic is, for its length."""
    covered = sum(chances[stem] for stem in sentence.terms) * (1.0 if sentence.is_prose else 0.3)
    return covered / math.sqrt(len(sentence.words) + 10)


def opens_with(text: str, line: str) -> bool:
    """Whether the line is this text, or its start."""
    return " ".join(readable(text).split()).startswith(readable(line).removesuffix("…"))


def one_line(text: str, limit: int) -> str:
    return shorten(readable(text[: 8 * limit]), limit)
