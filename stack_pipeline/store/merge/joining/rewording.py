"""Says why two copies of one message, by one author and of one time, may differ in their words."""

import re
from collections import Counter

from stack_pipeline.store.merge.joining.chats import Copy
from stack_pipeline.store.merge.pairing import differ_by_redaction, is_change

_WORDS_IN_A_NAME = 3
_DOCUMENT = re.compile(r".{1,250}\.\w{2,8}( • .{1,30})?")  # its name, and how many pages it has
_PLACE = re.compile(r"[^:]{1,30}: ?(https://maps\.google\.com/\S+)")


def are_both_gone(post: Copy, other: Copy) -> bool:
    return post.is_gone and other.is_gone


def are_same_file(post: Copy, other: Copy) -> bool:
    """Phones name a file differently, and some leave its caption out with it."""
    if other.is_gone:
        return post.has_file and None in other.row["text_hashes"]
    if not (post.has_file and other.has_file):
        return False
    return any(not one.words or _DOCUMENT.fullmatch(one.words) for one in (post, other))


def are_same_place(post: Copy, other: Copy) -> bool:
    """Each phone has its own word before the link."""
    own, others = (_PLACE.fullmatch(one.words) for one in (post, other))
    return bool(own and others and own[1] == others[1])


def differ_by_mentions(post: Copy, other: Copy) -> bool:
    """One side may have a number or a user name where the other has a name of a few words."""
    if "@" not in post.words:
        return False
    own, others = (Counter(w for w in one.words.split() if "@" not in w) for one in (post, other))
    differing = (own - others) + (others - own)
    is_of_names = not any(word[0].islower() for word in differing)
    most = _WORDS_IN_A_NAME * post.words.count("@")
    return "@" in other.words and is_of_names and differing.total() <= most


def differ_by_change(post: Copy, other: Copy) -> bool:
    """One was edited, redacted or deleted. A tombstone's hash may be of other mentions."""
    if is_change(post.row) or other.row["edited_at"]:
        return True
    if other.is_gone:
        return None in other.row["text_hashes"] or not other.is_stored or "@" in post.words
    return differ_by_redaction(post.row, other.row)


def differ_by_rendering(post: Copy, other: Copy) -> bool:
    """The app writes a poll or a place in the phone's language. A tombstone's words are unknown.

    This is weak, so it counts only where neither side can have missed a message.
    """
    own, others = set(post.words.split()), set(other.words.split())
    is_rendered = "\n" in post.row["content"] or "://" in post.words
    return other.is_gone or (is_rendered and 3 * len(own & others) >= len(own | others))


# The most reliable comes first.
RULES = (are_both_gone, are_same_file, are_same_place, differ_by_mentions, differ_by_change)
