"""The search index: the terms of every message, and a vector for each passage of a unit."""

from collections.abc import Iterator

from stack_pipeline.analysis.search.index import FORMAT, index_day
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.pipeline.stages.stage import DayResult, Stage
from stack_pipeline.store.queries.search import index_rows


def _analyse(batch: Batch) -> Iterator[DayResult]:
    embedder = embedder_for(batch.settings)
    embed = embedder.embed if embedder else None
    unit_of = batch.column("validated_units", "unit_id")
    for day in batch.days:
        indexed = index_day(day, batch.messages[day], unit_of, embed)
        yield DayResult(day, {"search_index": index_rows(indexed)}, {"index_bytes": indexed.size})


def _depends_on(settings: Settings) -> object:
    return FORMAT, settings.embedding.model if settings.uses_embeddings else None


STAGE = Stage(
    name="search_index",
    description="The words and meaning of every message, for search, ask and decide.",
    upstream="validated_units",
    tables=("search_index",),
    analyse=_analyse,
    depends_on=_depends_on,
    needs_previous_day=False,
)
