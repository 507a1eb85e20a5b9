"""Reads DiscordChatExporter's CSV. It has no ids or replies, and its name gives the channel."""

import re
from collections import Counter
from collections.abc import Sequence

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import (
    NAMED_BY_GUESS,
    NO_TEXT,
    Items,
    Post,
    SetAside,
    with_attachments,
)
from stack_pipeline.ingest.formats.discord.export import COMPANIONS, with_mentioned_channels
from stack_pipeline.ingest.formats.discord.message import (
    NO_CONTENT_INTENT,
    author_id,
    resolve_markup,
)
from stack_pipeline.ingest.parsing.tables import MISALIGNED, SURPLUS, Table, find_table
from stack_pipeline.ingest.parsing.times import parse_time
from stack_pipeline.ingest.source import Export, Source

_CHANNEL = re.compile(r"(.*?) ?\[(\d{6,})\]")
_CAUSE_OF_BLANKS = f"{NO_CONTENT_INTENT}, as JSON, since CSV also leaves out what bots embed"
_TALLY = re.compile(r"\((\d{1,6})\)")
_NOTICE = re.compile(
    r"Pinned a message\.|Joined the server\.|Started a thread\.|Left the group\."
    r"|Started a call( that lasted [\d,.]+ minutes?)?\.|(Added|Removed) a recipient\."
    r"|Added \S+ to the group\.|Removed \S+ from the group\."
    r"|Changed the channel (icon\.|name[.:].*)"
)


def recognise(source: Source) -> Export | None:
    table = find_table(source.file, source.head, _is_header)
    if not table:
        return None
    stem = source.file.path.stem
    named = _CHANNEL.match(stem)
    conversation = f"discord-{named[2]}" if named else NAMED_BY_GUESS + digest("discord", stem)
    name = (named[1] if named else stem).split(" - ", 2)[-1]
    is_direct = stem.startswith("Direct Messages - ")  # in place of a server's name
    items = with_mentioned_channels(_read(table, conversation, name, is_direct, source.date_order))
    return Export(items, COMPANIONS, may_be_renamed=not named, cause_of_blanks=_CAUSE_OF_BLANKS)


def _is_header(names: Sequence[str]) -> bool:
    return set(names) - {"AuthorID", "Reactions", ""} == {
        "Author",
        "Date",
        "Content",
        "Attachments",
    }


def _read(
    table: Table, conversation: str, name: str, is_direct: bool, date_order: str | None
) -> Items:
    order = table.date_order("Date", date_order, in_sequence=True)
    names = {row.get("AuthorID", ""): _author(row) for _, row in table.rows()}
    repeats: Counter[str] = Counter()
    for place, row in table.rows():
        content, urls = row.get("Content", ""), row.get("Attachments", "")
        if _NOTICE.fullmatch(content):
            continue
        files = [url.partition("?")[0].rpartition("/")[2] for url in urls.split(",") if url]
        created_at = parse_time(row.get("Date"), order)
        if not created_at or SURPLUS in row or not (content or files):
            reason = MISALIGNED if SURPLUS in row else NO_TEXT if created_at else "no time"
            yield SetAside(place, reason, row, _author(row), conversation)
            continue
        # A time to the millisecond is as good as an id, so a changed text is an edit.
        is_exact = bool(created_at.microsecond and created_at.tzinfo)
        moment = digest(row.get("AuthorID") or _author(row), is_exact and created_at.timestamp())
        repeats[moment] += 1
        yield Post(
            id=f"{moment}-{repeats[moment]}" if is_exact else "",
            id_scope="global" if is_exact else "moment",
            created_at=created_at,
            author=_author(row),
            content=with_attachments(resolve_markup(content, names), files),
            conversation_id=conversation,
            conversation_name=name,
            author_id=author_id(row.get("AuthorID", "")),
            is_private=is_direct or None,
            reactions=sum(map(int, _TALLY.findall(row.get("Reactions", "")))),
        )


def _author(row: dict[str, str]) -> str:
    return re.sub(r"#\d{4}$", "", row.get("Author", ""))
