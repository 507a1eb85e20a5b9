"""Turns one Zulip message object into a post. A topic becomes a thread."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, link, with_attachments
from stack_pipeline.ingest.parsing.fields import at, has, label, other_fields, text, time, total
from stack_pipeline.ingest.parsing.html import Element, find_all, parse_html, render

_ANNOUNCER = "Notification Bot"
_RESOLVED = "✔ "  # Resolving a topic renames it.
_MENTION = re.compile(r"@_?\*\*([^*|\n]+)(?:\|\d+)?\*\*|@_?\*([^*\n]+)\*")
_STREAM = re.compile(r"#\*\*([^*\n]+)\*\*")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\(((?:https?:|[/#])[^\s()]*)\)")
_FENCE = re.compile(r"(`{3,}|~{3,}) ?(\w*)")
_QUOTED_PARENT = re.compile(r"\A.{0,200}/near/(\d+)\):\n+(?:>.*(?:\n|\Z))+")
# Previews repeat a link, and a formula comes both as its source and as glyphs.
_REPEATS = re.compile(r"message_inline_image|message_embed|katex-html")
_ENVELOPE = (
    *("id", "type", "timestamp", "date_sent", "subject", "topic_links", "content_type", "flags"),
    *("sender", "sender_id", "sender_full_name", "sender_email", "sender_realm_str", "avatar_url"),
    *("stream_id", "display_recipient", "recipient", "recipient_id", "realm", "reactions"),
    *("client", "sending_client", "last_edit_timestamp", "last_edit_time", "edit_history"),
    *("last_moved_timestamp", "rendered_content_version"),
)


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    name: str
    url: str = ""  # empty where the server's address is not known
    is_private: bool | None = None
    server: str = ""  # what its people's ids are unique in, if that is known


def stream(realm: str | None, stream_id: str, name: str, site: str) -> Conversation:
    """Return a stream's conversation. `realm` is the subdomain, which zulip-archive lacks."""
    own_id = f"zulip-{stream_id}" if realm is None else f"zulip-{realm}-{stream_id}"
    slug = _escaped(f"{stream_id}-{name.replace(' ', '-')}")
    url = site and f"{site.rstrip('/')}/#narrow/stream/{slug}"
    return Conversation(own_id, name, url, server=_server(realm, site))


def direct(realm: str, group_id: str, people: Mapping[str, str], site: str) -> Conversation:
    """Return the direct chat of these people, by id. Only a group has an id of its own."""
    ids = sorted(people)
    own_id = f"group-{group_id}" if group_id else "dm-" + "-".join(ids)
    name = ", ".join(sorted(people.values())) or "Direct messages"
    url = f"{site}/#narrow/dm/{','.join(ids)}-dm" if site and ids else ""
    return Conversation(f"zulip-{realm}-{own_id}", name, url, True, _server(realm, site))


def _server(realm: str | None, site: str) -> str:
    """Return the subdomain, or the host if the organisation has a server to itself."""
    return realm or site.partition("://")[2].partition("/")[0].lower()


def posts(message: Any, conversation: Conversation, is_bot: bool, place: str = "") -> Items:
    """Yield the post in a message, or nothing for a notice.

    Its `content` is Markdown, unless its `content_type` is text/html.
    """
    own_id, created_at = label(message, "id"), time(message, "timestamp")
    author, subject = label(message, "sender_full_name"), label(message, "subject")
    if not own_id or not created_at:
        yield SetAside(place or f"id {own_id}", NO_ID_OR_TIME, message, author, conversation.id)
        return
    if author == _ANNOUNCER:
        return
    readable = _from_html if at(message, "content_type") == "text/html" else _from_markdown
    parent, content = _split_reply(readable(text(message, "content")))
    sender = conversation.server and label(message, "sender_id")
    topic = subject.removeprefix(_RESOLVED)
    narrowed = f"{conversation.url}/topic/{_escaped(subject)}" if subject else conversation.url
    yield Post(
        id=f"{conversation.id}-{own_id}",
        id_scope="local",  # Each server counts from 1.
        may_move=True,
        created_at=created_at,
        author=author,
        content=content,
        conversation_id=conversation.id,
        conversation_name=conversation.name,
        thread_id=f"zulip-{digest(conversation.id, topic.casefold())}" if topic else None,
        thread_title=topic,
        reply_to=f"{conversation.id}-{parent}" if parent else None,
        edited_at=time(message, "last_edit_timestamp"),
        url=f"{narrowed}/near/{own_id}" if conversation.url else None,
        is_bot=is_bot,
        author_id=f"zulip-{conversation.server}-{sender}" if sender else None,
        reactions=total(message, "reactions") if has(message, "reactions") else None,
        is_resolved=subject.startswith(_RESOLVED) if subject else None,
        is_private=conversation.is_private,
        unread=() if content else other_fields(message, _ENVELOPE),
    )


def _escaped(name: str) -> str:
    """Percent-encode a part of a link as Zulip does, with a dot for the per cent sign."""
    return quote(name, safe="", errors="replace").replace(".", "%2E").replace("%", ".")


def _split_reply(text: str) -> tuple[str | None, str]:
    """Split a quote-reply into the id of the message that it answers and its own text."""
    quoted = _QUOTED_PARENT.match(text)
    return (quoted[1], text[quoted.end() :].strip() or text) if quoted else (None, text)


def _from_markdown(source: str) -> str:
    lines = []
    quotes: list[str] = []  # the fences that are open
    code = ""
    for line in source.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line.strip())
        if code:
            code = "" if line.strip() == code else code
        elif fence and fence[2] == "quote":
            quotes.append(fence[1])
            continue
        elif fence and [fence[0]] == quotes[-1:]:
            quotes.pop()
            continue
        elif fence:
            code = fence[1]
        else:
            line = _MENTION.sub(lambda match: f"@{match[1] or match[2]}", line)
            line = _LINK.sub(lambda match: _link(*match.groups()), _STREAM.sub(r"#\1", line))
        lines.append(f"> {line}" if quotes else line)
    return "\n".join(lines)


def _from_html(source: str) -> str:
    page = parse_html(source)
    # Where a message is only a link to a picture, the server leaves nothing but the preview.
    links = (one for preview in find_all(page, "message_inline_image") for one in preview)
    return render(page, _render_element) or with_attachments(
        "", (a.get("title", "") for a in links)
    )


def _link(label: str, url: str) -> str:
    return with_attachments("", [label]) if url.startswith("/user_uploads/") else link(label, url)


def _render_element(element: Element, inner: str) -> str | None:
    kind = element.get("class", "")
    if _REPEATS.search(kind) or element.tag == "mrow":
        return ""
    if element.tag == "a":
        return inner if kind.startswith("stream") else _link(inner, element.get("href", ""))
    return None
