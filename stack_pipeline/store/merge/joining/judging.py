"""Decides whether a file and a conversation are one chat, or two that share some messages.

A wrong join loses messages and mixes people's private talk, so in doubt nothing is joined. An
announcement is in two conversations, but it has one author. A routine is in two files of one chat,
but they have one format, and one ends before the other begins.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from stack_pipeline.store.merge.joining.aligning import (
    ANCHOR_LENGTH,
    MANY,
    Alignment,
    offset_between,
)
from stack_pipeline.store.merge.joining.chats import (
    DISTINCTIVE_LENGTH,
    MINUTE,
    SECOND,
    Chat,
    Copy,
    shifted_key,
)

_TELLING_TEXTS = 3  # different ones, or two that have this many characters together:
_TELLING_LENGTH = 30
_LONG_DIALOGUE = 20  # different texts


@dataclass(frozen=True, slots=True)
class Comparison:
    alignment: Alignment  # It has only the pairs that can be trusted.
    is_unsure: bool = False  # They agree in what both cover, but that is too little to tell.
    needs_name: bool = False  # They are unsure, and naming a file would settle it.


def compare(file: Chat, chat: Chat, unplaced: Chat) -> Comparison:
    """Pair the file's posts with their copies in the chat."""
    is_unsure = needs_name = False
    if chat.copies and file.may_be(chat):
        hopeful = Alignment(file, chat, unplaced)
        hopeful.pair_all()
        evidence = _Evidence(hopeful)
        if evidence.shows_one_chat():
            return Comparison(hopeful)
        is_unsure = evidence.suggests_one_chat()
        needs_name = is_unsure and evidence.needs_name()
    plain = Alignment(file, chat, unplaced)
    plain.pair_own()
    own = {post for post, other in plain.pairs.items() if other.row["conversation_id"]}
    if not (own or file.shares_id_with(chat)):
        plain.pairs.clear()
        return Comparison(plain, is_unsure, needs_name)
    plain.pair_exact()
    if file.app != "records":
        plain.pair_reworded()
    for post, other in [*plain.pairs.items()]:
        if not (is_own(post, other) or post in own or _is_sure_alone(file, post, other, own)):
            del plain.pairs[post]
    return Comparison(plain, is_unsure)


def _is_sure_alone(file: Chat, post: Copy, other: Copy, own: Collection[Copy]) -> bool:
    """Check a pair in one conversation, where too few others show that the formats differ."""
    if not other.row["conversation_id"]:
        return post.time == other.time and bool(post.time % SECOND)
    if post.time == other.time and file.app != "records":
        return not file.is_log or other.is_gone or post.words == other.words
    # A time without seconds may be that of the first of two "ok".
    is_first_of_two = other.is_round_by_chance and post.step != MINUTE and post.time != other.time
    return _differ_in_format(file, post, other) and bool(own or not is_first_of_two)


def _differ_in_format(file: Chat, post: Copy, other: Copy) -> bool:
    """Check whether only one of two copies has an id, a zone or seconds."""
    if (post.number is None) != (other.number is None):
        return True
    if file.app == "records":
        return post.has_zone != other.has_zone
    return post.step != other.step and bool((post.time - other.time) % MINUTE)


def _is_telling(texts: Collection[str]) -> bool:
    is_long = len(texts) > 1 and sum(map(len, texts)) >= _TELLING_LENGTH
    return is_long or len(texts) >= _TELLING_TEXTS


