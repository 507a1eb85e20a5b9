"""Decides whether a file and a conversation are one chat, or two that share some messages.

An announcement, a feed or a forward is in two conversations, but it has one author, and other talk
around it. One chat has the same dialogue on both sides, for all the time that both cover.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from stack_pipeline.core.post import NAMED_BY_GUESS
from stack_pipeline.store.merge.joining.aligning import Alignment, offset_between
from stack_pipeline.store.merge.joining.chats import MINUTE, SECOND, Chat, Copy

_TELLING_TEXTS = 3  # different ones, or fewer that have this many characters together:
_TELLING_LENGTH = 30
_LONG_MONOLOGUE = 5  # different texts
_LONG_DIALOGUE = 20


@dataclass(frozen=True, slots=True)
class Comparison:
    alignment: Alignment  # It has only the pairs that can be trusted.
    # unsure: they agree in all that both cover, but that is too little to tell.
    verdict: Literal["same", "unsure", "other"]


def compare(file: Chat, chat: Chat, unplaced: Chat) -> Comparison:
    """Pair the file's posts with their copies in the chat."""
    is_unsure = False
    if file.may_be(chat):
        hopeful = Alignment(file, chat, unplaced)
        hopeful.find_anchors()
        hopeful.pair_all()
        evidence = _Evidence(hopeful)
        if evidence.shows_one_chat():
            return Comparison(hopeful, "same")
        is_unsure = evidence.is_telling and evidence.least_agreement == 1
    plain = Alignment(file, chat, unplaced)
    plain.pair_own()
    if not file.shares_id_with(chat):
        return Comparison(plain, "unsure" if is_unsure and not plain.pairs else "other")
    own = set(plain.pairs)
    plain.pair_exact()
    if file.app != "records":
        plain.pair_reworded()
    for post in plain.pairs.keys() - own:
        if not _is_sure_alone(file, post, plain.pairs[post]):
            del plain.pairs[post]
    return Comparison(plain, "same")


def _is_sure_alone(file: Chat, post: Copy, other: Copy) -> bool:
    """Check a pair in one conversation, where nothing else shows that the formats differ."""
    if not other.row["conversation_id"]:
        return post.time == other.time and bool(post.time % SECOND)
    if file.app == "records":  # Hand-made times are round, so only equal ones count.
        return post.time == other.time
    return (
        not file.is_log
        or post.step != other.step
        or bool(set(post.row["text_hashes"]) & set(other.row["text_hashes"]))
    )


class _Evidence:
    """What speaks for one chat, from the pairs whose ids differ."""

    def __init__(self, alignment: Alignment) -> None:
        file, chat, pairs = alignment.file, alignment.chat, alignment.pairs
        self._file, self._chat = file, chat
        twins = {
            post: other
            for post, other in pairs.items()
            if other.row["conversation_id"] and not is_own(post, other)
        }
        self._twins = twins
        anchors = [post for post, other in alignment.anchors if twins.get(post) is other]
        self._texts = len(anchors)
        length = sum(len(post.words) for post in anchors)
        self.is_telling = self._texts >= _TELLING_TEXTS or (
            self._texts > 1 and length >= _TELLING_LENGTH
        )
        self._is_shifted = any(offset_between(*pair) for pair in twins.items())
        self._is_exact = all(
            post.person == other.person and abs(post.time - other.time) < max(post.step, other.step)
            for post, other in twins.items()
        )
        # Where the two overlap, by the chat's clock.
        ahead = [alignment.offsets_at(one.time)[0] for one in (file.copies[0], file.copies[-1])]
        others = chat.between(
            file.copies[0].time - ahead[0], file.copies[-1].time - ahead[1] + file.copies[-1].step
        )
        first, last = (chat.copies[0], chat.copies[-1]) if twins else (file.copies[0],) * 2
        posts = file.between(first.time + ahead[0], last.time + ahead[1] + last.step - 1)
        shares = [
            _share(pairs.keys(), {*posts, *pairs}),
            _share(set(pairs.values()), {*others, *pairs.values()}),
        ]
        self.least_agreement, self._best_agreement = min(shares), max(shares)
        # The posts of a forgotten person have been dropped, but they were part of the talk.
        people = {one.person for one in others if one.row.get("is_author_forgotten")}
        people |= {o.person for p, o in twins.items() if not (p.row["is_bot"] or o.row["is_bot"])}
        self._people = len(people)

    def shows_one_chat(self) -> bool:
        file, chat = self._file, self._chat
        has_same_ids = any(p.number and p.number == o.number for p, o in self._twins.items())
        if has_same_ids and file.shares_name_with(chat) and not self._is_shifted:
            return True
        if not self._twins or self._best_agreement <= 1 / 2:
            return False
        is_dialogue = self._people > 1 and self.is_telling
        if self._is_shifted and not (is_dialogue or self._texts >= _LONG_MONOLOGUE):
            return False  # A job may say the same every hour.
        if file.shares_id_with(chat):
            return self._texts > 1
        if file.shares_name_with(chat):
            is_plain = self._texts > 1 or self._is_exact or not file.is_log
            return is_dialogue or (is_plain and self.least_agreement > 1 / 2)
        if self.least_agreement < 2 / 3:  # The archive may have a gap that the file fills.
            return is_dialogue and self._texts >= _LONG_DIALOGUE and self._best_agreement > 0.9
        return is_dialogue or (self.least_agreement == 1 and self._has_other_proof())

    def _has_other_proof(self) -> bool:
        """Check what else shows a chat under another name, where only one person writes."""
        if any(
            not one.name or one.id.startswith(NAMED_BY_GUESS) for one in (self._file, self._chat)
        ):
            is_whole = len(self._twins) in (len(self._file.copies), len(self._chat.copies))
            return self._texts > 1 or (is_whole and (self._is_exact or not self._file.is_log))
        if not self.is_telling:
            return False
        if self._file.app == "telegram":  # Each chat numbers its messages by itself.
            return True
        # Two phones, as one would have exported both chats in the same way.
        steps = [{one.step for one in side} for side in (self._twins, self._twins.values())]
        return self._file.app == "whatsapp" and (MINUTE in steps[0]) != (MINUTE in steps[1])


def is_own(post: Copy, other: Copy) -> bool:
    """Check whether the merge finds this copy of a post without help."""
    if post.row["family"] != other.row["family"]:
        return False
    is_retimed = post.row["id_scope"] == "local" and offset_between(post, other)
    return not is_retimed or bool(post.row["on_wall_clock"])


def _share(paired: Collection[Copy], copies: Collection[Copy]) -> float:
    """Return the share of copies that are paired. One that is gone need not be."""
    counted = [one in paired for one in copies if one in paired or not one.is_gone]
    return sum(counted) / len(counted) if counted else 0
