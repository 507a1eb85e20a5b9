"""DiscordChatExporter's JSON: a file for each channel or thread."""

from typing import Any

from stack_pipeline.core.post import Items
from stack_pipeline.ingest.formats.discord.message import Channel, posts
from stack_pipeline.ingest.parsing.fields import has, label
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Source

COMPANIONS = r"[^/]+_Files/.*"


def recognise(source: Source) -> Export | None:
    if not has(source.outline, "guild", "channel", "messages"):
        return None
    return Export(_read(source.file, _channel(source.outline)), COMPANIONS)


def _channel(outline: Any) -> Channel:
    guild, own = label(outline, "guild", "id"), outline["channel"]
    own_id, name = label(own, "id"), label(own, "name")
    if not label(own, "type").endswith("Thread"):
        return Channel(guild, own_id, name)
    # What a thread's file calls its category is the parent channel.
    parent = (label(own, "categoryId") or own_id, label(own, "category") or name)
    return Channel(guild, *parent, own_id, name, "Private" in label(own, "type"))


def _read(file: File, channel: Channel) -> Items:
    for number, record in enumerate(find(file, "messages", EACH), start=1):
        yield from posts(record, channel, {}, f"record {number}")
