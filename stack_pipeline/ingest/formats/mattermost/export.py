"""Reads Mattermost's bulk export: JSON lines with no ids, and replies inside their root."""

import re
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Place, Post, SetAside, with_attachments
from stack_pipeline.ingest.formats.slack.text import message_text
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    has,
    label,
    other_fields,
    text,
    time,
    total,
)
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import find
from stack_pipeline.ingest.source import Export, Source

_IS_PRIVATE = {"O": False, "P": True}  # by a channel's type
_POSTS = ("post", "direct_post")
_MENTION = re.compile(r"```.*?```|`[^`\n]*`|(?<![\w@/])@([a-z0-9_.-]*[a-z0-9_])", re.DOTALL)
# Props that say how a post is shown or who sent it, and hold none of its words.
_SETTINGS = {
    f"props.{name}"
    for name in (
        *("from_webhook", "from_bot", "from_plugin", "from_oauth_app", "webhook_display_name"),
        *("override_username", "override_icon_url", "override_icon_emoji", "use_user_icon"),
        *("disable_group_highlight", "mentionHighlightDisabled", "force_notification"),
        *("channel_mentions", "current_team_id", "previewed_post", "unsafe_links"),
        *("remove_link_preview", "ai_generated_by", "ai_generated_by_username"),
    )
}
_ENVELOPE = _SETTINGS | {
    *("team", "channel", "channel_members", "user", "type", "create_at", "edit_at", "replies"),
    *("reactions", "flagged_by", "thread_followers"),
}
# Old exports give a notice no type.
_NOTICE = re.compile(
    r"@?[\w.-]+ (?:(?:has )?(?:joined|left) the (?:channel|team)"
    r"|(?:was )?(?:added to|removed from) the (?:channel|team)(?: by @?[\w.-]+?)?)\.?"
)


def recognise(source: Source) -> Export | None:
    line, kind = source.outline, label(source.outline, "type")
    opens = (
        kind == "version" and has(line, "version") and line.keys() <= {"type", "version", "info"}
    )
    listed = kind in ("team", "channel", "user", *_POSTS) and has(at(line, kind)) and len(line) == 2
    return Export(_read(source.file), r"data/.*") if opens or listed else None


class _Server:
    """The people and channels that an export lists."""

    def __init__(self, file: File) -> None:
        self.people: dict[str, str] = {}
        self.bots: set[str] = set()
        self.channels: dict[tuple[str, str], str] = {}
        self.places: list[Place] = []
        self._addresses: dict[str, str] = {}
        self._team = ""  # the first
        for line in find(file):
            kind = label(line, "type")
            one = at(line, kind)
            self._team = self._team or label(one, "name" if kind == "team" else "team")
            if kind == "user":
                self._addresses[label(one, "username")] = label(one, "email").lower()
                whole = f"{label(one, 'first_name')} {label(one, 'last_name')}".strip()
                self.people[label(one, "username")] = whole or label(one, "nickname")
            elif kind == "bot":
                self.people[label(one, "username")] = label(one, "display_name")
                self.bots.add(label(one, "username"))
            elif kind == "channel":
                self.channels[label(one, "team"), label(one, "name")] = label(one, "display_name")
                if (is_private := _IS_PRIVATE.get(label(one, "type"))) is not None:
                    own_id = _channel_id(label(one, "team"), label(one, "name"))
                    self.places.append(Place(own_id, is_private, label(one, "name")))

    def name(self, user: str) -> str:
        return self.people.get(user) or user

    def author_id(self, user: str) -> str | None:
        """Return a user's id.

        The export has none, so this is the address or else the short name.
        """
        own = self._addresses.get(user) or f"{self._team}/{user}"
        return f"mattermost-{own}" if user else None

    def conversation(self, root: Any) -> tuple[str, str]:
        """Return the id and the name of a post's conversation."""
        if members := sorted(map(label, elements(root, "channel_members"))):
            return f"mattermost-dm-{digest(*members)}", ", ".join(sorted(map(self.name, members)))
        team, channel = label(root, "team"), label(root, "channel")
        return _channel_id(team, channel), self.channels.get((team, channel)) or channel


def _channel_id(team: str, channel: str) -> str:
    return f"mattermost-{team}/{channel}"


def _read(file: File) -> Items:
    server = _Server(file)
    yield from server.places
    repeats: Counter[str] = Counter()
    for number, line in enumerate(find(file), start=1):
        if not (root := at(line, "post") or at(line, "direct_post")):
            continue
        conversation, name = server.conversation(root)
        is_direct = has(line, "direct_post") or bool(elements(root, "channel_members"))
        replies, thread = elements(root, "replies"), None
        for record in (root, *replies):
            user, created_at = label(record, "user"), time(record, "create_at")
            props = at(record, "props")
            is_hook = label(props, "from_webhook") == "true"
            author = (is_hook and label(props, "override_username")) or server.name(user)
            if _is_notice(record):
                continue
            if not created_at:
                yield SetAside(f"line {number}", NO_ID_OR_TIME, record, author, conversation)
                continue
            # A time to the millisecond is as good as an id, so a changed text is an edit.
            repeats[moment := digest(conversation, user, created_at)] += 1
            own_id = f"mattermost-{moment}-{repeats[moment]}"
            thread = thread or (own_id if replies else None)
            content, unread = _message_text(record, server)
            yield Post(
                id=own_id,
                created_at=created_at,
                author=author,
                content=content,
                conversation_id=conversation,
                conversation_name=name,
                thread_id=thread,
                names_root=True,
                edited_at=time(record, "edit_at") if at(record, "edit_at") else None,
                is_bot=is_hook or user in server.bots or label(props, "from_bot") == "true",
                author_id=None if is_hook else server.author_id(user),  # It names the hook's maker.
                reactions=total(record, "reactions"),
                is_private=is_direct or None,
                unread=unread,
            )


def _is_notice(record: Any) -> bool:
    if at(record, "type") is None:
        return bool(_NOTICE.fullmatch(text(record, "message")))
    return label(record, "type").startswith("system_")


def _message_text(record: Any, server: _Server) -> tuple[str, tuple[str, ...]]:
    """Return a post's text, and the fields with content that is not in it."""

    def named(found: re.Match[str]) -> str:
        return f"@{server.name(found[1])}" if found[1] else found[0]

    # Its cards have the same shape as Slack's.
    cards = message_text({"attachments": at(record, "props", "attachments")}, {})
    body = "\n".join(filter(None, [text(record, "message"), cards, text(record, "props", "card")]))
    files = (PurePosixPath(text(file, "path")).name for file in elements(record, "attachments"))
    whole = with_attachments(_MENTION.sub(named, body), files)
    if not whole.strip():
        return whole, other_fields(record, _ENVELOPE)
    known = {*_SETTINGS, "props.card", *["props.attachments"] * bool(cards)}
    return whole, other_fields({"props": at(record, "props")}, known)
