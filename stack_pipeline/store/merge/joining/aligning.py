"""Pairs a file's posts with the copies of the same messages in another chat.

Texts that both have exactly once are the anchors. They show how far the clocks are apart and what
each side calls each person. The other posts are then paired by rules, the most reliable first.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from stack_pipeline.store.merge.joining import rewording
from stack_pipeline.store.merge.joining.chats import DAY, MINUTE, SECOND, Chat, Copy

_QUARTER = 15 * MINUTE  # All time zones are whole quarters of an hour apart.
_DRIFT = 2 * MINUTE  # between the clocks of two phones or loggers
_MOMENT = 3 * SECOND
_SUMMER_TIME = 60 * MINUTE
_CANDIDATES = 50  # for a post, among those of one minute. Both sides have them in the same order.
ANCHOR_LENGTH = 8  # characters
MANY = 5  # messages in common

_Rule = Callable[[Copy, Copy], bool]
_Groups = Callable[[Copy], Iterable[Hashable]]
_Slots = defaultdict[Hashable, dict[Copy, None]]  # free copies, in order


class Alignment:
    """Starts with no pairs. `unplaced` has the tombstones that may be from any conversation."""

    def __init__(self, file: Chat, chat: Chat, unplaced: Chat) -> None:
        self.file, self.chat = file, chat
        self.pairs: dict[Copy, Copy] = {}  # by post
        self.anchors: list[tuple[Copy, Copy]] = []
        span = file.copies[0].time - DAY, file.copies[-1].time + DAY
        self._others = chat.between(*span) + unplaced.between(*span)
        self._taken: set[Copy] = set()
        self._offsets: list[tuple[int, int]] = []  # from which time on the file is how far ahead
        self._stretch: dict[Copy, int] = {}  # how many anchors come before a copy, on its side
        self._people: set[tuple[str, str]] = set()  # the file's name and the chat's, as hashes
        self._known: set[str] = set()  # all of those

    def pair_own(self) -> None:
        """Pair the posts that the chat has under their own ids."""
        self._pair(_has_own_key, groups=lambda one: [one.row["key"]], is_own=True)
        self._pair(_has_own_family, groups=lambda one: [one.row["family"]], is_own=True)
        self._learn_people(self.pairs.items())

    def pair_exact(self) -> None:
        """Pair the posts whose author, time and words agree."""
        self._pair(self._is_by_same_person, groups=self.texts)
        if self.file.app != "records" and not self.file.is_log:
            self._pair(self._is_same_instant, groups=lambda one: [one.time])

    def pair_reworded(self, drift: int = 0) -> None:
        """Pair the posts of one author and time whose words differ for a known reason."""
        for rule in rewording.RULES:
            self._pair(self._is_by_same_person, rule, drift=drift)
        self._pair(self._is_by_same_person, self._is_inside, rewording.differ_by_rendering)

    def pair_all(self) -> None:
        """Pair as many posts as can be, supposing that both are the same chat."""
        self._find_anchors()
        self.pair_own()
        self._pair(groups=lambda one: [one.family_in(self.chat.id)])
        self.pair_exact()
        self._pair(self._may_be_by_same_person, groups=self.texts)
        self._learn_people(self.pairs.items())
        self.pair_reworded()
        is_late = any(not _is_same_time(*one, offset_between(*one)) for one in self.anchors)
        if self.file.is_log and is_late:
            self._pair(self._is_by_same_person, groups=self.texts, drift=_DRIFT)
            self.pair_reworded(_DRIFT)
        elif self.file.is_log:  # Even good clocks may stamp one message a moment apart.
            self._pair(self._is_by_same_person, self._is_inside, groups=self.texts, drift=_DRIFT)
            self._pair(self._is_by_same_person, groups=self.texts, drift=_MOMENT)
            self.pair_reworded(_MOMENT)
        # Someone who only sent a file has not been recognised yet.
        self._pair(self._may_be_by_same_person, _are_reworded)

    def offsets_at(self, time: int) -> list[int]:
        """Return how far the file is ahead at this time. Where a clock changes, there are two."""
        index = bisect_right(self._offsets, (time, DAY))
        near = self._offsets[max(index - 1, 0) : index + 1]
        return list(dict.fromkeys(offset for _, offset in near)) or [0]

    def _find_anchors(self) -> None:
        posts, others = _unique(self.file.copies, self.texts), _unique(self._others, self.texts)
        drift = _DRIFT if self.file.is_log else 0
        found = [
            (post, other, offset)
            for words, post in posts.items()
            if (other := others.get(words))
            and abs(offset := offset_between(post, other)) < DAY
            and _is_same_time(post, other, offset, drift)
            and _may_be_one(post, other)
        ]
        # Talk may recur some quarters of an hour later, but a clock only moves for the summer.
        votes = Counter(o for post, other, o in found if post.row["family"] != other.row["family"])
        usual = max(votes, key=lambda one: (votes[one] > 1, one == 0, votes[one]), default=0)
        offsets = {usual if votes[usual] > 1 else 0}
        offsets |= {o for o in votes if votes[o] >= MANY and abs(o - usual) <= _SUMMER_TIME}
        offsets |= {o for post, other, o in found if post.row["family"] == other.row["family"]}
        found = [one for one in found if one[2] in offsets]
        # A short text may as well be another message, or another person's.
        distinctive = [one for one in found if len(one[0].words) >= ANCHOR_LENGTH]
        found = distinctive if len(distinctive) > 2 else found
        self._learn_people((post, other) for post, other, _ in found)
        found = [one for one in found if self._is_by_same_person(*one[:2])]
        self.anchors = [(post, other) for post, other, _ in found]
        self._offsets = [(post.time, offset) for post, _, offset in found]
        anchors = {*chain(*self.anchors)}
        for side in (self.file.copies, self._others) if anchors else ():
            passed = 0
            for copy in side:
                self._stretch[copy] = passed
                passed += copy in anchors

    def _learn_people(self, pairs: Iterable[tuple[Copy, Copy]]) -> None:
        """Note what the chat calls each author. Two who keep their names are never one."""
        names = {(post.person, other.person) for post, other in pairs}
        kept = {own for own, others in names if own == others}
        self._people |= {pair for pair in names if pair[0] == pair[1] or not kept.issuperset(pair)}
        self._known = {*chain(*self._people)}

    def _pair(
        self, *rules: _Rule, groups: _Groups = lambda _: [0], drift: int = 0, is_own: bool = False
    ) -> None:
        """Pair free posts with free copies of their time that share a group and meet the rules."""
        # With its own id, a post finds its message even after the zone was corrected.
        is_timeless = is_own and not self.anchors
        posts = [post for post in self.file.copies if post not in self.pairs]
        slots: _Slots = defaultdict(dict)
        places: defaultdict[Copy, list[Hashable]] = defaultdict(list)
        for other in self._others if posts else ():
            for group in groups(other) if other not in self._taken else ():
                places[other].append(group if is_timeless else (group, other.time // MINUTE))
                slots[places[other][-1]][other] = None
        # One side may begin in the middle of a minute, so repeats are paired from the anchors out.
        leading = [post for post in posts if self._stretch.get(post) == 0]
        for post in [*reversed(leading), *posts[len(leading) :]] if slots else ():
            if is_timeless:
                near = [o for group in groups(post) for o in islice(slots[group], _CANDIDATES)]
            else:
                near = list(self._near(post, groups(post), slots, drift))
            if len(near) > 1 and self.anchors:
                near.sort(key=lambda other: abs(self._stretch[other] - self._stretch[post]))
            for other in near:
                is_possible = _may_be_one(post, other) and (
                    is_own or self._is_in_order(post, other)
                )
                if is_possible and all(rule(post, other) for rule in rules):
                    self.pairs[post] = other
                    self._taken.add(other)
                    for place in places[other]:
                        del slots[place][other]
                    break

    def _near(
        self, post: Copy, groups: Iterable[Hashable], slots: _Slots, drift: int
    ) -> Iterator[Copy]:
        reach = -(-drift // MINUTE)
        order: Callable[..., Iterator[Any]] = reversed if self._stretch.get(post) == 0 else iter
        for group in groups:
            for offset in self.offsets_at(post.time):
                minute = (post.time - offset) // MINUTE
                for slot in order(range(minute - reach, minute + reach + 1)):
                    others = islice(order(slots.get((group, slot), {})), _CANDIDATES)
                    yield from (one for one in others if _is_same_time(post, one, offset, drift))

    def texts(self, copy: Copy) -> set[str]:
        """Return the words that a copy has, and those of the file's posts that it has had."""
        if copy.is_stored and (copy.is_gone or len(copy.row["text_hashes"]) > 1):
            past = (self.file.words_by_hash.get(one, "") for one in copy.row["text_hashes"])
            return {copy.words, *past} - {""}
        return {copy.words} if copy.words else set()

    def _is_in_order(self, post: Copy, other: Copy) -> bool:
        """Check that one is not before all the anchors, and the other after them all."""
        ends = {self._stretch.get(post), self._stretch.get(other)}
        return len(self.anchors) < 2 or other.is_gone or ends != {0, len(self.anchors)}

    def _is_inside(self, post: Copy, other: Copy) -> bool:
        """Check that a post is between two anchors, where both sides have every message."""
        return 0 < self._stretch.get(post, 0) < len(self.anchors)

    def _is_by_same_person(self, post: Copy, other: Copy) -> bool:
        return post.is_by_author_of(other) or (post.person, other.person) in self._people

    def _may_be_by_same_person(self, post: Copy, other: Copy) -> bool:
        """Check for an author whom no anchor has shown."""
        strangers = sum(one.person not in self._known for one in (post, other))
        return strangers == 2 or (strangers == 1 and self._is_inside(post, other))

    def _is_same_instant(self, post: Copy, other: Copy) -> bool:
        """Check for an app's own time, which is as good as an id whatever the words are."""
        if post.time != other.time or post.step == MINUTE:
            return False
        is_nameless = other.is_gone or not (post.row["author_id"] and other.row["author_id"])
        return self._is_by_same_person(post, other) or bool(post.time % SECOND and is_nameless)


