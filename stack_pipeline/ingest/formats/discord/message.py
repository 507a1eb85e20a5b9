"""Turns one Discord message object, from DiscordChatExporter or the REST API, into a post."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, with_attachments
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    first,
    label,
    other_fields,
    text,
    time,
    total,
)
from stack_pipeline.ingest.parsing.layout import format_forward, format_list
from stack_pipeline.ingest.parsing.times import parse_time

_REPLY = ("Reply", "19")
_MESSAGE_TYPES = ("", "Default", "0", *_REPLY, "ChatInputCommand", "20", "ContextMenuCommand", "23")
# The API's numbers up to 46, and the exporter's names. A later type may be a message.
_NOTICE_TYPES = re.compile(r"[1-3]?\d|4[0-6]|Call|PollResult|(Recipient|Channel|Guild|Thread)\w+")
_TEXT_COMPONENT = 10
_ENVELOPE = (
    *("id", "type", "author", "member", "channel_id", "guild_id", "flags", "nonce", "position"),
    *("timestamp", "timestampEdited", "edited_timestamp", "callEndedTimestamp", "reactions"),
    *("mentions", "mention_roles", "reference", "message_reference", "referenced_message"),
    *("thread", "interaction", "interaction_metadata", "application_id", "webhook_id"),
    *("forwardedMessage.timestamp", "message_snapshots.message.timestamp"),
    *("message_snapshots.message.type", "message_snapshots.message.flags"),
)
NO_CONTENT_INTENT = (
    "the bot that exported it probably lacks the Message Content intent, "
    "so switch that on in Discord's developer portal, under Bot, and export again"
)
_MARKUP = re.compile(r"<(@&|@!?|#|t:|a?:\w+:)(\d+)(?::\w)?>")


@dataclass(frozen=True, slots=True)
class Channel:
    """Where a message is. A thread's messages belong to its parent channel."""

    guild_id: str  # "0" for a direct message
    id: str
    name: str
    thread_id: str = ""
    thread_name: str = ""
    is_private_thread: bool = False


def posts(record: Any, channel: Channel, known: Mapping[str, str], place: str = "") -> Items:
    """Yield the post in a message, or nothing for a notice.

    `known` names members (by their nicknames), roles and channels by id, where `record` does not.
    """
    kind = label(record, "type")
    is_unknown = kind not in _MESSAGE_TYPES
    may_be_new = is_unknown and not _NOTICE_TYPES.fullmatch(kind)
    unread = other_fields(record, _ENVELOPE) if may_be_new else ()
    if is_unknown and not unread:
        return
    conversation, person = f"discord-{channel.id}", at(record, "author")
    own_id, created_at = label(record, "id"), time(record, "timestamp")
    author = label(person, "nickname") or known.get(label(person, "id")) or _name(person)
    if is_unknown or not own_id or not created_at:
        reason = f"an unknown kind, {kind!r}" if is_unknown else NO_ID_OR_TIME
        yield SetAside(
            place or f"message {own_id}", reason, record, author, conversation, unread=unread
        )
        return
    people = [person, *elements(record, "mentions")]
    named = [*people, *(role for one in people for role in elements(one, "roles"))]
    names = {label(one, "id"): known.get(label(one, "id")) or _name(one) for one in named}
    names |= {channel.thread_id: channel.thread_name, channel.id: channel.name}
    is_bot = at(person, "isBot") is True or at(person, "bot") is True
    original = at(record, "forwardedMessage") or at(first(record, "message_snapshots"), "message")
    parts = (
        _message_text(record, is_bot),
        format_forward("", _message_text(original, is_bot=False)),
    )
    parent = label(record, "reference", "messageId") or label(
        record, "message_reference", "message_id"
    )
    guild = "@me" if channel.guild_id == "0" else channel.guild_id
    yield Post(
        id=f"discord-{own_id}",
        created_at=created_at,
        author=author,
        content=resolve_markup("\n".join(filter(None, parts)), names, known),
        conversation_id=conversation,
        conversation_name=channel.name,
        # A thread has the id of the message that it grew from.
        thread_id=f"discord-{channel.thread_id}" if channel.thread_id else None,
        names_root=True,
        thread_title=channel.thread_name or None,
        reply_to=f"discord-{parent}" if parent and kind in _REPLY else None,
        edited_at=time(record, "timestampEdited") or time(record, "edited_timestamp"),
        url=f"https://discord.com/channels/{guild}/{channel.thread_id or channel.id}/{own_id}",
        is_bot=is_bot,
        # A webhook posts for many people under one id, and an export calls it only a bot.
        author_id=None if is_bot else author_id(label(person, "id")),
        reactions=total(record, "reactions"),
        is_private=channel.guild_id == "0" or None,
        in_private_thread=channel.is_private_thread,
        unread=() if any(parts) else other_fields(record, _ENVELOPE),
    )


def author_id(user_id: str) -> str | None:
    return f"discord-{user_id}" if user_id else None


def resolve_markup(content: str, *names: Mapping[str, str]) -> str:
    """Spell out mentions, times and custom emoji. The first mapping to name an id wins."""

    def resolve(match: re.Match[str]) -> str:
        sign, number = match.groups()
        if sign == "t:":
            moment = parse_time(number)
            return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else match[0]
        if sign.endswith(":"):
            return sign.removeprefix("a")
        unnamed = {"#": "channel", "@&": "role"}.get(sign, "someone")
        return sign[0] + next((one[number] for one in names if number in one), unnamed)

    return _MARKUP.sub(resolve, content)


def _message_text(record: Any, is_bot: bool) -> str:
    content = text(record, "content")
    embeds = [_embed(e) for e in elements(record, "embeds") if not _is_preview(e, content, is_bot)]
    files = [label(f, "fileName") or label(f, "filename") for f in elements(record, "attachments")]
    stickers = elements(record, "stickers") or elements(record, "sticker_items")
    body = "\n".join(
        filter(None, [content, _poll(at(record, "poll")), *embeds, *_component_texts(record)])
    )
    return with_attachments(body, [*files, *(label(sticker, "name") for sticker in stickers)])


def _is_preview(embed: Any, content: str, is_bot: bool) -> bool:
    """Check whether an embed only previews a link, perhaps at the address it redirects to."""
    url = text(embed, "url")
    return bool(url) and (url in content or (not is_bot and "://" in content))


def _embed(embed: Any) -> str:
    parts = [text(embed, "author", "name"), text(embed, "title"), text(embed, "description")]
    parts += [f"{text(row, 'name')}: {text(row, 'value')}" for row in elements(embed, "fields")]
    words = "\n".join(filter(None, [*parts, text(embed, "footer", "text")]))
    return words or text(embed, "url") or with_attachments("", [""] * bool(at(embed, "image")))


def _component_texts(holder: Any) -> Iterator[str]:
    """Yield the texts of a bot's layout, without its buttons and menus."""
    for one in elements(holder, "components"):
        if at(one, "type") == _TEXT_COMPONENT:
            yield text(one, "content")
        yield from _component_texts(one)


def _poll(poll: Any) -> str:
    answers = (text(answer, "poll_media", "text") for answer in elements(poll, "answers"))
    return format_list(f"Poll: {text(poll, 'question', 'text')}", answers) if poll else ""


def _name(person: Any) -> str:
    names = (label(person, key) for key in ("nickname", "global_name", "name", "username"))
    return next(filter(None, names), "")
