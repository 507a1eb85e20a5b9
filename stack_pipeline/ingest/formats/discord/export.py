"""Reads DiscordChatExporter's JSON, which has a file for each channel or thread."""

import re
from typing import Any

from stack_pipeline.core.post import Items, Post
from stack_pipeline.ingest.formats.discord.message import NO_CONTENT_INTENT, Channel, posts
from stack_pipeline.ingest.parsing.fields import has, label
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Source, mentioned_channel
from stack_pipeline.text.markup import LITERAL

COMPANIONS = r"[^/]+_Files/.*"
# A channel's name is in lower case. Numbers and colours begin with the same sign.
_NAME = r"((?:[\w-]|[^\s\0-\x7f’”…、。，！？])+)(?<!_)"  # Many have an emoji and a divider.
_CHANNEL = re.compile(rf"{LITERAL}|(?<![^\W_]|[&#])#(?!(?:\d+|[\da-f]{{6}})(?![\w-])){_NAME}")


def recognise(source: Source) -> Export | None:
    if not has(source.outline, "guild", "channel", "messages"):
        return None
    items = with_mentioned_channels(_read(source.file, _channel(source.outline)))
    return Export(items, COMPANIONS, cause_of_blanks=NO_CONTENT_INTENT)


def with_mentioned_channels(items: Items) -> Items:
    """Yield the items, and a place for each channel that they mention.

    The exporter spells out every channel's name, even if most members cannot see it.
    """
    for item in items:
        yield item
        if isinstance(item, Post) and "#" in item.content:
            for name in _CHANNEL.findall(item.content):
                if name and name == name.lower():
                    yield mentioned_channel(f"discord-{name}", name)


def _channel(outline: Any) -> Channel:
    guild, own = label(outline, "guild", "id"), outline["channel"]
    own_id, name = label(own, "id"), label(own, "name")
    if label(own, "type").startswith("Direct"):
        return Channel("0", own_id, name)
    if not label(own, "type").endswith("Thread"):
        return Channel(guild, own_id, name)
    # What a thread's file calls its category is the parent channel.
    parent = (label(own, "categoryId") or own_id, label(own, "category") or name)
    return Channel(guild, *parent, own_id, name, "Private" in label(own, "type"))


def _read(file: File, channel: Channel) -> Items:
    for number, record in enumerate(find(file, "messages", EACH), start=1):
        yield from posts(record, channel, {}, f"record {number}")
