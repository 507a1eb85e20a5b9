"""Turns one of Graph's messages into text: its HTML, forwards, cards and files."""

import re
from functools import partial
from typing import Any

from stack_pipeline.core.post import with_attachments
from stack_pipeline.ingest.formats.teams.directory import Directory
from stack_pipeline.ingest.formats.teams.records import account, content_of
from stack_pipeline.ingest.parsing.fields import at, elements, has, label, other_fields, text
from stack_pipeline.ingest.parsing.html import Element, parse_html, render
from stack_pipeline.ingest.parsing.layout import format_forward

QUOTE, _FORWARD, _BANNER = "messageReference", "forwardedMessageReference", "announcementBanner"
_CARD_TEXTS = ("title", "subtitle", "text", "value")
# Attachments of which only the name matters.
_FILE = re.compile(
    r"(meeting|tab)Reference|reference|(image|audio|video)/.*|.*\.(audio|codesnippet)"
)
_NOT_CONTENT = {f"attachments.{name}" for name in ("id", "name", "teamsAppId", "thumbnailUrl")}
_ENVELOPE = _NOT_CONTENT | {
    *("id", "replyToId", "etag", "messageType", "chatId", "channelIdentity", "from", "webUrl"),
    *("createdDateTime", "lastModifiedDateTime", "lastEditedDateTime", "importance", "locale"),
    *("body.contentType", "mentions", "reactions", "messageHistory", "replies"),
}
# Teams mentions a person once for each word of their name.
_NEXT_WORD = re.compile(r'</at>(?:&nbsp;|\s)<at id="(\d{1,4})">')


def message_text(message: Any, directory: Directory) -> tuple[str, tuple[str, ...]]:
    """Return a message's text, and the fields with content that is not in it."""
    headlines: list[str] = []
    below: list[str] = []
    files, unknown = [], []
    for attachment in elements(message, "attachments"):
        kind, content = text(attachment, "contentType"), content_of(attachment)
        name = label(attachment, "name")
        if words := _attachment_text(kind, content, directory):
            (headlines if kind.endswith(_BANNER) else below).append(words)
        elif _FILE.fullmatch(kind):
            files.append(name or label(content, "name"))
        elif kind != QUOTE and not (kind.endswith(_BANNER) and has(content, "title")):
            files += [name] * bool(name)
            if has(attachment) and (content or not name):
                unknown.append(attachment | {"content": content})
    subject = "" if label(message, "replyToId") else label(message, "subject")
    parts = [*headlines, subject, body_text(message, directory), *below]
    whole = with_attachments("\n".join(filter(None, parts)), files)
    unread = other_fields({"attachments": unknown}, _NOT_CONTENT)
    if whole or unread:
        return whole, unread
    own = {name: value for name, value in message.items() if "@odata" not in name}
    return "", other_fields(own, _ENVELOPE)


def body_text(message: Any, directory: Directory) -> str:
    """Return the text of a message's body alone."""
    body = text(message, "body", "content")
    if label(message, "body", "contentType").lower() != "html":
        return body
    whom = {label(one, "id"): at(one, "mentioned") for one in elements(message, "mentions")}

    def join(gap: re.Match[str]) -> str:
        own, previous = whom.get(gap[1]), whom.get(str(int(gap[1]) - 1))
        own_id = label(account(own), "id")
        is_same = own and (own == previous or (own_id and own_id == label(account(previous), "id")))
        return " " if is_same else gap[0]

    names = {n: directory.person(one) or label(account(one), "id") for n, one in whom.items()}
    return _readable(_NEXT_WORD.sub(join, body), names)


def _attachment_text(kind: str, content: Any, directory: Directory) -> str:
    if kind == _FORWARD:
        sender = directory.person(at(content, "originalMessageSender"))
        return format_forward(sender, _readable(text(content, "originalMessageContent"), {}))
    if kind.endswith(_BANNER):
        return label(content, "title")
    return "\n".join(filter(None, _card(content))) if ".card." in kind else ""


def _readable(html: str, mentioned: dict[str, str]) -> str:
    rendered = render(parse_html(html), partial(_render_element, mentioned))
    return rendered.replace("\xa0", " ").strip()


def _render_element(mentioned: dict[str, str], element: Element, inner: str) -> str | None:
    if element.tag == "at":
        return f"@{inner if inner.strip() else mentioned.get(element.get('id', ''), '')}"
    if element.tag in ("emoji", "customemoji"):
        return element.get("alt", "") + inner
    if element.tag == "img" and "emoji" not in element.get("itemtype", "").lower():
        return with_attachments("", [""]) + "\n"
    return f"```\n{inner.rstrip()}\n```\n" if element.tag == "codeblock" else None


def _card(card: Any) -> list[str]:
    """Return a card's texts in reading order, without those of its buttons."""
    words, waiting = [], [card]
    while waiting:
        part = waiting.pop()
        words += [text(part, name) for name in _CARD_TEXTS]
        if isinstance(part, dict):
            part = [inner for key, inner in part.items() if key not in ("actions", "buttons")]
        waiting += reversed(elements(part))
    return words
