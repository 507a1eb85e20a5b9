"""The search index: the terms of every message, and a vector for each passage of a unit."""

from collections.abc import Iterator

from stack_pipeline.analysis.search.index import index_day
from stack_pipeline.analysis.units.feeds import feed_posts_among, with_feeds_as_bots
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.encodings import encoding_version
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.pipeline.stages.stage import DayResult, Stage
from stack_pipeline.store.queries.search import index_rows


def analyse(batch: Batch) -> Iterator[DayResult]:
    embedder = embedder_for(batch.settings)
    unit_of = batch.column("validated_units", "unit_id")
    feed_posts = feed_posts_among(batch.links())
    own = batch.own(lambda day, _: day)
    for day in filter(own.__contains__, batch.days):
        messages = with_feeds_as_bots(batch.messages[day], feed_posts)
        indexed = index_day(day, messages, unit_of, embedder, batch.engine.encodings.of_texts)
        yield DayResult(day, {"search_index": index_rows(indexed)}, {"index_bytes": indexed.size})


STAGE = Stage(
    name="search_index",
    upstream="validated_units",
    tables=("search_index",),
    analyse=analyse,
    version=1,
    depends_on=lambda settings: settings.uses_embeddings and encoding_version(settings),
    uses_encodings=lambda settings: settings.uses_embeddings,
    is_sharded=True,
)
