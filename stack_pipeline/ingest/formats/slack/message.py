"""Turns one Slack message object, from an export or the Web API, into a post."""

import re
from typing import Any

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside
from stack_pipeline.ingest.formats.slack.directory import Directory, name_of
from stack_pipeline.ingest.formats.slack.text import PLACEHOLDER, message_text
from stack_pipeline.ingest.parsing.fields import at, has, label, other_fields, time, total
from stack_pipeline.ingest.parsing.times import parse_time

_MESSAGE_TYPES = re.compile(
    r"|(bot|me)_message|file_(share|comment|mention)|\w+_broadcast|slackbot_\w+"
)
_NOTICE = re.compile(r"(channel|group|bot|app|reminder|huddle|sh_room|joiner|welcome)_\w+|\w+_item")
_DELETED = ("tombstone", "message_deleted")
_SLACKBOT = "USLACKBOT"
_ENVELOPE = (
    *("type", "subtype", "ts", "text", "client_msg_id", "edited", "reactions", "pinned_to"),
    *("user", "user_profile", "team", "user_team", "source_team", "channel", "pinned_info"),
    *("bot_id", "bot_profile", "app_id", "username", "icons", "blocks.block_id", "root"),
    *("thread_ts", "parent_user_id", "replies", "reply_count", "reply_users", "latest_reply"),
    *("reply_users_count", "last_read", "original", "original_ts", "editor_id"),
)


def posts(record: Any, channel: str, directory: Directory, place: str = "") -> Items:
    """Yield the post in a message, then the channels that it mentions. A notice gives nothing."""
    message, edited = _current_version(record)
    subtype, ts = label(message, "subtype"), label(message, "ts")
    if _NOTICE.fullmatch(subtype) and not _MESSAGE_TYPES.fullmatch(subtype):
        return
    conversation = f"slack-{channel}"
    author, created_at = _author(message, directory), parse_time(ts)
    if not created_at or not (subtype in _DELETED or _MESSAGE_TYPES.fullmatch(subtype)):
        reason = f"an unknown kind, {subtype!r}" if created_at else NO_ID_OR_TIME
        yield SetAside(place or f"message {ts}", reason, record, author, conversation)
        return
    thread, content = label(message, "thread_ts"), message_text(message, directory.names)
    has_words = content and not PLACEHOLDER.fullmatch(content)
    yield Post(
        id=f"{conversation}-{ts}",
        created_at=created_at,
        author=author,
        content=content,
        conversation_id=conversation,
        conversation_name=directory.names.get(channel, channel),
        thread_id=f"{conversation}-{thread}" if thread else None,
        names_root=True,
        edited_at=parse_time(edited) or time(message, "edited", "ts"),
        url=_url(directory, channel, ts, thread),
        is_bot=_is_bot(message, directory),
        author_id=_author_id(message, directory),
        # An entry of the edit log leaves them out.
        reactions=total(message, "reactions") if message is record else None,
        is_private=directory.is_private(channel),
        kind="deletion" if subtype in _DELETED else "message",
        unread=() if has_words else other_fields(message, _ENVELOPE),
    )
    if "#" in content:
        yield from directory.mentioned_in(message)


def _current_version(record: Any) -> tuple[Any, str]:
    """Return the message that an entry of the edit log is about, and the time of the edit."""
    subtype = at(record, "subtype")
    if subtype not in ("message_changed", "message_deleted", "message_replied"):
        return record, ""
    if subtype != "message_deleted" and has(at(record, "message"), "ts"):
        message = record["message"]
        is_dated = has(message, "edited") or subtype == "message_replied"
        return message, "" if is_dated else label(record, "ts")
    before = at(record, "original") or at(record, "previous_message") or at(record, "previous")
    ts = label(record, "original_ts") or label(before, "ts") or label(record, "deleted_ts")
    message = record | {
        "ts": ts or label(record, "ts"),
        "subtype": subtype if subtype == "message_deleted" else "",
        "user": at(before, "user") or at(record, "user") or at(record, "editor_id"),
        "thread_ts": at(before, "thread_ts") or at(record, "thread_ts"),
    }
    return message, label(record, "ts")


def _url(directory: Directory, channel: str, ts: str, thread: str) -> str | None:
    if channel not in directory.conversations:  # Only a folder's name stands for its id.
        return None
    url = f"https://{directory.host or 'slack.com'}/archives/{channel}/p{ts.replace('.', '')}"
    return f"{url}?thread_ts={thread}&cid={channel}" if thread not in ("", ts) else url


def _author(message: Any, directory: Directory) -> str:
    user, bot = (
        label(message, "user") or label(message, "comment", "user"),
        label(message, "bot_id"),
    )
    return (
        (user in directory.members and directory.names[user])
        or name_of(at(message, "user_profile"))
        or label(message, "username")
        or label(message, "bot_profile", "name")
        or ("Slackbot" if user == _SLACKBOT else directory.names.get(user or bot))
        or user
        or bot
    )


def _author_id(message: Any, directory: Directory) -> str | None:
    """Return the author id, or None for an app that posts under many people's names."""
    user = label(message, "user") or label(message, "comment", "user")
    is_signed = user not in directory.members and at(message, "bot_id") and at(message, "username")
    own_id = "" if is_signed else user or label(message, "bot_id")
    return f"slack-{own_id}" if own_id else None


def _is_bot(message: Any, directory: Directory) -> bool:
    user = label(message, "user")
    if user == _SLACKBOT:
        return True
    if user in directory.members:  # A person who posts through an app has a bot_id too.
        return directory.members[user]
    return bool(at(message, "bot_id")) or at(message, "subtype") == "bot_message"
