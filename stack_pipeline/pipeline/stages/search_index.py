"""The search index: the terms of every message, and a vector for each passage of a unit."""

from collections.abc import Iterator

from stack_pipeline.analysis.search.index import FORMAT, index_day
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.pipeline.stages.stage import DayResult, Stage
from stack_pipeline.store.queries.search import index_rows


def analyse(batch: Batch) -> Iterator[DayResult]:
    embedder = embedder_for(batch.settings)
    unit_of = batch.column("validated_units", "unit_id")
    own = batch.own(lambda day, _: day)
    for day in filter(own.__contains__, batch.days):
        indexed = index_day(day, batch.messages[day], unit_of, embedder)
        yield DayResult(day, {"search_index": index_rows(indexed)}, {"index_bytes": indexed.size})


STAGE = Stage(
    name="search_index",
    upstream="validated_units",
    tables=("search_index",),
    analyse=analyse,
    depends_on=lambda settings: FORMAT,
    code=("analysis/search/index.py", "analysis/search/passages.py", "analysis/search/terms.py"),
    is_shared=True,
)