def offset_between(post: Copy, other: Copy) -> int:
    """Return the difference of their times, to the nearest that two time zones can have."""
    return round((post.time - other.time) / _QUARTER) * _QUARTER


def _is_same_time(post: Copy, other: Copy, offset: int, drift: int = 0) -> bool:
    return -post.step - drift < post.time - offset - other.time < other.step + drift


def _has_text(post: Copy, other: Copy) -> bool:
    return post.row["text_hashes"][0] in other.row["text_hashes"]


def _has_own_key(post: Copy, other: Copy) -> bool:
    if post.row["id_scope"] != "local":
        return True
    # Another file may use the id again.
    is_near = post.row["on_wall_clock"] or abs(post.time - other.time) < MINUTE
    return bool(is_near) and (post.person == other.person or _has_text(post, other))


def _has_own_family(post: Copy, other: Copy) -> bool:
    is_moment = post.row["id_scope"] == "moment"
    return _has_text(post, other) if is_moment else _has_own_key(post, other)


def _are_reworded(post: Copy, other: Copy) -> bool:
    return rewording.are_same_file(post, other) or rewording.differ_by_mentions(post, other)


def _may_be_one(post: Copy, other: Copy) -> bool:
    """Check that their source has not given them different ids."""
    if post.number is None or post.row["family"] == other.row["family"]:
        return True
    if other.row["id"]:
        return other.number in (None, post.number)
    # A tombstone keeps no id. Its family is its key if it had one, or its time served as one.
    is_elsewhere = other.row["conversation_id"] != post.row["conversation_id"]
    return is_elsewhere or other.row["family"] != other.row["key"] or bool(other.time % SECOND)


def _unique(copies: Sequence[Copy], texts: Callable[[Copy], set[str]]) -> dict[str, Copy]:
    """Map each text that only one of the copies has to that copy."""
    found: dict[str, Copy | None] = {}
    for copy in copies:
        for words in texts(copy):
            found[words] = None if words in found else copy
    return {words: copy for words, copy in found.items() if copy}
