"""Checks posts and spools them to a file, so that reading needs no lock and little memory."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Container
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from types import TracebackType
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.ids import digest, message_key, moment_family
from stack_pipeline.core.post import ATTACHMENT, UNKNOWN_AUTHOR, Items, Place, Post, SetAside
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.own_posts import is_own_post
from stack_pipeline.ingest.parsing.times import in_utc
from stack_pipeline.ingest.unread import Tally
from stack_pipeline.store.archive.postponing import latest_accepted_day

_DIRECTION_MARKS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_RECORD_CHARACTERS = 10_000
_MAX_REACTIONS = 2**31 - 1  # what the column holds


class Spool:
    """Writes posts and set-aside records to two JSON lines files, which the merge loads."""

    def __init__(self, folder: Path, zone: ZoneInfo) -> None:
        self.posts_file = folder / "posts.jsonl"
        self.set_aside_file = folder / "set_aside.jsonl"
        self.posts = 0
        self.set_aside = 0
        self.last_reason = ""
        self.sources: list[str] = []  # A post's part counts these, from 1.
        self.places: set[Place] = set()
        self.zone = zone
        self._latest_day = latest_accepted_day()

    def __enter__(self) -> Self:
        self._posts = self.posts_file.open("wb")
        self._set_aside = self.set_aside_file.open("wb")
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._posts.close()
        self._set_aside.close()

    def add(self, source: str, items: Items, code_page: str | None = None) -> Tally:
        """Add one file's items in order. `code_page` is its encoding, unless that is Unicode."""
        self.sources.append(source)
        repeats: Counter[str] = Counter()
        tally = Tally(source)
        for item in items:
            if not isinstance(item, Place):
                tally.count(item)
            if isinstance(item, SetAside):
                self._add_set_aside(source, item)
            elif isinstance(item, Place):
                self.places.add(Place(clean(item.id), item.is_private, clean(item.name)))
            elif is_own_post(item):
                continue
            elif limits.is_plausible(item.created_at):
                row = self._row(source, item, repeats)
                self._posts.write(_line(row | {"code_page": code_page} if code_page else row))
                self.posts += 1
            else:
                reason = f"its time, in the year {item.created_at.year}, cannot be right"
                record = {
                    "created_at": item.created_at,
                    "author": item.author,
                    "text": item.content,
                }
                origin = (item.author, item.conversation_id, item.author_id)
                self._add_set_aside(source, SetAside(f"id {item.id}", reason, record, *origin))
        return tally

    def drop_blanks(self, files: Container[str]) -> None:
        """Drop the blank messages of these files. Call it after closing the spool."""
        parts = {part for part, file in enumerate(self.sources, start=1) if file in files}
        kept = self.posts_file.with_suffix(".kept")
        with self.posts_file.open("rb") as lines, kept.open("wb") as written:
            for line in lines:
                row = json.loads(line)
                if not (row["part"] in parts and "is_blank" in row):
                    written.write(line)
        kept.replace(self.posts_file)

    def _row(self, source: str, post: Post, repeats: Counter[str]) -> dict[str, Any]:
        """Check a post and return its row for the table `posts`."""
        check_sizes(source, post)
        own_id, conversation = clean(post.id), clean(post.conversation_id)
        author, moment = display_name(post.author), in_utc(post.created_at, self.zone)
        content = _stored_text(post.content)
        if post.id_scope == "moment":
            family, prefix = self._family_and_id_prefix(post)
            repeats[prefix] += 1
            own_id = f"{prefix}-{repeats[prefix]}"
            key = message_key(conversation, own_id)
        else:
            key = family = message_key(conversation, own_id)
        row = {
            "sequence": self.posts,
            "part": len(self.sources),
            "kind": post.kind,
            "id_scope": post.id_scope,
            "family": family,
            "key": key,
            "id": own_id,
            "created_at": moment.replace(tzinfo=None),
            "on_wall_clock": post.created_at.tzinfo is None,
            "day": moment.astimezone(self.zone).date(),
            "author": author,
            "content": content,
            "conversation_id": conversation,
            "conversation_name": display_name(post.conversation_name),
            "is_bot": post.is_bot,
        }
        for name in ("author_id", "thread_id", "reply_to", "thread_title"):
            if value := getattr(post, name):
                row[name] = clean(value)
        if post.answers:
            row["reply_to"] = f"{self._family_and_id_prefix(post.answers)[1]}-1"
        if post.formerly:
            row["former_author"] = display_name(post.formerly.author)
            row["former_content"] = _stored_text(post.formerly.content)
            row["former_conversation"] = clean(post.formerly.conversation)
        if post.is_blank:
            row["is_blank"] = True
            # In a user's own records, an empty text with nothing beside it may be an erasure.
            row["lacks_text"] = bool(post.unread) or post.id_scope == "global"
        if post.may_move:
            row["may_move"] = True
        if post.is_inferred:
            row["is_inferred"] = True
        if post.edit_id:
            row["edit_key"] = message_key(conversation, clean(post.edit_id))
        if swapped := _with_day_as_month(post.created_at):
            row["swapped_at"] = in_utc(swapped, self.zone).replace(tzinfo=None)
            row["swapped_day"] = swapped.date()
            if post.id_scope == "moment":
                row["swapped_family"] = moment_family(conversation, swapped, author, clean(post.id))
        if post.reactions is not None:
            row["reactions"] = min(max(post.reactions, 0), _MAX_REACTIONS)
        if post.is_private is not None:
            self.places.add(Place(conversation, post.is_private))
        if post.in_private_thread and post.thread_id:
            self.places.add(Place(clean(post.thread_id), is_private=True))
        if post.is_resolved is not None:
            row["is_resolved"] = post.is_resolved
        if post.thread_id and post.names_root:
            row["root_key"] = message_key(conversation, clean(post.thread_id))
        if post.url and post.url.startswith(("https://", "http://")):
            row["url"] = clean(post.url)
        # An edit from the future would outrank every real one.
        latest = max(self._latest_day, post.created_at.date())
        if (
            post.edited_at
            and limits.is_plausible(post.edited_at)
            and post.edited_at.date() <= latest
        ):
            row["edited_at"] = in_utc(post.edited_at, self.zone).replace(tzinfo=None)
        return row

    def _family_and_id_prefix(self, post: Post) -> tuple[int, str]:
        """Return the family of a post that has no id, and the start of the id that it gets."""
        # A wall clock stays as written, so that correcting the zone does not double the chat.
        written = post.created_at.astimezone(UTC) if post.created_at.tzinfo else post.created_at
        conversation, content = clean(post.conversation_id), _stored_text(post.content)
        family = moment_family(conversation, written, display_name(post.author), clean(post.id))
        # Only equal texts are counted, so an export may begin in the middle of a minute.
        return family, digest(family, ATTACHMENT if content.startswith(ATTACHMENT) else content)

    def _add_set_aside(self, source: str, item: SetAside) -> None:
        record = item.record
        if not isinstance(record, str):
            record = json.dumps(record, ensure_ascii=False, default=str)
        row = {
            "hash": digest(item.place, record),
            "source": source,
            "place": item.place,
            "reason": item.reason,
            "record": record,
            "author": display_name(item.author),
            "conversation_id": item.conversation_id,
        }
        if item.author_id:
            row["author_id"] = item.author_id
        self._set_aside.write(_line({k: clean(v[:_MAX_RECORD_CHARACTERS]) for k, v in row.items()}))
        self.set_aside += 1
        self.last_reason = f"{item.place}: {item.reason}"


