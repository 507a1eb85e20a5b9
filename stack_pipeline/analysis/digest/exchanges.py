"""Divides the messages that a digest quotes of a stack into groups that each tell of one thing."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import combinations

import numpy as np

from stack_pipeline.analysis.digest.logistic import Features, chance, log_odds
from stack_pipeline.analysis.digest.threads import Thread, Turn

_TOGETHER = 0.7  # the mean chance from which two groups are one
_MEETING, _SITTING = 40, timedelta(hours=3)  # so many messages of one unit within so long
_AGENDA_ITEM_SIZE, _LONGEST_ITEM = 25, timedelta(minutes=20)
# How a chair tells MeetBot and its kin, or Zakim, that the next item begins.
_AGENDA_ITEM = re.compile(r"(?:[#!]topic|\[topic\]|(?:new )?topic:) +(\S.{2,100})$", re.IGNORECASE)
_MOVES_ON = re.compile(
    r"(?:(?:ok|okay|right|so|and|alright|good|great)\W+)?(?:(?:let's )?mov(?:e|ing) on|next[,:]"
    r"|(?:next|last|final|second|third) (?:up|item|topic|point|thing)|any other business|finally,)",
    re.IGNORECASE,
)

Passage = Sequence[Turn]  # its main message first, then the others that it shows


def group_passages(thread: Thread, passages: Sequence[Passage]) -> list[list[int]]:
    """Return the passages' places in groups, by average linkage."""
    pairs = list(combinations(range(len(passages)), 2))
    scores = log_odds("pairs", (pair_features(passages[a], passages[b]) for a, b in pairs))
    chances = np.zeros((len(passages), len(passages)))
    in_meeting = _meeting_units(thread)
    for (a, b), score in zip(pairs, scores, strict=True):
        first, second = sorted((passages[a][0], passages[b][0]), key=lambda turn: turn.at)
        if not set(passages[a]).isdisjoint(passages[b]):
            chances[a, b] = len(passages)  # One is what the other responds to, so they must join.
        elif _are_separate_notices(first, second) or _has_moved_on(thread, first, second):
            chances[a, b] = 0
        elif first.placed.unit_id not in in_meeting or _is_one_episode(first, second):
            chances[a, b] = chance(score)
    chances += chances.T
    groups = [[at] for at in range(len(passages))]
    while len(groups) > 1:
        members = np.array([np.isin(range(len(passages)), own) / len(own) for own in groups])
        means = np.triu(members @ chances @ members.T, 1)
        if means.max() < _TOGETHER:
            break
        kept, joined = divmod(int(means.argmax()), len(groups))
        groups[kept] += groups.pop(joined)
    return groups


def pair_features(one: Passage, other: Passage) -> Features:
    """Return what the model is told of two passages, to say whether they are on one topic."""
    first, second = one[0], other[0]
    stems = [{stem for turn in own for stem in turn.content_stems} for own in (one, other)]
    seconds = abs(first.message.created_at - second.message.created_at).total_seconds()
    return {
        "same_unit": first.placed.unit_id == second.placed.unit_id,
        "same_episode": first.placed.episode_id == second.placed.episode_id,
        "same_conversation": first.message.conversation_id == second.message.conversation_id,
        "delay": math.log1p(seconds / 600),
        "similarity": max(a.similarity(b) for a in one for b in other),
        "shared_terms": math.log1p(len(stems[0] & stems[1])),
        "terms": math.log1p(min(map(len, stems))),
    }


def is_agenda_item(turn: Turn) -> bool:
    return bool(_AGENDA_ITEM.match(turn.message.content))


def agenda_item(thread: Thread, turn: Turn) -> str:
    """Return the item of a meeting's agenda that a message came under, if the chair named one."""
    for earlier in thread.turns[: turn.at][::-1]:
        if turn.message.created_at - earlier.message.created_at > _LONGEST_ITEM:
            break
        if item := _AGENDA_ITEM.match(earlier.message.content):
            return item[1].partition(" (")[0]
    return ""


def _meeting_units(thread: Thread) -> set[str]:
    sizes = Counter(
        (turn.placed.unit_id, turn.message.created_at.timestamp() // _SITTING.total_seconds())
        for turn in thread.turns
    )
    return {unit for (unit, _), size in sizes.items() if size >= _MEETING}


def _is_one_episode(first: Turn, second: Turn) -> bool:
    """Return whether two messages of a meeting are of one episode, and near each other."""
    is_near = second.at - first.at <= _AGENDA_ITEM_SIZE
    return is_near and first.placed.episode_id == second.placed.episode_id


def _are_separate_notices(one: Turn, other: Turn) -> bool:
    """Return whether an announcement is beside other news, as those read alike but are not one."""
    is_alike = one.shared_subject(other) > 1
    are_notices = one.is_notice and other.is_notice
    if one.dates and other.dates:
        return set(one.dates).isdisjoint(other.dates) and (are_notices or not is_alike)
    if not (one.is_notice or other.is_notice):
        return False
    if are_notices:
        return not (is_alike and one.message.author == other.message.author)
    return not (is_alike or one.placed.unit_id == other.placed.unit_id)


def _has_moved_on(thread: Thread, first: Turn, second: Turn) -> bool:
    """Return whether someone began the next item of a meeting between two messages."""
    is_one_sitting = second.message.created_at - first.message.created_at <= _SITTING
    between = thread.turns[first.at + 1 : second.at + 1] if is_one_sitting else ()
    return any(_MOVES_ON.match(turn.prose) or is_agenda_item(turn) for turn in between)
