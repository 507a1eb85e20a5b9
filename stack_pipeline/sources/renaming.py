"""Recognises a known conversation in a file with another name, by the messages that they share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from stack_pipeline.sources import limits
from stack_pipeline.sources.pairing import text_hash
from stack_pipeline.sources.post import NAMED_BY_GUESS, Items, Post
from stack_pipeline.sources.staging import clean, display_name
from stack_pipeline.sources.times import in_utc

Mark = tuple[datetime, str, str]  # a message's time, and hashes of its author and its text

_SHARED_DESPITE_NAMES = 20  # People do send the same few lines to two groups.


@dataclass(slots=True)
class Known:
    name: str
    marks: set[Mark] = field(default_factory=set)


class Renamings:
    """`stored` gives the archive's conversations between two times, by id."""

    def __init__(
        self, zone: ZoneInfo, stored: Callable[[datetime, datetime], dict[str, Known]]
    ) -> None:
        self._zone = zone
        self._stored = stored
        self._read: dict[str, Known] = {}

    def followed(self, items: Items) -> Items:
        """One file's items, moved into the conversation that they continue, if there is one."""
        all_items = list(items)
        posts = [item for item in all_items if isinstance(item, Post)]
        if marks := {self._mark(post) for post in posts if _can_match(post)}:
            own_id, name = posts[0].conversation_id, posts[0].conversation_name
            known = [*self._stored(min(marks)[0], max(marks)[0]).items(), *self._read.items()]
            matches = [
                (other_id == own_id, len(marks & other.marks), other_id, other.name or name)
                for other_id, other in known
                if _is_same(marks, other.marks, own_id, other_id)
            ]
            *_, own_id, name = max(matches, default=(False, 0, own_id, name))
            self._read.setdefault(own_id, Known(name)).marks |= marks
            for post in posts:
                post.conversation_id, post.conversation_name = own_id, name
        yield from all_items

    def _mark(self, post: Post) -> Mark:
        author, text = display_name(post.author), clean(post.content)
        return in_utc(post.created_at, self._zone), text_hash(author), text_hash(text)


def _can_match(post: Post) -> bool:
    return post.kind == "message" and not post.edited_at and limits.is_plausible(post.created_at)


def _is_same(ours: set[Mark], theirs: set[Mark], *ids: str) -> bool:
    """Whether they agree on most of the time that both cover."""
    shared = len(ours & theirs)
    is_guess = any(one.startswith(NAMED_BY_GUESS) for one in ids)
    if shared < (1 if is_guess or ids[0] == ids[1] else _SHARED_DESPITE_NAMES):
        return False
    start, end = max(min(ours)[0], min(theirs)[0]), min(max(ours)[0], max(theirs)[0])
    return 2 * shared > min(sum(start <= m[0] <= end for m in side) for side in (ours, theirs))
