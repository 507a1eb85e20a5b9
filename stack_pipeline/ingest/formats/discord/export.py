"""DiscordChatExporter's JSON: a file for each channel or thread."""

import re
from typing import Any

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, has, label, text, time
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.parsing.times import parse_time
from stack_pipeline.ingest.source import Export, Source

COMPANIONS = r"[^/]+_Files/.*"
_REPLY = ("Reply", "19")
_SAID = ("", "Default", "0", *_REPLY, "ChatInputCommand", "20", "ContextMenuCommand", "23")
_MARKUP = re.compile(r"<(@&|@!?|#|t:|a?:\w+:)(\d+)(?::\w)?>")


def recognise(source: Source) -> Export | None:
    if not has(source.outline, "guild", "channel", "messages"):
        return None
    return Export(_read(source.file, source.outline), COMPANIONS)


def readable(content: str, names: dict[str, str]) -> str:
    def resolve(match: re.Match[str]) -> str:
        sign, number = match.groups()
        if sign == "t:":
            moment = parse_time(number)
            return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else match[0]
        if sign.endswith(":"):
            return sign.removeprefix("a")
        return sign[0] + names.get(number, {"#": "channel", "@&": "role"}.get(sign, "someone"))

    return _MARKUP.sub(resolve, content)


def _read(file: File, outline: Any) -> Items:
    channel, guild = outline["channel"], label(outline, "guild", "id")
    own_id, name = label(channel, "id"), label(channel, "name")
    is_thread = label(channel, "type").endswith("Thread")
    home_id = (is_thread and label(channel, "categoryId")) or own_id
    home_name = (is_thread and label(channel, "category")) or name
    conversation = f"discord-{home_id}"
    channel_url = f"https://discord.com/channels/{'@me' if guild == '0' else guild}/{own_id}"
    for number, record in enumerate(find(file, "messages", EACH), start=1):
        kind = label(record, "type")
        if kind not in _SAID:
            continue
        message_id, created_at = label(record, "id"), time(record, "timestamp")
        author = _name(at(record, "author"))
        if not message_id or not created_at:
            yield SetAside(f"record {number}", NO_ID_OR_TIME, record, author, conversation)
            continue
        people = [at(record, "author"), *elements(record, "mentions")]
        named = [*people, *(role for person in people for role in elements(person, "roles"))]
        names = {label(one, "id"): _name(one) for one in named} | {own_id: name, home_id: home_name}
        parent = label(record, "reference", "messageId") if kind in _REPLY else ""
        yield Post(
            id=f"discord-{message_id}",
            created_at=created_at,
            author=author,
            content=readable(_said(record) or _said(at(record, "forwardedMessage")), names),
            conversation_id=conversation,
            conversation_name=home_name,
            # A thread has the id of the message that it grew from.
            thread_id=f"discord-{own_id}" if is_thread else None,
            names_root=True,
            thread_title=name if is_thread else None,
            reply_to=f"discord-{parent}" if parent else None,
            edited_at=time(record, "timestampEdited"),
            url=f"{channel_url}/{message_id}",
            is_bot=at(record, "author", "isBot") is True,
        )


def _said(record: Any) -> str:
    content = text(record, "content") or "\n".join(map(_embed, elements(record, "embeds")))
    files = [label(file, "fileName") for file in elements(record, "attachments")]
    stickers = [label(sticker, "name") for sticker in elements(record, "stickers")]
    return with_attachments(content, files + stickers)


def _embed(embed: Any) -> str:
    parts = [text(embed, "title"), text(embed, "description")]
    parts += [f"{text(row, 'name')}: {text(row, 'value')}" for row in elements(embed, "fields")]
    return "\n".join(filter(None, parts)) or text(embed, "url")


def _name(person: Any) -> str:
    return label(person, "nickname") or label(person, "name")
