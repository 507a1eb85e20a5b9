"""The day's messages, with the source's own threads and replies resolved."""

from collections.abc import Iterator

from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.stages.stage import DayResult, Stage


def analyse(batch: Batch) -> Iterator[DayResult]:
    for day, transcripts in batch.transcripts.items():
        messages = batch.messages[day]
        fixed = {key: link for transcript in transcripts for key, link in transcript.fixed.items()}
        rows = [
            {"key": message.key, "parent": link and link.parent, "reason": link and link.reason}
            for message in messages
            for link in [fixed.get(message.key)]
        ]
        counts = {
            "messages": len(messages),
            "authors": len({message.author for message in messages}),
            "in threads or replies": len(fixed),
            "conversations": len(transcripts),
        }
        yield DayResult(day, {"raw_messages": rows}, counts)


STAGE = Stage(
    name="raw_messages",
    upstream=None,
    tables=("raw_messages",),
    analyse=analyse,
    version=1,
    depends_on=lambda settings: (settings.timezone, settings.context_messages),
)