class _Evidence:
    """What speaks for one chat. Twins are the pairs whose ids differ."""

    def __init__(self, alignment: Alignment) -> None:
        self._file, self._chat = file, chat = alignment.file, alignment.chat
        pairs = {p: other for p, other in alignment.pairs.items() if other.row["conversation_id"]}
        self._twins = twins = {p: other for p, other in pairs.items() if not is_own(p, other)}
        self._own = [pair for pair in pairs.items() if is_own(*pair)]
        self._anchors = alignment.anchors
        self._worded = {p: other for p, other in twins.items() if p.words in alignment.texts(other)}
        self._texts = {post.words for post in self._worded}
        self._long_texts = sum(len(text) >= ANCHOR_LENGTH for text in self._texts)
        self._has_text = any(len(text) >= DISTINCTIVE_LENGTH for text in self._texts)
        self._has_same_ids = any(p.number and p.number == o.number for p, o in twins.items())
        self._is_shifted = any(offset_between(*pair) for pair in twins.items())
        # Twins that show two formats. In any format, a time may be round by chance.
        self._unlike = sum(
            _differ_in_format(file, post, other) and not (file.is_log and other.is_round_by_chance)
            for post, other in twins.items()
        )
        self._is_whole = len(twins) == len(file.copies) == len(chat.copies)
        self._is_nameless = file.is_nameless or chat.is_nameless
        posts, others = _overlap(alignment) if twins else ([], [])
        shares = [_share(pairs.keys(), posts), _share(set(pairs.values()), others)]
        self._least_agreement, self._best_agreement = min(shares), max(shares)
        # If neither lies within the other, they only meet where one ends and the other begins.
        self._only_meet = len(posts) < len(file.copies) and len(others) < len(chat.copies)
        # The posts of a forgotten person have been dropped, but they were part of the talk.
        forgotten = {one.person for one in others if one.row.get("is_author_forgotten")}
        self._is_dialogue = len(forgotten | self._recognised_people()) > 1

    def shows_one_chat(self) -> bool:
        file, chat = self._file, self._chat
        if self._has_identity():
            return True
        if not self._twins or self._best_agreement <= 1 / 2:
            return False
        if not (self._shows_other_zone() if self._is_shifted else self._may_be_two_formats()):
            return False
        if file.shares_id_with(chat) or self._own:
            is_placed = len(self._anchors) >= _TELLING_TEXTS or self._are_renamed()
            return len(self._texts) > 1 or (file.is_log and is_placed)
        if self._is_whole and self._is_nameless and self._keep_their_names():
            return True
        if self._only_meet:
            is_enough = self._long_texts >= _TELLING_TEXTS
        else:
            is_enough = self._is_whole or _is_telling(self._texts) or len(self._twins) >= MANY
        if file.shares_name_with(chat):
            is_plain = len(self._texts) > 1 or self._keep_their_names()
            is_within = is_plain and self._least_agreement > 1 / 2 and not self._only_meet
            return is_within or (self._is_dialogue and _is_telling(self._texts))
        if self._least_agreement < 2 / 3:  # The archive may have a gap that the file fills.
            is_enough = len(self._texts) >= _LONG_DIALOGUE and self._best_agreement > 0.9
        return is_enough and self._is_dialogue and bool(self._texts)

    def suggests_one_chat(self) -> bool:
        if self._least_agreement < 2 / 3:
            return False
        if self._unlike:
            return self._has_text or len(self._texts) > 1 or not self._only_meet
        if self._file.app == "records" and not self._has_same_ids:
            return False
        if self._is_shifted:
            return self._is_dialogue and self._long_texts >= MANY
        if self._is_dialogue:
            return _is_telling(self._texts)
        return self._is_nameless and not self._only_meet

    def needs_name(self) -> bool:
        """Check for two phones' exports that would join under one name, and can be given one."""
        sides = (self._file, self._chat)
        if self._is_shifted or not self._unlike or all(one.app != "whatsapp" for one in sides):
            return False
        if not self._chat.name:  # Only tombstones are left.
            return False
        if self._is_whole and len(self._texts) > 1:
            return len({post.person for post in self._twins}) > 1
        return any(one.is_nameless and not one.copies[0].is_stored for one in sides)

    def _has_identity(self) -> bool:
        """Check for what names a message as well as an id does."""
        file, chat = self._file, self._chat
        if any(
            shifted_key(chat.id, post.row["family"]) == other.row["family"]
            for post, other in self._twins.items()
        ):
            return True
        if file.app == "records" or self._is_shifted:
            return False
        is_alike = file.shares_name_with(chat) or file.shares_id_with(chat)
        # Telegram's and Teams' formats number their messages alike.
        if self._has_same_ids and (is_alike or self._least_agreement == 1):
            return True
        has_same_instant = any(
            post.time == other.time and post.time % SECOND and post.is_by_author_of(other)
            for post, other in self._worded.items()
        )
        return has_same_instant and (is_alike or self._is_nameless or self._is_dialogue)

    def _may_be_two_formats(self) -> bool:
        """Check that these are not just two files of one format, which the merge takes as it is."""
        file, chat = self._file, self._chat
        if self._unlike:
            return True
        if file.app == "records" or not self._are_simultaneous():
            return False
        if not file.is_log:
            return True
        # The web's export looks like an iPhone's, and one logger's like another's.
        has_seconds = file.copies[0].step != MINUTE
        if "whatsapp" in (file.app, chat.app):
            return has_seconds and (self._is_nameless or file.shares_name_with(chat))
        return len(self._texts) > 1 and (has_seconds or not file.shares_id_with(chat))

    def _shows_other_zone(self) -> bool:
        """Check that the same talk at another hour is on another clock, and not said again."""
        file = self._file
        if any(offset_between(*pair) for pair in self._own):  # The user has corrected the zone.
            return True
        shifted = [post for post, other in self._anchors if offset_between(post, other)]
        is_many = sum(len(post.words) >= ANCHOR_LENGTH for post in shifted) >= MANY
        if 2 * self._unlike <= len(self._twins):
            # The archive does not note a log's format, or whether a record with an id had a zone.
            may_differ = self._has_same_ids and all(o.is_stored for o in self._twins.values())
            may_differ |= file.app == "irc" and not file.shares_id_with(self._chat)
            return may_differ and is_many and self._is_dialogue and self._are_simultaneous()
        if any(post.has_zone and other.has_zone for post, other in self._twins.items()):
            return False
        is_saved_twice = file.app == "records" or (self._is_dialogue and self._long_texts > 2)
        return is_many or (self._is_whole and is_saved_twice)

    def _are_simultaneous(self) -> bool:
        """Check that by their own clocks, the twins of one side are not all after the other's."""
        own, others = ([one.time for one in side] for side in (self._twins, self._twins.values()))
        return own == others or (min(own) < max(others) and min(others) < max(own))

    def _recognised_people(self) -> set[str]:
        """Return those who are on both sides. Two people may well give the same short answer."""
        said = defaultdict(set)
        for post, other in self._worded.items():
            said[post.person, other.person].add(post.words)
        renamed = {names for names, texts in said.items() if _is_telling(texts)}
        return {
            other.person
            for post, other in self._twins.items()
            if not (post.row["is_bot"] or other.row["is_bot"])
            and (post.is_by_author_of(other) or (post.person, other.person) in renamed)
        }

    def _keep_their_names(self) -> bool:
        return all(post.is_by_author_of(other) for post, other in self._twins.items())

    def _are_renamed(self) -> bool:
        """Check for a distinctive text, and that neither side has both names of an author."""
        own, others = ({one.person for one in side.copies} for side in (self._file, self._chat))
        return self._has_text and all(
            post.person == other.person or not (post.person in others or other.person in own)
            for post, other in self._twins.items()
        )


