"""Applies posts to the known messages that have the same id.

Messages that an id alone does not tell apart form a family: those of one moment in a format without
ids, and those of two files that both count from 1. Most families have one member.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count, groupby
from operator import itemgetter

from stack_pipeline.core.ids import message_key
from stack_pipeline.core.post import UNKNOWN_AUTHOR
from stack_pipeline.store.archive.postponing import latest_accepted_day
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.merge.pairing import (
    JOINED,
    Member,
    are_attachments,
    differ_by_redaction,
    is_change,
    is_redacted_from,
    lacks_names_of,
    match_posts,
    text_hash,
)
from stack_pipeline.store.merge.retracting import RETRACTED

OPTIONAL_COLUMNS = ("thread_id", "reply_to", "thread_title", "url", "author_id")
_PAST = (
    *("family", "key", "created_at", "author_hash", "text_hash", "id_hash", "author_id_hash"),
    "conversation_hash",
)
_NOT_ABSENT = {"is_inferred": False, "arrival": None, "edited_at": None}
_NEVER = datetime.min.replace(tzinfo=UTC)
_LARGE_FAMILY = 50
_SAME_TIME = timedelta(seconds=1)
_ROUNDING = timedelta(minutes=1)
_ZONE_MISTAKE = timedelta(hours=14)


@dataclass(slots=True)
class Family:
    is_live: bool = False  # A sync shows how things stand now, but a file may be old.
    members: dict[int, Member] = field(default_factory=dict)  # by key
    _by_second: defaultdict[int, list[Member]] = field(default_factory=lambda: defaultdict(list))
    new_past_texts: list[Row] = field(default_factory=list)
    ended_deletions: set[int] = field(default_factory=set)  # keys whose deletion is over
    placed: list[Row] = field(default_factory=list)  # each post's sequence, key and outcome
    orphans: list[Row] = field(default_factory=list)  # edits of a message that is not here
    outcomes: Counter[str] = field(default_factory=Counter)

    def add(self, member: Member) -> None:
        self.members[member.key] = member
        self._by_second[_second(member.created_at)].append(member)

    def apply_posts(self, posts: Sequence[Row]) -> None:
        """Apply posts, which come in the order of their files."""
        joined = [post for post in posts if post["id_scope"] == JOINED]
        own = [post for post in posts if post["id_scope"] != JOINED]
        if own and own[0]["id_scope"] == "moment":
            for part, group in groupby(own, itemgetter("part")):
                taken = {post["key"] for post in joined if post["part"] == part}
                of_file = list(group)
                free = [member for key, member in self.members.items() if key not in taken]
                paired = match_posts(of_file, free)
                for post in of_file:
                    self._apply(post, paired.get(post["sequence"]))
        else:
            for post in sorted(own, key=lambda post: post["kind"] != "message"):
                self._apply(post, self._member_with_id(post))
        for post in joined:  # Their copies may have come with this import.
            self._apply(post, self.members.get(post["key"]))

    def _member_with_id(self, post: Row) -> Member | None:
        """Return the member that a post with this family's id is about, or None."""
        only = next(iter(self.members.values())) if len(self.members) == 1 else None
        if post["id_scope"] == "global":
            return only
        # A column called id may hold something else, and then a family has thousands of members.
        is_large = len(self.members) > _LARGE_FAMILY
        members = (
            self._by_second[_second(post["created_at"])] if is_large else [*self.members.values()]
        )
        author = text_hash(post["author"])
        for member in members:
            same_time = abs(member.created_at - post["created_at"]) < _SAME_TIME
            is_theirs = member.author_hash == author
            if same_time and (
                is_theirs
                or member.has_had_text(post)
                or is_change(post)
                or differ_by_redaction(post, member.row)  # The author's name may have gone too.
            ):
                return member
        if post["kind"] == "deletion" and post["author"] == UNKNOWN_AUTHOR:
            return only
        return next((m for m in members if m.author_hash == author and _is_retimed(post, m)), None)

    def _apply(self, post: Row, member: Member | None) -> None:
        if post["kind"] == "edit" and not (is_by_author := _is_by_author(post, member)):
            outcome = "orphaned" if is_by_author is None else "forged"
            self.orphans += [post] * (is_by_author is None)
        elif member is None:
            member, outcome = self._add_message(post)
        elif member.row is None:
            outcome = self._apply_to_deleted(member, post)
        elif post["kind"] == "deletion":
            self._delete(member, member.row, post)
            outcome = "deleted"
        else:
            outcome = self._update(member, member.row, post)
        if member and post["kind"] == "message":
            self.placed.append(
                {"sequence": post["sequence"], "key": member.key, "outcome": outcome}
            )
        self.outcomes[outcome] += 1

    def _add_message(self, post: Row) -> tuple[Member, str]:
        own_id, key = next(
            pair for pair in _candidate_ids(post, len(self.members)) if pair[1] not in self.members
        )
        member = Member(key, post["created_at"], text_hash(post["author"]), None)
        self.add(member)
        if post["kind"] == "deletion":
            if not post["is_inferred"]:
                self._add_past_text(member, post, None, "deleted")
            return member, "unseen deletion"
        member.row = post | {"id": own_id, "key": key, "position": -1}
        return member, "new"

    def _delete(self, member: Member, row: Row, post: Row) -> None:
        # It gets a row of its own, even if it has had this text before.
        past = _past_text(member, post, row["content"], "deleted")
        # By these, `forget` still finds it.
        past |= {"id_hash": text_hash(row["id"])}
        past |= {"author_id_hash": row["author_id"] and text_hash(row["author_id"])}
        if post["is_inferred"]:
            past |= {"is_inferred": True, "arrival": row.get("arrival")}
            past |= {"edited_at": row["edited_at"]}
            member.inferred_deletion = [past]
        member.row = None
        member.past_texts.add(past["text_hash"])
        self.new_past_texts.append(past)

    def _apply_to_deleted(self, member: Member, post: Row) -> str:
        """Apply a post about a deleted or forgotten message, and return the outcome."""
        is_inferred = bool(member.inferred_deletion) and not member.is_forgotten
        if post["kind"] == "deletion":
            if is_inferred and not post["is_inferred"]:
                self._end_inferred_deletion(member, "deleted")
        elif (
            is_inferred
            and post["kind"] == "message"
            and post["id_scope"] != JOINED
            and (self.is_live or _is_latest_version(post, member))
        ):
            arrival = member.inferred_deletion[0]["arrival"]
            member.row = post | {"key": member.key, "position": -1, "arrival": arrival}
            self._end_inferred_deletion(member, "replaced", except_hash=text_hash(post["content"]))
            return "restored"
        else:
            self._add_past_text(
                member, post, post["content"], "replaced" if is_inferred else "deleted"
            )
        return "forgotten" if member.is_forgotten else "known"

    def _end_inferred_deletion(
        self, member: Member, fate: str, except_hash: str | None = None
    ) -> None:
        """Give its past texts another fate, and drop the one with `except_hash`."""
        rows, member.inferred_deletion = member.inferred_deletion, []
        self.ended_deletions.add(member.key)
        self.new_past_texts = [row for row in self.new_past_texts if row not in rows] + [
            {name: row[name] for name in _PAST} | {"fate": fate} | _NOT_ABSENT
            for row in rows
            if row["text_hash"] != except_hash
        ]
        member.past_texts -= {except_hash} if except_hash else set()

    def _update(self, member: Member, row: Row, post: Row) -> str:
        """Update a stored message from a post, and return the outcome."""
        outcome = "known"
        ours, theirs = row["edited_at"] or _NEVER, post["edited_at"] or _NEVER
        newer, older = (post, row) if theirs > ours else (row, post)
        member.row = row = row | {name: newer[name] or older[name] for name in OPTIONAL_COLUMNS}
        if row["content"] == post["content"]:
            if theirs > ours or (theirs == ours and post["edit_key"]):
                row |= {name: post[name] for name in ("edited_at", "edit_key")}
        elif self._is_newer(post, row, member):
            self._add_past_text(member, post, row["content"], "replaced")
            row |= {name: post[name] for name in ("content", "edited_at", "edit_key")}
            outcome = "edited"
        else:
            self._add_past_text(member, post, post["content"], "replaced")
        shift = abs(post["created_at"] - row["created_at"])
        may_be_edit_time = post["id_scope"] != "moment" and is_change(post)
        # The same clock in another zone or date order: the user has corrected the setting.
        is_reread = post["on_wall_clock"] and shift >= timedelta(minutes=15)
        if (is_reread and not may_be_edit_time) or _corrects_future_date(post, row):
            row |= {"created_at": post["created_at"], "day": post["day"], "position": -1}
            member.created_at, outcome = post["created_at"], "edited"
        return outcome

    def _is_newer(self, post: Row, row: Row, member: Member) -> bool:
        """Check whether the post's text is later than the stored one."""
        ours, theirs = row["edited_at"] or _NEVER, post["edited_at"] or _NEVER
        if RETRACTED in (row["content"], post["content"]):
            return bool(row["content"] == RETRACTED)
        if post["lacks_text"]:
            return False
        if not row["content"] and post["id_scope"] == "global" and theirs >= ours:
            return True  # Formats 6 and 14 let a blank message replace this very text.
        if ours != theirs and (self.is_live or _NEVER not in (ours, theirs)):
            return theirs > ours
        # A removal is seldom dated, so one without a time may well follow an edit that has one.
        if differ_by_redaction(post, row):
            return is_redacted_from(post["content"], row["content"])
        if ours != theirs:
            return theirs > ours
        says_less = are_attachments(post, row) and len(post["content"]) < len(row["content"])
        says_less |= lacks_names_of(post, row)
        return not says_less and (self.is_live or not member.has_had_text(post))

    def _add_past_text(self, member: Member, post: Row, text: str | None, fate: str) -> None:
        past = _past_text(member, post, text, fate)
        if past["text_hash"] not in member.past_texts and text != RETRACTED:
            member.past_texts.add(past["text_hash"])
            self.new_past_texts.append(past)


