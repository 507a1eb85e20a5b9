"""Reads the CSV of Mattermost's channel export plugin. Only its name gives the channel."""

import re

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside
from stack_pipeline.ingest.formats.generic.names import NO_VALUE
from stack_pipeline.ingest.parsing.downloads import name_as_saved
from stack_pipeline.ingest.parsing.fields import label, other_fields
from stack_pipeline.ingest.parsing.tables import MISALIGNED, SURPLUS, Table, find_columns
from stack_pipeline.ingest.parsing.times import parse_time
from stack_pipeline.ingest.source import Export, Source

_COLUMNS = ("Post Creation Time", "User Name", "Post Id", "Post Message", "Post Type")
_OTHER_COLUMNS = ("User Id", "User Email", "User Type", "Parent Post Id")
# A direct chat is called by the ids of its two members, and a group chat by a hash of theirs.
_DIRECT = re.compile(r"[a-z0-9]{26}__[a-z0-9]{26}|[0-9a-f]{40}")
_CAUSE_OF_BLANKS = "the plugin leaves out files and cards, so use `mmctl export create`"
_NAMES_SHOWN = 5


def recognise(source: Source) -> Export | None:
    table = find_columns(source.file, source.head, _COLUMNS, _OTHER_COLUMNS)
    if not table:
        return None
    return Export(_read(table, source.date_order), cause_of_blanks=_CAUSE_OF_BLANKS)


def _read(table: Table, date_order: str | None) -> Items:
    channel = name_as_saved(table.file)
    conversation, is_direct = f"mattermost-{channel}", bool(_DIRECT.search(channel))
    # `User Type` is "system" for a post with a type of its own, so other posts must tell a bot.
    users = {(label(row, "User Name"), label(row, "User Type").lower()) for _, row in table.rows()}
    people = ", ".join(sorted({name for name, _ in users})[:_NAMES_SHOWN])
    order = table.date_order("Post Creation Time", date_order)
    for place, row in table.rows():
        kind, author = label(row, "Post Type").lower(), label(row, "User Name")
        if kind.startswith("system_"):
            continue
        address, user = label(row, "User Email").lower(), _id(row, "User Id")
        author_id = f"mattermost-{address}" if "@" in address else user
        own_id, created_at = _id(row, "Post Id"), parse_time(row.get("Post Creation Time"), order)
        if not own_id or not created_at or SURPLUS in row:
            reason = MISALIGNED if SURPLUS in row else NO_ID_OR_TIME
            yield SetAside(place, reason, row, author, conversation, author_id)
            continue
        content = row.get("Post Message", "")
        yield Post(
            id=own_id,
            created_at=created_at,
            author=author,
            content=content,
            conversation_id=conversation,
            conversation_name=people if is_direct else channel,
            thread_id=_id(row, "Parent Post Id"),
            names_root=True,
            is_bot=(author, "bot") in users or kind == "slack_attachment",
            author_id=author_id,
            is_private=is_direct or None,
            unread=() if content.strip() else other_fields(row, (*_COLUMNS, *_OTHER_COLUMNS)),
        )


def _id(row: dict[str, str], column: str) -> str | None:
    own_id = label(row, column)
    return f"mattermost-{own_id}" if own_id and own_id not in NO_VALUE else None
