"""The account of an episode."""

from collections.abc import Sequence

from stack_pipeline.embedding import Embedder
from stack_pipeline.records import EpisodeAccount, Message, StackDay
from stack_pipeline.settings.summaries import SummarySettings
from stack_pipeline.summarising.stacks import summarise_stack


def describe_episode(
    messages: Sequence[Message],
    previous: EpisodeAccount | None,
    embedder: Embedder | None,
    settings: SummarySettings,
) -> EpisodeAccount:
    day = StackDay("", messages[0].created_at.date(), messages, {})
    new = summarise_stack(day, embedder, settings)
    return previous or EpisodeAccount(
        new.title, new.summary, new.keywords, new.importance, "neutral"
    )
