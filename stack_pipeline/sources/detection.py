"""Works out what each file is, by its content, and hands it to that format's reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stack_pipeline.sources import generic
from stack_pipeline.sources.files import File
from stack_pipeline.sources.json_stream import outline
from stack_pipeline.sources.post import Items
from stack_pipeline.sources.tables import find_table

LOOKED_FOR = (
    "an export of Slack, Discord, Telegram, WhatsApp, Zulip, IRC, Matrix, ChatGPT or Claude, "
    "or CSV or JSON with the fields created_at, author and content"
)


@dataclass(frozen=True, slots=True)
class Part:
    file: File
    items: Items | None


def parts(files: Sequence[File], date_order: str | None) -> Iterator[Part]:
    for file in files:
        head = file.head()
        records = None
        if head.lstrip().startswith(("[", "{")):
            records = generic.json_records(file, outline(file))
        elif table := find_table(file, head, generic.is_header):
            records = table.rows
        yield Part(file, generic.read(records, file, date_order) if records else None)
