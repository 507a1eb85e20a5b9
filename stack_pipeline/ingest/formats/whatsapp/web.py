"""Reads what WhatsApp Web and Desktop add: their own words for media, and a Markdown copy.

Their zip holds one chat twice. Only chat.txt has seconds, and only chat.md a name and replies.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import (
    NAMED_BY_APP,
    NO_ID_OR_TIME,
    Items,
    Post,
    SetAside,
    with_attachments,
)
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.formats.whatsapp import words
from stack_pipeline.ingest.formats.whatsapp.stamps import MARKS, read_stamp
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.spelled_dates import spelled_date
from stack_pipeline.ingest.parsing.times import WallClock
from stack_pipeline.ingest.source import Export, Source

_TITLE = re.compile(r"\s*# WhatsApp Chat Export: (.+)")
_ENTRY = re.compile(r"\[([^\[\]]{4,30})\] (?:\*\*(.{1,200}?):\*\*[ \n]?|__)")
_QUOTE = re.compile(r"\s*> _(.{1,200}?): (.*?)_ *(?:\n|$)", re.DOTALL)
_FORWARDED = re.compile(r"\[Forwarded(?: many times)?\]\s*")
_KINDS = "image|video|video note|audio|voice message|sticker|gif|document|album|contact|location"
_MEDIA = re.compile(
    rf"(?:<(?:{_KINDS}) omitted>|(?:{_KINDS}) \(file attached\)|<(?:album|unknown) message>"
    rf"|!?\[(?:{_KINDS})\](?:\([^()]*\))?)\s*",
    re.IGNORECASE,
)
_REPLY_WITHIN = 2000  # messages


@dataclass(slots=True)
class _Entry:
    line: int
    heading: str
    clock: tuple[int, int, int]
    author: str  # none for a notice
    lines: list[str]

    def split_quote(self) -> tuple[re.Match[str] | None, str]:
        """Return the quotation that the entry answers, if any, and its own text."""
        text = "".join(self.lines)
        quote = _QUOTE.match(text)
        return quote, text[quote.end() if quote else 0 :].strip().removesuffix("\n\n---")


def recognise(source: Source) -> Export | None:
    if not (name := title(source.head)):
        return None
    return Export(_read(source.file, name), r"media/.*", may_be_renamed=True)


def title(head: str) -> str:
    """Return the chat's name, or "" if this is not the start of a chat.md."""
    named = _TITLE.match(head)
    return named[1].strip() if named else ""


def normalise_media(text: str) -> str:
    """Spell an attachment in the usual way, and drop the label of a forward."""
    if label := _FORWARDED.match(text):
        text = text[label.end() :]
    media = _MEDIA.match(text)
    return with_attachments(text[media.end() :], [""]) if media else text


def link_replies(posts: Sequence[Post], markdown: File) -> None:
    """Give each post the one that it quotes in chat.md."""
    quotes = {}
    for entry in _entries(markdown):
        quote, text = entry.split_quote()
        if quote:
            quotes[entry.author, entry.clock[:2], normalise_media(text)] = quote
    for index, post in enumerate(posts):
        clock = (post.created_at.hour, post.created_at.minute)
        if quote := quotes.get((post.author, clock, post.content)):
            start = normalise_media(quote[2].replace("\n> ", "\n")).rstrip(".…").split()
            post.answers = _quoted(posts[max(index - _REPLY_WITHIN, 0) : index], quote[1], start)


def _quoted(earlier: Sequence[Post], author: str, start: list[str]) -> Post | None:
    theirs = (post for post in reversed(earlier) if post.author == author)
    return next(
        (p for p in theirs if " ".join(p.content.split()).startswith(" ".join(start))), None
    )


def _read(file: File, name: str) -> Items:
    conversation, wall_clock = NAMED_BY_APP + digest("whatsapp", name), WallClock()
    posts = []
    for entry in _entries(file):
        if not entry.author:
            continue
        _, text = entry.split_quote()
        if not (created_at := _parse_time(entry)):
            yield SetAside(f"line {entry.line}", NO_ID_OR_TIME, text, entry.author, conversation)
            continue
        post = Post("", wall_clock.read(created_at), entry.author, "", conversation, name)
        post.id_scope, post.is_private = "moment", True
        if words.DELETED.fullmatch(text.strip(f"_{MARKS}")):
            post.kind = "deletion"
        else:
            post.content = normalise_media(text)
        posts.append(post)
    link_replies(posts, file)
    yield from posts


def _parse_time(entry: _Entry) -> datetime | None:
    with suppress(ValueError):
        day = spelled_date(entry.heading)
        return datetime.combine(day, time(*entry.clock)) if day else None
    return None


def _entries(file: File) -> Iterator[_Entry]:
    heading, entry, size = "", None, 0
    lines = [*file.lines(), ""]
    for number, line in enumerate(lines, start=1):
        opening = _ENTRY.match(line)
        stamp = opening and read_stamp(f"[1/1/00, {opening[1]}] ")
        # A message may hold a heading of its own, but the app's is followed by an entry.
        is_day = line.startswith("## ") and any(map(_ENTRY.match, lines[number : number + 2]))
        is_day = is_day and len(line) < 100 and bool(re.search(r"\d{4}", line))
        if entry and (stamp or is_day or not line):
            yield entry
        if opening and stamp:
            entry = _Entry(number, heading, stamp.clock, opening[2] or "", [line[opening.end() :]])
            size = 0
        elif is_day:
            heading, entry = line[3:], None
        elif (size := size + len(line)) > limits.MESSAGE_CHARACTERS:
            raise file.too_long()
        elif entry:
            entry.lines.append(line)
