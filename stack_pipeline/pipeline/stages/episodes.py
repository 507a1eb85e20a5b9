"""Each conversation is cut into episodes, day by day."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack_pipeline.analysis.units.feeds import feed_posts_among, with_feeds_as_bots
from stack_pipeline.core import ids
from stack_pipeline.core.records import Boundary, Encoding, EpisodeSummary, Message
from stack_pipeline.models.files import file_hash
from stack_pipeline.pipeline.batch import Batch, grouped
from stack_pipeline.pipeline.encodings import encoding_version
from stack_pipeline.pipeline.stages.stage import DayResult, Stage, as_row, extent
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.results import analysis
from stack_pipeline.text.lexicon import WORD_WEIGHTS_FILE


def analyse(batch: Batch) -> Iterator[DayResult]:
    from stack_pipeline.analysis.points.episodes import describe_episode

    grouper = batch.engine.grouper
    stack_of = batch.earlier("stacks", "stack_id") | batch.column("stacks", "stack_id")
    episode_of, links = batch.earlier("episodes", "episode_id"), batch.links
    feed_posts = batch.earlier_feed_posts() | feed_posts_among(batch.links.values())

    def encode(messages: Sequence[Message]) -> list[Encoding]:
        return batch.engine.encodings(with_feeds_as_bots(messages, feed_posts))

    open_episode = {message.conversation_id: episode_of[message.key] for message in batch.context}
    with batch.database.read() as connection:
        latest = analysis.episode_summaries(connection, open_episode.values(), batch.first)
    for day, transcripts in batch.own_transcripts().items():
        starts: dict[int, Boundary] = {}
        for transcript in transcripts:
            own_links = {message.key: links[message.key] for message in transcript.messages}
            linked = replace(transcript, links=own_links, feed_posts=feed_posts)
            starts |= {found.key: found for found in grouper.boundaries(linked, stack_of)}
        messages = [message for transcript in transcripts for message in transcript.messages]
        for message in messages:
            if message.conversation_id not in open_episode:
                starts[message.key] = Boundary(message.key, 1.0, {}, "the conversation begins")
            if message.key in starts:
                open_episode[message.conversation_id] = ids.episode_id(message.key)
            episode_of[message.key] = open_episode[message.conversation_id]
        parts = []
        for episode, own in grouped(messages, lambda message: episode_of[message.key]).items():
            summary = describe_episode(own, latest.get(episode), encode, batch.settings.summaries)
            latest[episode] = summary
            parts.append(_part(episode, own, summary, starts.get(own[0].key)))
        members = [{"key": m.key, "episode_id": episode_of[m.key]} for m in messages]
        counts = {"episodes": len(parts), "boundaries": len(starts)}
        yield DayResult(day, {"episodes": members, "episode_days": parts}, counts)


def _part(
    episode: str, messages: Sequence[Message], summary: EpisodeSummary, start: Boundary | None
) -> Row:
    return {
        "episode_id": episode,
        "conversation_id": messages[0].conversation_id,
        "conversation_name": messages[0].conversation_name,
        **extent(messages),
        **as_row(summary),
        "score": start and start.score,
        "signals": start and json.dumps(dict(start.signals)),
        "reason": start and start.reason,
    }


STAGE = Stage(
    name="episodes",
    upstream="stacks",
    tables=("episodes", "episode_days"),
    analyse=analyse,
    version=3,
    depends_on=lambda settings: (
        settings.episodes,
        settings.summaries,
        file_hash(WORD_WEIGHTS_FILE),
        encoding_version(settings),
    ),
    uses_encodings=lambda settings: True,
    is_sharded=True,
)