def _past_text(member: Member, post: Row, text: str | None, fate: str) -> Row:
    known = {
        "family": post["family"],
        "key": member.key,
        "created_at": member.created_at,
        "author_hash": member.author_hash,
        "text_hash": None if text is None else text_hash(text),
        "fate": fate,
        "conversation_hash": text_hash(f"conversation {(member.row or post)['conversation_id']}"),
    }
    return dict.fromkeys(_PAST) | known | _NOT_ABSENT


def _is_by_author(edit: Row, member: Member | None) -> bool | None:
    """Check whether the message's author made the edit. Return None if that is not known yet.

    Only ids count, as anyone can take a name.
    """
    if member is None:
        return None
    if member.row is None or not edit["author_id"]:
        return True
    return member.row["author_id"] == edit["author_id"] if member.row["author_id"] else None


def _is_latest_version(post: Row, member: Member) -> bool:
    """Check whether a file has a deleted message as it was last seen, or later."""
    if any(text_hash(post["content"]) == row["text_hash"] for row in member.inferred_deletion):
        return True
    ours, theirs = member.inferred_deletion[0]["edited_at"], post["edited_at"] or _NEVER
    return bool(theirs > ours) if ours else not member.has_had_text(post)


def _is_retimed(post: Row, member: Member) -> bool:
    """Check whether a post with a member's id and author is that message at another time."""
    if member.has_had_text(post):
        error = _ZONE_MISTAKE if post["on_wall_clock"] else _ROUNDING
        readings = filter(None, (post["created_at"], post["swapped_at"]))
        is_near = any(abs(member.created_at - moment) <= error for moment in readings)
        return not member.row or is_near or _corrects_future_date(post, member.row)
    # Some tools give a deletion or an edit its own time, in place of the message's.
    if post["kind"] == "deletion" or post["edited_at"] == post["created_at"]:
        return bool(post["created_at"] > member.created_at)
    is_own_time = member.row is not None and member.row["edited_at"] == member.created_at
    return is_own_time and post["created_at"] < member.created_at


def _corrects_future_date(post: Row, row: Row) -> bool:
    return bool(post["kind"] == "message" and post["day"] <= latest_accepted_day() < row["day"])


def _candidate_ids(post: Row, taken: int) -> Iterator[tuple[str, int]]:
    """Yield the ids and keys that a new message may take, the preferred first."""
    yield post["id"], post["key"]
    words = post["id"].rpartition("-")[0]
    for attempt in count(1):
        if post["id_scope"] == "moment":
            own_id = f"{words}-{taken + attempt}"
            yield own_id, message_key(post["conversation_id"], own_id)
        else:
            distinct = f"{post['id']}\0{post['created_at']}\0{attempt}"
            yield post["id"], message_key(post["conversation_id"], distinct)


def _second(moment: datetime) -> int:
    """Return the second within the quarter of an hour, which no time zone changes."""
    return int(moment.timestamp()) % 900