def _with_day_as_month(clock: datetime) -> datetime | None:
    """Return the time with day and month swapped, or None if that changes nothing."""
    if clock.tzinfo or clock.day > 12 or clock.day == clock.month:
        return None
    return clock.replace(day=clock.month, month=clock.day)


def check_sizes(source: str, post: Post) -> None:
    """Raise an InputError if the post's text or one of its names is over the limit."""
    if len(post.content) > limits.MESSAGE_CHARACTERS:
        raise InputError(
            f"{source}: a message is over the limit of {limits.MESSAGE_CHARACTERS:,} characters"
        )
    names = (post.id, post.author, post.author_id, post.conversation_id, post.conversation_name)
    for name in (*names, post.thread_id, post.reply_to, post.thread_title, post.url):
        if name and len(name) > limits.NAME_CHARACTERS:
            raise InputError(
                f"{source}: a name or id exceeds the limit of {limits.NAME_CHARACTERS:,} characters"
            )


def _line(row: dict[str, Any]) -> bytes:
    return to_json(row) + b"\n"  # The standard library is much slower.


def _stored_text(text: str) -> str:
    return clean(text).replace("\r\n", "\n")


def clean(text: str) -> str:
    """Remove NUL characters and replace lone surrogates, which the database cannot hold."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=4096)
def display_name(name: str) -> str:
    """Normalise a name's spaces, accents and direction marks."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", _DIRECTION_MARKS.sub("", name))
    return " ".join(clean(name).split()) or UNKNOWN_AUTHOR
