"""Decides what posts mean for the messages that the archive knows under the same id.

Messages that an id alone does not tell apart form a family: those of one moment in a format
without ids, and those of two files that both count from 1. Most families have one member.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import md5
from itertools import count, groupby
from operator import itemgetter
from typing import Any

from stack_pipeline.ids import message_key
from stack_pipeline.sources.post import ATTACHMENT

Row = dict[str, Any]

LEARNT_LATER = ("thread_id", "reply_to", "thread_title", "url")
_NEVER = datetime.min.replace(tzinfo=UTC)
_SAME_TIME = timedelta(seconds=1)
_ZONE_MISTAKE = timedelta(hours=14)


def text_hash(text: str) -> str:
    """The same as SQL's md5."""
    return md5(text.encode(), usedforsecurity=False).hexdigest()


@dataclass(slots=True, eq=False)
class Member:
    key: int
    created_at: datetime
    author_hash: str
    row: Row | None  # None once it is deleted or forgotten
    past_texts: set[str | None] = field(default_factory=set)
    is_forgotten: bool = False

    def has_said(self, post: Row) -> bool:
        if self.row and self.row["content"] == post["content"]:
            return True
        return bool(self.past_texts) and text_hash(post["content"]) in self.past_texts

    @property
    def was_changed(self) -> bool:
        """Whether an export may hold it in words that the archive never saw."""
        if self.row:
            return self.row["edited_at"] is not None
        return not self.is_forgotten or None in self.past_texts


@dataclass(slots=True)
class Family:
    members: list[Member] = field(default_factory=list)
    new_past_texts: list[Row] = field(default_factory=list)
    key_of_post: dict[int, int] = field(default_factory=dict)  # by the post's sequence
    orphans: list[Row] = field(default_factory=list)  # edits of a message that is not here
    outcomes: Counter[str] = field(default_factory=Counter)

    def receive(self, posts: Iterable[Row]) -> None:
        """Apply posts, which come in the order of their files."""
        for _, group in groupby(posts, itemgetter("part")):
            of_file = list(group)
            if of_file[0]["id_scope"] == "moment":
                paired = _pair(of_file, self.members)
                for post in of_file:
                    self._apply(post, paired.get(post["sequence"]))
            else:
                for post in sorted(of_file, key=lambda post: post["kind"] != "message"):
                    self._apply(post, self._member_with_id(post))

    def _member_with_id(self, post: Row) -> Member | None:
        if post["id_scope"] == "global":
            return self.members[0] if self.members else None
        author = text_hash(post["author"])
        by_author = [member for member in self.members if member.author_hash == author]
        for member in self.members:
            same_time = abs(member.created_at - post["created_at"]) < _SAME_TIME
            if same_time and (member in by_author or member.has_said(post) or _is_change(post)):
                return member
        for member in by_author:
            is_near = abs(member.created_at - post["created_at"]) <= _ZONE_MISTAKE
            if (is_near or not member.row) and member.has_said(post):
                return member
        if len(self.members) == 1 and post["kind"] == "deletion" and not post["content"]:
            return self.members[0]
        # Some tools give an edited message the time of its edit.
        for member in by_author:
            edited_at = member.row["edited_at"] if member.row else None
            if post["edited_at"] == post["created_at"] or edited_at == member.created_at:
                return member
            if (post["edited_at"] or edited_at) and len(self.members) == 1:
                return member
        return None

    def _apply(self, post: Row, member: Member | None) -> None:
        if member is None and post["kind"] == "edit":
            self.orphans.append(post)
            outcome = "orphaned"
        elif member is None:
            member, outcome = self._admit(post)
        elif member.row is None:
            if post["kind"] != "deletion":
                self._remember(member, post, post["content"], "deleted")
            outcome = "forgotten" if member.is_forgotten else "known"
        elif post["kind"] == "deletion":
            self._remember(member, post, member.row["content"], "deleted")
            member.row, outcome = None, "deleted"
        else:
            outcome = self._update(member, member.row, post)
        if member and post["kind"] == "message":
            self.key_of_post[post["sequence"]] = member.key
        self.outcomes[outcome] += 1

    def _admit(self, post: Row) -> tuple[Member, str]:
        taken = {member.key for member in self.members}
        own_id, key = next(pair for pair in _ids(post) if pair[1] not in taken)
        member = Member(key, post["created_at"], text_hash(post["author"]), None)
        self.members.append(member)
        if post["kind"] == "deletion":
            self._remember(member, post, None, "deleted")
            return member, "unseen deletion"
        member.row = post | {"id": own_id, "key": key, "position": -1}
        return member, "new"

    def _update(self, member: Member, row: Row, post: Row) -> str:
        outcome = "known"
        ours, theirs = row["edited_at"] or _NEVER, post["edited_at"] or _NEVER
        newer, older = (post, row) if theirs > ours else (row, post)
        member.row = row = row | {name: newer[name] or older[name] for name in LEARNT_LATER}
        if row["content"] != post["content"]:
            says_less = _are_attachments(post, row) and len(post["content"]) < len(row["content"])
            if theirs > ours or (theirs == ours and not member.has_said(post) and not says_less):
                self._remember(member, post, row["content"], "replaced")
                row["content"], outcome = post["content"], "edited"
            else:
                self._remember(member, post, post["content"], "replaced")
        if theirs > ours:
            row["edited_at"] = post["edited_at"]
        shift = abs(post["created_at"] - row["created_at"])
        if post["on_wall_clock"] and shift >= timedelta(minutes=15) and not _is_change(post):
            # The same clock in another zone: the user has corrected the setting.
            row |= {"created_at": post["created_at"], "day": post["day"], "position": -1}
            member.created_at, outcome = post["created_at"], "edited"
        return outcome

    def _remember(self, member: Member, post: Row, text: str | None, fate: str) -> None:
        hashed = None if text is None else text_hash(text)
        if hashed not in member.past_texts:
            member.past_texts.add(hashed)
            self.new_past_texts.append(
                {
                    "family": post["family"],
                    "key": member.key,
                    "created_at": member.created_at,
                    "author_hash": member.author_hash,
                    "text_hash": hashed,
                    "fate": fate,
                }
            )


