"""The search index: the terms of every message, and a vector for each passage of a unit."""

from collections.abc import Iterable, Iterator
from datetime import date
from operator import itemgetter

from stack_pipeline.analysis.search.index import IndexedDay, concatenate, index_day
from stack_pipeline.analysis.units.feeds import feed_posts_among, with_feeds_as_bots
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.encodings import encoding_version
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.pipeline.stages.stage import DayResult, Stage
from stack_pipeline.store.queries.search import index_rows


def index_conversations(batch: Batch) -> Iterator[tuple[str, IndexedDay]]:
    """The index of each day of a conversation in this shard, with the conversation's id."""
    embedder, encode = embedder_for(batch.settings), batch.engine.encodings.of_texts
    unit_of, feed_posts = (
        batch.column("validated_units", "unit_id"),
        feed_posts_among(batch.links.values()),
    )
    own = batch.own(lambda day, message: (day, message.conversation_id))
    for day, transcripts in batch.transcripts.items():
        for transcript in transcripts:
            if (day, conversation := transcript.messages[0].conversation_id) in own:
                messages = with_feeds_as_bots(transcript.messages, feed_posts)
                yield conversation, index_day(day, messages, unit_of, embedder, encode)


def join_conversations(
    batch: Batch, parts: Iterable[tuple[str, IndexedDay]]
) -> Iterator[DayResult]:
    by_day: dict[date, list[IndexedDay]] = {day: [] for day in batch.days}
    for _, part in sorted(parts, key=itemgetter(0)):
        by_day[part.day].append(part)
    for day, own in by_day.items():
        indexed = concatenate(own)
        yield DayResult(day, {"search_index": index_rows(indexed)}, {"index_bytes": indexed.size})


STAGE = Stage(
    name="search_index",
    upstream="validated_units",
    tables=("search_index",),
    analyse=index_conversations,
    combine=join_conversations,
    version=2,
    depends_on=lambda settings: settings.uses_embeddings and encoding_version(settings),
    uses_encodings=lambda settings: settings.uses_embeddings,
    is_sharded=True,
)
