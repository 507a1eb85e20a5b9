"""The grouper keeps, splits and merges the atomic units, day by day."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from stack_pipeline.analysis.units.feeds import feed_posts_among
from stack_pipeline.analysis.units.verdicts import ValidatedUnits, verdicts
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import grouper_version
from stack_pipeline.pipeline.stages.stage import DayResult, Stage, as_row


def analyse(batch: Batch) -> Iterator[DayResult]:
    atomic_of = batch.earlier("atomic_units", "unit_id") | batch.column("atomic_units", "unit_id")
    unit_of = batch.earlier("validated_units", "unit_id")
    units = ValidatedUnits(unit_of, batch.threads_of("validated_units", unit_of.values()))
    rule_of, feed_posts = batch.column("atomic_units", "rule"), batch.earlier_feed_posts()
    for day, bare_transcripts in batch.own_transcripts().items():
        transcripts = [
            replace(
                transcript,
                atomic_unit_of=atomic_of,
                atomic_rule_of=rule_of,
                unit_of={m.key: unit_of[m.key] for m in transcript.context},
                feed_posts=feed_posts,
            )
            for transcript in bare_transcripts
        ]
        proposed = {link.key: link for link in batch.engine.grouper_on(day).validate(transcripts)}
        rows, judged = [], []
        for transcript in transcripts:
            links = units.place(transcript, proposed)
            feed_posts |= feed_posts_among(links)
            rows += [as_row(link) | {"unit_id": unit_of[link.key]} for link in links]
            judged += [as_row(verdict) for verdict in verdicts(transcript, links, unit_of)]
        counts = Counter(row["verdict"] for row in judged)
        counts["units"] = len({row["unit_id"] for row in rows})
        yield DayResult(day, {"validated_units": rows, "verdicts": judged}, counts)


STAGE = Stage(
    name="validated_units",
    upstream="atomic_units",
    tables=("validated_units", "verdicts"),
    analyse=analyse,
    version=2,
    depends_on=lambda settings: grouper_version(settings, "validated_units"),
    uses_encodings=lambda settings: settings.uses_embeddings,
    is_sharded=True,
    asks_writer="analyse",
)