def _ids(post: Row) -> Iterator[tuple[str, int]]:
    """The ids and keys that a new message may take, the preferred first."""
    yield post["id"], post["key"]
    moment, _, number = post["id"].rpartition("-")
    for attempt in count(1):
        if post["id_scope"] == "moment":
            own_id = f"{moment}-{int(number) + attempt}"
            yield own_id, message_key(post["conversation_id"], own_id)
        else:
            distinct = f"{post['id']}\0{post['created_at']}\0{attempt}"
            yield post["id"], message_key(post["conversation_id"], distinct)


def _is_change(post: Row) -> bool:
    return post["kind"] == "deletion" or post["edited_at"] is not None


def _are_attachments(post: Row, row: Row | None) -> bool:
    """WhatsApp names a file, and may give its caption, only in an export with media."""
    texts = [post["content"], row["content"] if row else ""]
    is_bare = any(text.startswith(f"{ATTACHMENT}]") for text in texts)
    return is_bare and all(text.startswith(ATTACHMENT) for text in texts)


def _pair(posts: Sequence[Row], members: Sequence[Member]) -> dict[int, Member]:
    """Which known message each of a moment's posts is, by the post's sequence."""
    tests: tuple[Callable[[Row, Member], bool], ...] = (
        lambda post, member: post["kind"] != "deletion" and member.has_said(post),
        lambda post, member: post["kind"] == "deletion" and not member.row,
        lambda post, member: _are_attachments(post, member.row),
        lambda post, member: post["key"] == member.key and (_is_change(post) or member.was_changed),
        lambda post, member: _is_change(post) or member.was_changed,
    )
    free: dict[str, list[Member]] = {}
    for member in members:
        free.setdefault(member.author_hash, []).append(member)
    paired: dict[int, Member] = {}
    for test in tests:
        for post in posts:
            if post["sequence"] not in paired:
                candidates = free.get(text_hash(post["author"]), [])
                if match := next((member for member in candidates if test(post, member)), None):
                    candidates.remove(match)
                    paired[post["sequence"]] = match
    return paired


def interleave(stored: Sequence[int], incoming: Sequence[int]) -> list[int]:
    """One order for the keys of one moment, which keeps the order of both where it can."""
    known = set(stored)
    before: dict[int, list[int]] = {}
    waiting: list[int] = []
    for key in dict.fromkeys(incoming):
        if key in known:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [k for key in stored for k in (*before.get(key, ()), key)] + waiting