def is_own(post: Copy, other: Copy) -> bool:
    """Check whether the merge finds this copy of a post without help."""
    if post.row["family"] != other.row["family"]:
        return False
    is_retimed = post.row["id_scope"] == "local" and offset_between(post, other)
    return not is_retimed or bool(post.row["on_wall_clock"])


def _overlap(alignment: Alignment) -> tuple[list[Copy], list[Copy]]:
    """Return the posts and the chat's copies of the time that both cover."""
    file, chat = alignment.file, alignment.chat
    paired = {*alignment.pairs, *alignment.pairs.values()}
    first, last = (alignment.offsets_at(file.copies[end].time)[end] for end in (0, -1))

    def within(side: Chat, other: Chat, ahead: int) -> list[Copy]:
        start, end = other.copies[0], other.copies[-1]
        near = side.between(start.time + ahead * first, end.time + ahead * last + end.step - 1)
        # Where the other side begins or ends within a minute, the rest of that is beyond it.
        shared = [index for index, one in enumerate(near) if one in paired] or [0, len(near)]
        return near[shared[0] if start in paired else 0 : shared[-1] + 1 if end in paired else None]

    return within(file, chat, 1), within(chat, file, -1)


def _share(paired: Collection[Copy], copies: Iterable[Copy]) -> float:
    """Return the share of pairs among them and the other copies. One that is gone needs none."""
    alone = sum(not (one in paired or one.is_gone) for one in copies)
    return len(paired) / (len(paired) + alone) if paired else 0
