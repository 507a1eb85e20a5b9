"""Maps a record's own field names to ours, and reads what it states about privacy."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from stack_pipeline.ingest.parsing.fields import label, other_fields, plain_name

LISTED = "listed_author"  # what a table of users beside the records says
# Each field's names, the preferred first. Case, spaces and punctuation do not count.
NAMES = {
    "id": "id message_id msg_id uuid",
    "created_at": "created_at timestamp datetime date_time sent_at date_sent posted_at created "
    "create_time ts date time",
    "clock": "time",
    "content": "content markdown_content text message body msg message_text comment",
    "author": "display_name author_display_name user_display_name author author_name sender_name "
    "user_name author_username sender user from from_name speaker nick nickname name "
    "author_id user_id sender_id role",
    "author_id": "author_id sender_id user_id from_id",
    "account": "author sender user from",  # where it is an object with an id
    "listed": LISTED,
    "files": "attachments attachment files file media images",
    "conversation_id": "conversation_id channel_id chat_id room_id",
    "conversation_name": "conversation_name channel_name chat_name room_name conversation channel "
    "chat room stream",
    "is_private": "is_private private",
    "is_public": "is_public public",
    "visibility": "visibility privacy",
    "conversation_type": "conversation_type channel_type chat_type room_type",
    "holder": "conversation_visibility",  # also what the object around a record says
    "thread_root_id": "thread_root_id root_id",
    "thread_id": "thread_id thread thread_ts",
    "thread_title": "thread_title thread_name",
    "reply_to": "reply_to reply_to_id in_reply_to in_reply_to_id reply_to_message_id parent_id",
    "edited_at": "edited_at edited_timestamp edited",
    "updated_at": "updated_at",
    "url": "url permalink link",
    "is_bot": "is_bot bot",
    "reactions": "reactions reaction_count reactions_count",
    "deleted": "deleted is_deleted deleted_at",
}
NO_VALUE = ("NULL", "null", "\\N", "None", "NA", "NaN", "nan")  # as tools write an empty cell
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
# The single letters are Mattermost's.
_PUBLIC = re.compile(r"(web)?public(channel|group|supergroup|room|stream|chat)?|open|o")
_PRIVATE = re.compile(
    r".*(private|direct|personal|secret|confidential|inviteonly|closed|restricted).*"
    r"|(group|mp)?(dm|im|pm)s?|group(chat)?|one(on|to)one|1(on|to)?1|[dgp]"
)
_NESTED_NAMES = (
    *("display_name", "displayName", "nickname", "real_name", "full_name", "name", "username"),
    *("first_name", "id"),
)
_FIELDS = frozenset({"is_private", "is_public", "visibility", "conversation_type", "holder"})


@lru_cache(maxsize=256)
def are_message_fields(names: tuple[str, ...]) -> bool:
    columns = _columns(names)
    if "content" not in columns:
        return columns.keys() >= {"id", "created_at", "deleted"}
    return bool(columns.keys() & {"created_at", "author", "id"})


def fields_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the record's values under the keys of NAMES."""
    fields = {}
    for field, names in _columns(tuple(record)).items():
        for name in names:
            value = fields[field] = record[name]
            if value is not None and value != "":
                break
    return fields


def unknown_fields(record: Mapping[str, Any]) -> tuple[str, ...]:
    """Name the record's fields that may hold its text, other than as a plain `content`."""
    columns = _columns(tuple(record))
    known = {name for field in columns.keys() - {"content", "files"} for name in columns[field]}
    return other_fields(record, known | ({"uid", "ref"} if LISTED in record else set()))


def name_in(value: object) -> str:
    """Return the name of a person or a conversation, given by itself or in an object."""
    if isinstance(value, dict):
        return next(filter(None, (label(value.get(name)) for name in _NESTED_NAMES)), "")
    return label(value)


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> dict[str, list[str]]:
    plain = {plain_name(name): name for name in reversed(names)}
    found = {
        field: [plain[alias] for alias in aliases.replace("_", "").split() if alias in plain]
        for field, aliases in NAMES.items()
    }
    return {field: names for field, names in found.items() if names}


def stated_privacy(fields: Mapping[str, Any], kind: object = None) -> bool | None:
    """Return True for private, False for public, or None if nothing is stated.

    `kind` is a conversation's own `type`. Where statements disagree, private wins.
    """
    named = fields.get("conversation_name")
    if not (kind or isinstance(named, dict) or fields.keys() & _FIELDS):
        return None
    statements = {*_statements(fields), _by_kind(kind)}
    if isinstance(named, dict):
        statements |= {*_statements(fields_of(named)), _by_kind(named.get("type"))}
    return True if True in statements else False if False in statements else None


def _statements(fields: Mapping[str, Any]) -> Iterator[bool | None]:
    """Yield what each field states. A value that cannot be read counts as private."""
    for name, when_public in (("is_private", False), ("is_public", True)):
        if flag := _word(fields.get(name)):
            yield _BOOLEANS.get(flag) is not when_public
    for name in ("visibility", "holder"):
        if word := _word(fields.get(name)):
            yield _by_kind(word) is not False
    yield _by_kind(fields.get("conversation_type"))


def _by_kind(value: object) -> bool | None:
    """Return whether a word means private, or None for one such as "text" that says neither."""
    word = re.sub(r"[\W_]", "", _word(value))
    return True if _PRIVATE.fullmatch(word) else False if _PUBLIC.fullmatch(word) else None


def _word(value: object) -> str:
    word = str(value) if isinstance(value, bool | dict | list) else label(value)
    return "" if word in NO_VALUE else word.lower()
