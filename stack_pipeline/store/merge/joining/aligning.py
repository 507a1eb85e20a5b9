"""Pairs a file's posts with the copies of the same messages in another chat.

Texts that both have exactly once are the anchors. They show how far the clocks are apart and what
each side calls each person. The other posts are then paired by rules, the most reliable first.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain

from stack_pipeline.store.merge.joining.chats import DAY, MINUTE, SECOND, Chat, Copy
from stack_pipeline.store.merge.pairing import differ_by_redaction, is_change

_QUARTER = 15 * MINUTE  # All time zones are whole quarters of an hour apart.
_DRIFT = 2 * MINUTE  # between the clocks of two phones or loggers
_Rule = Callable[[Copy, Copy], bool]


class Alignment:
    """Starts with no pairs. `unplaced` are tombstones that may be from any conversation."""

    def __init__(self, file: Chat, chat: Chat, unplaced: Chat) -> None:
        self.file, self.chat = file, chat
        self.pairs: dict[Copy, Copy] = {}  # by post
        self.anchors: list[tuple[Copy, Copy]] = []
        span = file.copies[0].time - DAY, file.copies[-1].time + DAY
        self._others = chat.between(*span) + unplaced.between(*span)
        self._taken: set[Copy] = set()
        self._offsets: list[tuple[int, int]] = []  # from which time on the file is how far ahead
        self._people: set[tuple[str, str]] = set()
        self._words = {one.row["text_hashes"][0]: one.words for one in file.copies}

    def pair_own(self) -> None:
        """Pair the posts that the chat has under their own ids."""
        self._pair_by(self._is_own, lambda one: [one.row["key"]], at_any_time=not self.anchors)
        self._pair_by(
            lambda post, other: post.row["id_scope"] == "global" or self._has_text(post, other),
            lambda one: [one.row["family"]] if self._is_known_by_family(one) else [],
            at_any_time=not self.anchors,
        )

    def pair_exact(self) -> None:
        """Pair the posts whose author, time and words agree."""
        self._pair_by(self._is_by_same_person, self._texts)
        if self.file.app != "records":
            self._pair_by(self._is_same_instant)

    def pair_all(self) -> None:
        """Pair as many posts as can be, supposing that both are the same chat."""
        self.pair_own()
        self._pair_by(lambda post, other: post.family_in(self.chat.id) == other.row["family"])
        self.pair_exact()
        self._learn_people(self.pairs.items())
        known = {*chain(*self._people)}
        self._pair_by(lambda *both: not any(one.person in known for one in both), self._texts)
        self._learn_people(self.pairs.items())
        drift = _DRIFT if self.file.is_log and len(self.anchors) > 2 else 0
        self._pair_by(self._is_by_same_person, self._texts, drift)
        self.pair_reworded(drift)

    def pair_reworded(self, drift: int = 0) -> None:
        """Pair the posts of one author and time whose words differ for a known reason."""
        rules = (_are_same_file, _differ_by_mentions, _differ_by_change, self._are_alike_inside)
        for allowed in {0, drift}:
            for rule in rules:
                self._pair_by(
                    lambda *both, rule=rule: self._is_by_same_person(*both) and rule(*both),  # type: ignore[misc]
                    drift=allowed,
                )

    def find_anchors(self) -> None:
        posts, others = _unique(self.file.copies, self._texts), _unique(self._others, self._texts)
        found = [
            (post, others[words], offset)
            for words, post in posts.items()
            if words in others and (offset := self._zone_offset(post, others[words])) is not None
        ]
        # By chance, one text may recur some quarters of an hour later. Two in a row do not.
        beside = [None, *(offset for *_, offset in found), None]
        found = [one for n, one in enumerate(found) if one[2] in (0, beside[n], beside[n + 2])]
        self._learn_people((post, other) for post, other, _ in found)
        found = [one for one in found if self._is_by_same_person(*one[:2])]
        self.anchors = [(post, other) for post, other, _ in found]
        self._offsets = [(post.time, offset) for post, _, offset in found]

    def offsets_at(self, time: int) -> list[int]:
        """Return how far the file is ahead at this time. Where a clock changes, there are two."""
        index = bisect_right(self._offsets, (time, DAY))
        near = self._offsets[max(index - 1, 0) : index + 1]
        return list(dict.fromkeys(offset for _, offset in near)) or [0]

    def _zone_offset(self, post: Copy, other: Copy) -> int | None:
        offset = offset_between(post, other)
        drift = _DRIFT if self.file.is_log else 0
        is_near = abs(offset) < DAY and _is_same_time(post, other, offset, drift)
        return offset if is_near and _may_be_one(post, other) else None

    def _learn_people(self, pairs: Iterable[tuple[Copy, Copy]]) -> None:
        """Note what the chat calls each author. A name that is the same on both sides stays."""
        votes = Counter((post.person, other.person) for post, other in pairs)
        same = {own for own, others in votes if own == others}
        self._people |= {names for names in votes if not same.issuperset(names)}

    def _pair_by(
        self,
        rule: _Rule,
        groups: Callable[[Copy], Iterable[Hashable]] = lambda _: [None],
        drift: int = 0,
        at_any_time: bool = False,
    ) -> None:
        """Pair free posts with free copies of their time, that share a group and meet the rule."""
        if not (posts := [post for post in self.file.copies if post not in self.pairs]):
            return
        slots: defaultdict[Hashable, list[Copy]] = defaultdict(list)
        for other in self._others:
            for group in groups(other) if other not in self._taken else ():
                slots[group, at_any_time or other.time // MINUTE].append(other)
        for post in posts if slots else ():
            near = (
                (slot, other)
                for slot, offset in self._slots_of(post, groups(post), drift, at_any_time)
                for other in slots.get(slot, ())
                if other not in self._taken
                and (at_any_time or _is_same_time(post, other, offset, drift))
            )
            for slot, other in near:
                if _may_be_one(post, other) and rule(post, other):
                    self.pairs[post] = other
                    self._taken.add(other)
                    slots[slot].remove(other)
                    break

    def _slots_of(
        self, post: Copy, groups: Iterable[Hashable], drift: int, at_any_time: bool
    ) -> list[tuple[Hashable, int]]:
        if at_any_time:
            return [((group, True), 0) for group in groups]
        minutes = sorted(range(-drift // MINUTE, drift // MINUTE + 1), key=abs)
        return [
            ((group, (post.time - offset) // MINUTE + minute), offset)
            for group in groups
            for offset in self.offsets_at(post.time)
            for minute in minutes
        ]

    def _texts(self, copy: Copy) -> list[Hashable]:
        """List the words that a copy has, and those of the file that it has had."""
        past = (self._words.get(one) for one in copy.row["text_hashes"] if copy.is_stored)
        return [(copy_words,) for copy_words in {copy.words, *past} if copy_words]

    def _has_text(self, post: Copy, other: Copy) -> bool:
        return post.row["text_hashes"][0] in other.row["text_hashes"]

    def _is_own(self, post: Copy, other: Copy) -> bool:
        return bool(post.row["id_scope"] != "local") or self._is_retimed(post, other)

    def _is_known_by_family(self, copy: Copy) -> bool:
        return copy.row.get("id_scope") != "local"

    def _is_retimed(self, post: Copy, other: Copy) -> bool:
        """Check whether a post and a message that share a file's own id are one."""
        is_near = post.row["on_wall_clock"] or abs(post.time - other.time) < MINUTE
        return bool(is_near) and (post.person == other.person or self._has_text(post, other))

    def _is_by_same_person(self, post: Copy, other: Copy) -> bool:
        if post.person == other.person or (post.person, other.person) in self._people:
            return True
        return bool(post.row["author_id"] and post.row["author_id"] == other.row["author_id"])

    def _is_same_instant(self, post: Copy, other: Copy) -> bool:
        """Check for an app's own time, which is as good as an id whatever the words are."""
        if self.file.is_log or post.time != other.time or MINUTE in (post.step, other.step):
            return False
        is_nameless = other.is_gone or not (post.row["author_id"] and other.row["author_id"])
        return self._is_by_same_person(post, other) or bool(post.time % SECOND and is_nameless)

    def _are_alike_inside(self, post: Copy, other: Copy) -> bool:
        """Check for much the same words, as of a poll in two languages.

        Only between two anchors, where neither side can have missed a message.
        """
        if not self.anchors or not self.anchors[0][0].time < post.time < self.anchors[-1][0].time:
            return False
        own, others = set(post.words.split()), set(other.words.split())
        is_rendered = "\n" in post.row["content"] or "://" in post.words
        return other.is_gone or (is_rendered and 3 * len(own & others) >= len(own | others))


