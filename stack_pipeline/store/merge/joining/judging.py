"""Decides whether a file and a conversation are one chat, or two that share some messages.

An announcement, a feed or a forward is in two conversations, but it has one author, and other talk
around it. One chat has the same dialogue on both sides, for all the time that both cover.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from stack_pipeline.core.post import NAMED_BY_GUESS
from stack_pipeline.store.merge.joining.aligning import Alignment, offset_between
from stack_pipeline.store.merge.joining.chats import DISTINCTIVE_LENGTH, MINUTE, SECOND, Chat, Copy

_TELLING_TEXTS = 3  # different ones, or fewer that have this many characters together:
_TELLING_LENGTH = 30
_LONG_MONOLOGUE = 5  # different texts
_LONG_DIALOGUE = 20


@dataclass(frozen=True, slots=True)
class Comparison:
    alignment: Alignment  # It has only the pairs that can be trusted.
    is_unsure: bool = False  # They agree in all that both cover, but that is too little to tell.


def compare(file: Chat, chat: Chat, unplaced: Chat) -> Comparison:
    """Pair the file's posts with their copies in the chat."""
    is_unsure = False
    if chat.copies and file.may_be(chat):
        hopeful = Alignment(file, chat, unplaced)
        hopeful.pair_all()
        evidence = _Evidence(hopeful)
        if evidence.shows_one_chat():
            return Comparison(hopeful)
        is_unsure = evidence.suggests_one_chat()
    plain = Alignment(file, chat, unplaced)
    plain.pair_own()
    own = {post for post, other in plain.pairs.items() if other.row["conversation_id"]}
    if not (own or file.shares_id_with(chat)):
        plain.pairs.clear()
        return Comparison(plain, is_unsure)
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
    if post.time == other.time or MINUTE not in (post.step, other.step):
        return True
    if own and post.step != other.step:
        return True
    # A time without seconds may be that of the first of two "ok". Hand-made times often are.
    is_of_two_formats = file.app != "records" or (post.number is None) != (other.number is None)
    return is_of_two_formats and (post.step == MINUTE or not other.is_round_by_chance)


class _Evidence:
    """What speaks for one chat. Twins are the pairs whose ids differ."""

    def __init__(self, alignment: Alignment) -> None:
        self._file, self._chat = alignment.file, alignment.chat
        pairs = {p: other for p, other in alignment.pairs.items() if other.row["conversation_id"]}
        self._twins = twins = {p: other for p, other in pairs.items() if not is_own(p, other)}
        self._has_own = len(twins) < len(pairs)
        self._anchors = len(alignment.anchors)
        texts = [post.words for post, other in alignment.anchors if twins.get(post) is other]
        self._texts = len(texts)
        self._has_text = any(len(text) >= DISTINCTIVE_LENGTH for text in texts)
        is_long = len(texts) > 1 and sum(map(len, texts)) >= _TELLING_LENGTH
        self._is_telling = is_long or len(texts) >= _TELLING_TEXTS
        self._is_shifted = any(offset_between(*pair) for pair in twins.items())
        self._is_exact = all(
            post.person == other.person and abs(post.time - other.time) < max(post.step, other.step)
            for post, other in twins.items()
        )
        posts, others = _overlap(alignment) if twins else ([], [])
        shares = [_share(pairs.keys(), posts), _share(set(pairs.values()), others)]
        self._least_agreement, self._best_agreement = min(shares), max(shares)
        # The posts of a forgotten person have been dropped, but they were part of the talk.
        people = {one.person for one in others if one.row.get("is_author_forgotten")}
        people |= {o.person for p, o in twins.items() if not (p.row["is_bot"] or o.row["is_bot"])}
        self._people = len(people)

    def shows_one_chat(self) -> bool:
        file, chat = self._file, self._chat
        # Telegram's and Teams' formats number their messages alike.
        has_same_ids = any(p.number and p.number == o.number for p, o in self._twins.items())
        is_alike = file.shares_name_with(chat) or self._least_agreement == 1
        if has_same_ids and is_alike and file.app != "records" and not self._is_shifted:
            return True
        if not self._twins or self._best_agreement <= 1 / 2:
            return False
        is_dialogue = self._people > 1 and self._is_telling
        # A job may say the same every hour, but it would not write its times in two ways.
        is_saved_twice = file.app == "records" and self._differ(lambda one: one.has_zone)
        is_enough = is_dialogue or is_saved_twice or self._texts >= _LONG_MONOLOGUE
        if self._is_shifted and not (is_enough or (self._are_two_logs() and self._is_telling)):
            return False
        if file.shares_id_with(chat) or self._has_own:
            is_placed = self._anchors >= _TELLING_TEXTS or (self._has_text and self._are_renamed())
            return self._texts > 1 or (self._are_two_logs() and is_placed)
        if file.shares_name_with(chat):
            is_plain = self._texts > 1 or self._is_exact or not file.is_log
            return is_dialogue or (is_plain and self._least_agreement > 1 / 2)
        if self._least_agreement < 2 / 3:  # The archive may have a gap that the file fills.
            return is_dialogue and self._texts >= _LONG_DIALOGUE and self._best_agreement > 0.9
        return is_dialogue or (self._least_agreement == 1 and self._has_other_proof())

    def suggests_one_chat(self) -> bool:
        return (self._is_telling or self._has_text) and self._least_agreement == 1

    def _has_other_proof(self) -> bool:
        """Check what else shows a chat under another name, where only one person writes."""
        if any(
            not one.name or one.id.startswith(NAMED_BY_GUESS) for one in (self._file, self._chat)
        ):
            is_whole = len(self._twins) in (len(self._file.copies), len(self._chat.copies))
            return self._texts > 1 or (is_whole and (self._is_exact or not self._file.is_log))
        # One phone would have exported two chats in the same way.
        return self._is_telling and self._file.app == "whatsapp" and self._are_two_logs()

    def _differ(self, trait: Callable[[Copy], object]) -> bool:
        return all(trait(post) != trait(other) for post, other in self._twins.items())

    def _are_two_logs(self) -> bool:
        """Check whether only one side has seconds."""
        return self._file.is_log and any(
            post.step != other.step and not other.is_round_by_chance
            for post, other in self._twins.items()
        )

    def _are_renamed(self) -> bool:
        """Check that where twins differ in their author, neither side has both names."""
        own, others = ({one.person for one in side.copies} for side in (self._file, self._chat))
        return all(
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
