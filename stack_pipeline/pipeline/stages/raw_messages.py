"""The day's messages, with the source's own threads and replies resolved."""

from collections import Counter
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
        busiest = Counter(message.conversation_name for message in messages).most_common(5)
        metadata = {
            "messages": len(messages),
            "authors": len({message.author for message in messages}),
            "in threads or replies": len(fixed),
            "busiest conversations": dict(busiest),
        }
        yield DayResult(day, {"raw_messages": rows}, metadata)


STAGE = Stage(
    name="raw_messages",
    description="The day's messages from the archive, each tied to the earlier message that the "
    "source says it answers or follows in a thread.",
    upstream=None,
    tables=("raw_messages",),
    analyse=analyse,
    depends_on=lambda settings: (settings.timezone, settings.context_messages),
    needs_previous_day=False,
)