def offset_between(post: Copy, other: Copy) -> int:
    """Return the difference of their times, to the nearest that two time zones can have."""
    return round((post.time - other.time) / _QUARTER) * _QUARTER


def _is_same_time(post: Copy, other: Copy, offset: int, drift: int) -> bool:
    return -post.step - drift < post.time - offset - other.time < other.step + drift


def _may_be_one(post: Copy, other: Copy) -> bool:
    """Check that their source has not given them different ids."""
    if post.number is None or post.row["family"] == other.row["family"]:
        return True
    if other.row["id"]:
        return other.number in (None, post.number)
    # A tombstone has no id, but one with no family of its own had, unless its time was that.
    is_elsewhere = other.row["conversation_id"] != post.row["conversation_id"]
    return is_elsewhere or other.row["family"] != other.row["key"] or bool(other.time % SECOND)


def _unique(
    copies: Sequence[Copy], texts: Callable[[Copy], list[Hashable]]
) -> dict[Hashable, Copy]:
    found: dict[Hashable, Copy | None] = {}
    for copy in copies:
        for words in texts(copy):
            found[words] = None if words in found else copy
    return {words: copy for words, copy in found.items() if copy}


def _are_same_file(post: Copy, other: Copy) -> bool:
    """Phones name a file differently, and some leave its caption out with it."""
    if other.row["content"] is None:
        return post.has_file and None in other.row["text_hashes"]
    return post.has_file and other.has_file and not (post.words and other.words)


def _differ_by_mentions(post: Copy, other: Copy) -> bool:
    """One side may have a number or a user name where the other has a name of a few words."""
    if "@" not in post.words:
        return False
    if other.is_gone:
        return True
    own, others = ([w for w in one.words.split() if "@" not in w] for one in (post, other))
    differing = (Counter(own) - Counter(others)) + (Counter(others) - Counter(own))
    is_of_names = all(not word[0].islower() for word in differing)
    return "@" in other.words and is_of_names and differing.total() <= 3 * post.words.count("@")


def _differ_by_change(post: Copy, other: Copy) -> bool:
    if is_change(post.row) or other.row["edited_at"]:
        return True
    if other.is_gone:
        return None in other.row["text_hashes"] or other.row.get("kind") == "deletion"
    return differ_by_redaction(post.row, other.row)
