"""Which earlier decisions a new one replaces."""

import re
from collections.abc import Sequence
from functools import lru_cache

from stack_pipeline.analysis.points.cues import any_of
from stack_pipeline.analysis.points.sentences import stems

_TAKES_BACK = re.compile(
    r"\b"
    + any_of(
        r"""scratch that, change of (?:plans?|heart), new plan, on second thoughts?, after all,
        changed? (?:our|my) minds?, instead(?! of), correction(?=:), u-turn,
        (?:revers|revert|overrul|undo|retract)\w* (?:\S+ ){0,4}(?:decision|call|that)"""
    )
)
_UNDOES = re.compile(
    r"\b"
    + any_of(
        r"""revers\w+, revert\w*, overrul\w+, scrap\w*, cancel\w*, call\w* off, is off, instead of,
        no longer, any ?more, back (?:to|on), postpon\w+, reschedul\w+, roll\w* back, undo, forget,
        push\w* back, abandon\w*, supersed\w+, скас[оу]в\w+, замість, натомість, відмовля\w+,
        відмовитис\w, передумали, перен[ео]с[тия]\w*, відкла\w+, отмен\w+, вместо, отлож\w+,
        en (?:vez|lugar) de, em vez, au lieu, invece, annul\w+, finalement, (?:an)?statt(?= \w),
        stattdessen, doch nicht, abzusagen, abgesagt, (?:zu )?verschieben, verschoben"""
    )
)
_CHANGES = re.compile(
    r"\b" + any_of(r"actually, switch\w*, drop\w*, mov(?:e|ed|ing), not, won't, delay\w*, stay\w*")
)
_ENDS = re.compile(
    r"\b"
    + any_of(
        r"""scrap\w*, cancel\w*, call\w* off, is off, no longer, abandon\w*, drop\w*, retir\w+,
        stop\w*, won't, will not, not (?:to|\w+ing)"""
    )
)
_VALUE = re.compile(
    r"\b(?:\d[\w:]*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:jan|febr)uary|march|april|june"
    r"|july|august|(?:septem|octo|novem|decem)ber)\b"
)
_WORDING = stems(
    """decision decided agreed settled final go going lets use move keep skip revert official switch
    plan change reverse scratch instead stick week last next today tomorrow back
    вирішили рішення домовилися решили решение entschieden entscheidung beschlossen decidimos""",
    lightest=0,
)
_ENDING = stems("scrap cancel call longer abandon drop retire stop", lightest=0)
# Shares of the shorter decision's stems. The plainer the word of change, the fewer are needed.
_RELATED, _SAME_SUBJECT = 0.25, 0.5
FEWEST_SHARED = 2  # stems, between topics


@lru_cache(maxsize=1000)
def subject(text: str) -> frozenset[str]:
    """The stems that say what a decision is about."""
    return frozenset(stems(text, lightest=0.15) - _WORDING)


def takes_back(text: str) -> bool:
    """Whether it withdraws the last decision, even without naming it."""
    return bool(_TAKES_BACK.search(_plain(text)))


def undoes(text: str) -> bool:
    """Whether it is plainly worded as the end of something decided before."""
    return takes_back(text) or bool(_UNDOES.search(_plain(text)))


def overturns_elsewhere(new: str, old: str, in_same_conversation: bool) -> bool:
    """Across topics, which share no context, it takes plain words and a close match."""
    shared = subject(new) & subject(old)
    return (
        _overlap(new, old) >= _SAME_SUBJECT
        and (
            len(shared) > FEWEST_SHARED
            or (in_same_conversation and len(shared & stems(new)) == FEWEST_SHARED)
        )
        and _overlap_needed(_plain(new), _plain(old)) == _RELATED
    )


def overturned(new: str, earlier: Sequence[str]) -> list[int]:
    """The places, among the standing decisions of its topic, of those that a new one replaces."""
    overlaps = {
        at: overlap
        for at, old in enumerate(earlier)
        if (overlap := _overlap(new, old)) >= _overlap_needed(_plain(new), _plain(old))
    }
    if overlaps:
        best = max(overlaps.values())
        return [at for at, overlap in overlaps.items() if overlap >= 0.8 * best]
    return [len(earlier) - 1] if earlier and takes_back(new) else []


def _overlap_needed(new: str, old: str) -> float:
    def is_new(cue: re.Pattern[str]) -> bool:  # else the new decision only repeats the old
        return bool({w[:4] for w in cue.findall(new)} - {w[:4] for w in cue.findall(old)})

    if _only_restates(new, old):
        return float("inf")
    if is_new(_TAKES_BACK) or is_new(_UNDOES):
        return _RELATED
    now, before = set(_VALUE.findall(new)), set(_VALUE.findall(old))
    is_another_occasion = "cancel" in new and "cancel" in old
    if is_new(_CHANGES) or (now - before and before - now and not is_another_occasion):
        return _SAME_SUBJECT
    return float("inf")


def _only_restates(new: str, old: str) -> bool:
    """Both end the same thing, or the new one only adds what the old one was chosen over."""
    chosen, over, _ = new.partition(" instead of ")
    if over and subject(chosen) and subject(chosen) <= subject(old):
        return set(_VALUE.findall(chosen)) <= set(_VALUE.findall(old)) and not _ENDS.search(old)
    both_end = all(len(_ENDS.findall(text)) == 1 for text in (new, old))
    return both_end and not takes_back(new) and subject(new) <= subject(old) | _ENDING


def _overlap(one: str, other: str) -> float:
    first, second = subject(one), subject(other)
    return len(first & second) / max(1, min(len(first), len(second)))


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")
