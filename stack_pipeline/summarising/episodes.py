"""The account of an episode: its title, one line, tags, importance and tone."""

from collections.abc import Sequence

from stack_pipeline.records import EpisodeAccount, Message
from stack_pipeline.settings.summaries import SummarySettings
from stack_pipeline.summarising.decisions import is_decision
from stack_pipeline.summarising.headline import headline
from stack_pipeline.summarising.notes import Vocabulary
from stack_pipeline.summarising.salience import MESSAGES_READ
from stack_pipeline.summarising.sentences import People, sentences
from stack_pipeline.summarising.weighing import count_words, importance, tone

_TAGS = 5


def describe_episode(
    messages: Sequence[Message], previous: EpisodeAccount | None, *rest: SummarySettings
) -> EpisodeAccount:
    """`messages` are one day's part. An episode that goes on past midnight keeps its title."""
    settings = rest[-1]
    speakers = [message for message in messages if not message.is_bot] or messages
    people = People(message.author for message in messages)
    said = [own for message in speakers[:MESSAGES_READ] if (own := sentences(message, people))]
    vocabulary, counts = Vocabulary(), count_words(speakers)
    vocabulary.add(sentence for own in said for sentence in own)
    tags = vocabulary.keywords(_TAGS)
    decided = any(is_decision(sentence) for own in said for sentence in own)
    weight = importance(messages, counts, ["decision"] if decided else [])
    if previous and previous.tags:
        mood = tone(speakers, counts) if weight > previous.importance else previous.tone
        tags = tuple(dict.fromkeys((*previous.tags, *tags)))[:_TAGS]
        weight = max(weight, previous.importance)
        return EpisodeAccount(previous.title, previous.summary, tags, weight, mood)
    head = headline(speakers, said, settings)
    return EpisodeAccount(head.title, head.line, tags, weight, tone(speakers, counts))
