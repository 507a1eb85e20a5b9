"""Rewrites a file's posts so that the merge finds them in the chat that the file has joined."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import timedelta
from zoneinfo import ZoneInfo

from stack_pipeline.core.ids import message_key
from stack_pipeline.store.archive.identity import FORGOTTEN_AUTHOR
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.merge.joining.aligning import offset_between
from stack_pipeline.store.merge.joining.chats import (
    DAY,
    DISTINCTIVE_LENGTH,
    MINUTE,
    Chat,
    Copy,
    shifted_key,
)
from stack_pipeline.store.merge.joining.judging import is_own
from stack_pipeline.store.merge.pairing import JOINED, differ_by_redaction

_IDENTITY = ("id", "author", "conversation_id", "conversation_name", "is_bot")
_REFERENCES = ("thread_id", "reply_to")
# These point the earlier steps of a merge at other messages.
_NO_OTHER_READING = dict.fromkeys(("swapped_at", "swapped_day", "swapped_family"))


class Rewriter:
    """Works out the rows of one file's posts. `pairs` has the known copy of each that has one."""

    def __init__(
        self, file: Chat, target: Chat, pairs: Mapping[Copy, Copy], zone: ZoneInfo
    ) -> None:
        self._file, self._target, self._pairs, self._zone = file, target, pairs, zone
        self._twins = {post: other for post, other in pairs.items() if not is_own(post, other)}
        own = [offset_between(post, other) for post, other in pairs.items() if is_own(post, other)]
        # The file's own messages are stored at another time, so the user is correcting a setting.
        self._is_correction = 2 * sum(map(bool, own)) > len(own) >= min(len(pairs), 2) > 0
        self._is_correction |= any(abs(offset_between(*pair)) >= DAY for pair in pairs.items())
        self._ids = {p.row["id"]: o.row["id"] for p, o in self._twins.items() if o.row["id"]}
        self._ids |= {
            post.row["thread_id"]: other.row["thread_id"]
            for post, other in self._twins.items()
            if post.row["thread_id"] and other.row["thread_id"]
        }
        # Where nothing is joined, a new name is a person's own change of it.
        self._people = _people(pairs) if self._twins or target.id != file.id else {}

    def rows(self) -> tuple[dict[Copy, Row], list[Row]]:
        """Return each post's row, and the rows of those that take a stored message over."""
        rows, takeovers = {}, []
        before, after = (
            self._neighbours(self._file.copies),
            self._neighbours(self._file.copies[::-1]),
        )
        for post in self._file.copies:
            other = self._twins.get(post)
            if other and self._takes_over(post, other):
                rows[post] = post.row | {"key": other.row["key"]}
                takeovers.append(rows[post])
                continue
            row = post.row if is_richer(self._file) else self._with_known_references(post)
            if other:
                rows[post] = self._as_twin(post, other, row)
            elif post in self._pairs:
                rows[post] = row
            else:
                rows[post] = self._as_new(post, row, before.get(post), after.get(post))
        return rows, takeovers

    def _takes_over(self, post: Copy, other: Copy) -> bool:
        """Check whether the post has what the stored copy lacks: an id, or a zone."""
        if not other.is_stored:
            return False
        is_zoned = not post.row["on_wall_clock"] and self._file.app == "records"
        return is_richer(self._file) or (is_zoned and bool(offset_between(post, other)))

    def _neighbours(self, posts: list[Copy]) -> dict[Copy, Copy]:
        """Map each post to the nearest one before it that has a copy."""
        nearest, last = {}, None
        for post in posts if self._twins else ():
            if last:
                nearest[post] = last
            last = post if post in self._pairs else last
        return nearest

    def _with_known_references(self, post: Copy) -> Row:
        row = dict(post.row)
        for name in _REFERENCES:
            if row[name]:
                row[name] = self._ids.get(row[name]) or post.id_in(self._target.id, row[name])
        if row["root_key"]:
            row["root_key"] = message_key(self._target.id, row["thread_id"])
        return row

    def _as_twin(self, post: Copy, other: Copy, row: Row) -> Row:
        """Give the post the copy's identity, and its text too unless the post changes that."""
        known = other.row
        row = row | _NO_OTHER_READING | {name: known[name] for name in ("key", "family")}
        row |= {name: known[name] for name in _IDENTITY if known[name]} | {"id_scope": JOINED}
        row |= {name: None for name in (*_REFERENCES, "author_id") if known[name]}
        shift = offset_between(post, other) if self._is_correction else 0
        row |= self._at(other, shift)
        if post.row["edited_at"] == post.row["created_at"]:  # It says that, and not when.
            row["edited_at"] = known["edited_at"] or row["created_at"]
        if not (post.is_gone or other.is_gone or self._changes_text(post, other)):
            row |= {"content": known["content"], "edited_at": known["edited_at"]}
        return row

    def _changes_text(self, post: Copy, other: Copy) -> bool:
        if post.row["edited_at"]:
            return post.words != other.words or not other.row["edited_at"]
        has_same_id = post.family_in(other.row["conversation_id"]) == other.row["family"]
        is_reworded = has_same_id and post.words != other.words
        return is_reworded or differ_by_redaction(post.row, other.row)

    def _as_new(self, post: Copy, row: Row, before: Copy | None, after: Copy | None) -> Row:
        """Put a post that has no copy into the chat, by its clock and with its names."""
        target = self._target
        if target.is_forgotten:
            return row | {"author_id": FORGOTTEN_AUTHOR}
        if is_richer(self._file):
            return row
        row = row | self._people.get(post.person, {})
        if target.id != self._file.id:
            row |= {
                "conversation_id": target.id,
                "conversation_name": target.name or self._file.name,
            }
            if row["id_scope"] != "moment":
                row["id"] = post.id_in(target.id)
                row["key"] = row["family"] = post.family_in(target.id)
            if self._file.id in target.threads:
                of_thread = (one.row for one in self._pairs.values() if one.row["thread_title"])
                title = next(of_thread, row)["thread_title"]
                row |= {"thread_id": self._file.id, "thread_title": title}
        if not (near := before or after) or self._is_correction:
            return row
        ahead = offset_between(near, self._pairs[near]) if row["on_wall_clock"] else 0
        time = post.time - ahead
        # One side has no seconds, and the messages of a minute must keep their order.
        for neighbour, choose in ((after, min), (before, max)):
            other = self._pairs[neighbour] if neighbour else None
            if other and time // MINUTE == other.time // MINUTE:
                time = choose(time, other.time) if MINUTE in (post.step, other.step) else time
        row |= self._at(post, time - post.time)
        if row["edited_at"] == post.row["created_at"]:
            row["edited_at"] = row["created_at"]
        if ahead and row["id_scope"] == "moment":
            # Under its own family, the next import would move it back to the file's clock.
            row |= {name: shifted_key(target.id, row[name]) for name in ("key", "family")}
            row |= _NO_OTHER_READING | {"id": f"z{row['id']}"}
        return row

    def _at(self, copy: Copy, later: int) -> Row:
        moment = copy.row["created_at"] + timedelta(milliseconds=later)
        return {"created_at": moment, "day": moment.astimezone(self._zone).date()}


def is_richer(file: Chat) -> bool:
    """Check whether a file has ids that later imports or syncs will refer to."""
    return file.app in ("discord", "records") and file.copies[0].number is not None


def _people(pairs: Mapping[Copy, Copy]) -> dict[str, Row]:
    """Map each of the file's authors to the name and id that the chat has for them."""
    votes: defaultdict[str, Counter[tuple[str | None, str | None]]] = defaultdict(Counter)
    for post, other in pairs.items():
        is_sure = post.is_by_author_of(other) or len(post.words) >= DISTINCTIVE_LENGTH
        if other.row["author"]:
            votes[post.person][other.row["author"], other.row["author_id"]] += 1 + is_sure
        elif other.row.get("is_author_forgotten"):
            votes[post.person][None, FORGOTTEN_AUTHOR] += 2
    return {
        person: {
            name: value
            for name, value in zip(("author", "author_id"), names.most_common(1)[0][0], strict=True)
            if value
        }
        for person, names in votes.items()
        if max(names.values()) > 1  # One "ok" may have been another person's.
    }
