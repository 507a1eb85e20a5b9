"""Matches posts to stored messages in formats without ids, and recognises redacted texts."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from hashlib import md5

from stack_pipeline.core.post import ATTACHMENT
from stack_pipeline.store.archive.unnamed import MENTIONED_ID
from stack_pipeline.store.db.database import Row

JOINED = "joined"  # the `id_scope` of a post that has been given the key of its stored copy

_REMOVED = r"(?:removed|deleted|redacted|censored|erased|retracted|scrubbed)"
_PHRASE = rf" ?(?:\w{{1,20}} ){{0,4}}{_REMOVED}(?:[ :_-][\w :-]{{0,60}})?"
_REDACTION = re.compile(
    rf"\[{_PHRASE}\]|<{_PHRASE}>|\*{{3}}{_REMOVED}\*{{3}}|█+|(?-i:\bREDACTED\b)"
    # In running text these two are ordinary words.
    rf"|\A\((?:message )?{_REMOVED}\)\Z|\A(?:this )?message (?:was |has been ){_REMOVED}\.?\Z",
    re.IGNORECASE,
)


def text_hash(text: str) -> str:
    """Return the same hash as SQL's md5."""
    return md5(text.encode(), usedforsecurity=False).hexdigest()


@dataclass(slots=True, eq=False)
class Member:
    """One known message of a family, which may have been deleted or forgotten."""

    key: int
    created_at: datetime
    author_hash: str
    row: Row | None  # None once it is deleted or forgotten
    past_texts: set[str | None] = field(default_factory=set)
    is_forgotten: bool = False
    inferred_deletion: list[Row] = field(default_factory=list)  # its rows in `past_texts`

    def has_had_text(self, post: Row) -> bool:
        if self.row and self.row["content"] == post["content"]:
            return True
        return bool(self.past_texts) and text_hash(post["content"]) in self.past_texts

    @property
    def was_changed(self) -> bool:
        """Whether an export may hold it in words that the archive never saw."""
        if self.row:
            return self.row["edited_at"] is not None
        return not self.is_forgotten or None in self.past_texts


def is_change(post: Row) -> bool:
    return post["kind"] == "deletion" or post["edited_at"] is not None


def are_attachments(post: Row, row: Row | None) -> bool:
    """Check whether both are attachments and one has no name, as in an export without media."""
    texts = [post["content"], row["content"] if row else ""]
    is_bare = any(text.startswith(f"{ATTACHMENT}]") for text in texts)
    return is_bare and all(text.startswith(ATTACHMENT) for text in texts)


def lacks_names_of(post: Row, row: Row) -> bool:
    """Check whether a Slack post is the stored text, but with ids where that mentions names."""
    parts = re.split(MENTIONED_ID, post["content"]) if post["id"].startswith("slack-") else []
    first, *between = parts[::2] or [""]
    if not between or not row["content"].startswith(f"{first}@"):
        return False
    position = len(first)
    for part in between[:-1]:
        if (found := row["content"].find(f"{part}@", position + 1)) < 0:
            return False
        position = found + len(part)
    has_fewer_ids = len(re.findall(MENTIONED_ID, row["content"])) < len(between)
    return has_fewer_ids and bool(row["content"][position + 1 :].endswith(between[-1]))


def differ_by_redaction(post: Row, row: Row | None) -> bool:
    """Check whether one of the two texts is the other with a part redacted."""
    texts = (post["content"], row["content"]) if row else None
    return texts is not None and (is_redacted_from(*texts) or is_redacted_from(*reversed(texts)))


# The most reliable rule comes first.
_MATCH_RULES: tuple[Callable[[Row, Member], bool], ...] = (
    lambda post, member: post["kind"] != "deletion" and member.has_had_text(post),
    lambda post, member: post["kind"] == "deletion" and not member.row,
    lambda post, member: are_attachments(post, member.row),
    lambda post, member: differ_by_redaction(post, member.row),
    lambda post, member: is_change(post) or member.was_changed,
)


def match_posts(posts: Sequence[Row], members: Sequence[Member]) -> dict[int, Member]:
    """Match posts and members of one author and time. Return the members by post sequence."""
    by_text: defaultdict[str | None, list[Member]] = defaultdict(list)
    for member in reversed(members):
        by_text[member.row["content"] if member.row else None].append(member)
    paired = {
        post["sequence"]: by_text[post["content"]].pop()
        for post in posts
        if post["kind"] != "deletion" and by_text[post["content"]]
    }
    taken = set(paired.values())
    # A file with dates but no times has long moments, so plain texts are not compared.
    with_history = [
        member
        for member in members
        if member.past_texts
        or member.was_changed
        or (member.row and has_redaction(member.row["content"]))
    ]
    for rule in _MATCH_RULES:
        for post in posts:
            if post["sequence"] not in paired:
                text = post["content"]
                is_plain = not (
                    is_change(post) or text.startswith(ATTACHMENT) or has_redaction(text)
                )
                free = (m for m in (with_history if is_plain else members) if m not in taken)
                if match := next((member for member in free if rule(post, member)), None):
                    paired[post["sequence"]] = match
                    taken.add(match)
    return paired


def has_redaction(text: str) -> bool:
    """Check for a mark such as "[removed]" that a moderator or a tool left in the text."""
    return len(_split_at_redactions(text)) > 1


def is_redacted_from(redacted: str, whole: str) -> bool:
    """Check whether `redacted` is `whole` with marks in place of some of it."""
    return _matches(redacted, whole) and not _matches(whole, redacted)


@lru_cache(maxsize=4096)  # Where a file has no ids, each text of a moment meets every other.
def _split_at_redactions(text: str) -> tuple[str, ...]:
    return tuple(_REDACTION.split(text.strip()))


def _matches(redacted: str, whole: str) -> bool:
    first, *others = _split_at_redactions(redacted)
    whole = whole.strip()
    if not others or not whole.startswith(first):
        return False
    reached = len(first)
    for kept in others[:-1]:
        if (found := whole.find(kept, reached)) < 0:
            return False
        reached = found + len(kept)
    return whole[reached:].endswith(others[-1])
