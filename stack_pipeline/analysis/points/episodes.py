"""The summary of an episode: its title, one line, tags, importance and tone."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from stack_pipeline.analysis.points.headline import headline
from stack_pipeline.analysis.points.notes import keywords, leading_words
from stack_pipeline.analysis.points.salience import subject_of
from stack_pipeline.analysis.points.sentences import Names, own_words, sentences
from stack_pipeline.analysis.points.weighing import importance, tone
from stack_pipeline.core.records import EpisodeSummary, Message
from stack_pipeline.core.settings.summaries import SummarySettings

_TAGS = 5
_OPENING_MESSAGES = 5  # only these are cut into sentences


def describe_episode(
    messages: Sequence[Message], previous: EpisodeSummary | None, settings: SummarySettings
) -> EpisodeSummary:
    """`messages` are one day's part. An episode that goes on past midnight keeps its title."""
    speakers = [message for message in messages if not message.is_bot] or messages
    people = Names(message.author for message in messages)
    counts = Counter(chain.from_iterable(own_words(message.content) for message in speakers))
    tags = keywords(leading_words(counts, people.stems), _TAGS)
    weight = importance(messages, counts)
    mood = tone(speakers, counts)
    if previous and previous.tags:
        tags = tuple(dict.fromkeys((*previous.tags, *tags)))[:_TAGS]
        weight, mood = max((weight, mood), (previous.importance, previous.tone))
        return EpisodeSummary(previous.title, previous.summary, tags, weight, mood)
    said = [own for message in speakers[:_OPENING_MESSAGES] if (own := sentences(message, people))]
    head = headline(speakers, said, subject_of(said, (), {}), settings)
    return EpisodeSummary(head.title, head.line, tags, weight, mood)
