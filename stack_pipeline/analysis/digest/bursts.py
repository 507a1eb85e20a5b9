"""Finds the messages that must be read with one: the rest of its burst, and a later correction."""

import re
from collections.abc import Callable
from datetime import timedelta

from stack_pipeline.analysis.digest.threads import Thread, Turn

_PAUSE = timedelta(minutes=5)
_USEFUL = 0.25  # the chance from which a neighbour adds something to a message that is whole
_FRAGMENT = 12  # words
_OPENS_A_CORRECTION = re.compile(
    r"\W*(?:(?:oh|ah|hm+|no|sorry|so|ok|well|wait)\W+){0,2}(?:actually|correction|i meant|oops"
    r"|scratch that|(?:edit|update):|never ?mind|nvm|my (?:bad|mistake)|i was wrong|i misspoke|typo"
    r"|i stand corrected|change of plan|that(?:'s|’s| is) (?:wrong|incorrect|not (?:right|true)))"
    r"(?!\w)",
    re.IGNORECASE,
)
_AFFIRMS = re.compile(r"(?:yes|yeah|yep)\b", re.IGNORECASE)
_DENIES = re.compile(r"(?:no|nope|not any ?more)[,.!] ", re.IGNORECASE)
CALLED_OFF = re.compile(r"\b(?:cancell?(?:ed|ing)|called off|postpon(?:ed|ing))\b", re.IGNORECASE)
_MOVED = re.compile(r"\b(?:mov(?:ed|es|ing)|rescheduled|extended|now|instead)\b", re.IGNORECASE)
_CORRECTED_WITHIN = 20  # messages; a date can be changed after any number


def burst_around(
    thread: Thread, turn: Turn, room: int, is_free: Callable[[Turn], bool]
) -> list[Turn]:
    """Return it among the messages that its author sent in one go, as far as `room` words allow."""
    burst = [turn]
    while True:
        size = sum(one.size for one in burst)
        ends = ((burst[0], -1), (burst[-1], 1))
        fitting = [
            other
            for end, step in ends
            if 0 <= end.at + step < len(thread.turns)
            and _is_in_one_go(end, other := thread.turns[end.at + step])
            and is_free(other)
            and 0 < other.size <= room - size
            and (size < _FRAGMENT or _adds_to(end, other))
        ]
        if not fitting:
            return burst
        burst.append(max(fitting, key=lambda one: one.classified.weight))
        burst.sort(key=lambda one: one.at)


def later_correction(thread: Thread, turn: Turn) -> Turn | None:
    """Return the last message that takes back what this one says, or changes its date."""
    later = [one for one in thread.turns[turn.at + 1 :] if one.placed.is_covered]
    own = [one for one in later if one.message.author == turn.message.author]
    affirms = bool(_AFFIRMS.match(turn.prose))

    def corrects(one: Turn) -> bool:
        shared, is_reply = one.shared_subject(turn), one.placed.parent == turn.message.key
        is_next = one in own[:1] and one.placed.unit_id == turn.placed.unit_id
        # A parent that the source did not state is a guess, and needs a common term beside it.
        is_stated_reply = is_reply and bool(one.message.reply_to)
        responds = is_stated_reply or (shared > 0 and (is_reply or is_next))
        if (responds or shared > 1) and _changes_the_date(one, turn):
            return True
        if one.at - turn.at > _CORRECTED_WITHIN:
            return False
        contradicts = (is_stated_reply and not turn.asks) or (affirms and one.at == turn.at + 1)
        if contradicts and _DENIES.match(one.prose):
            return True
        is_linked = responds or is_next or (shared > 1 and one in own)
        return is_linked and bool(_OPENS_A_CORRECTION.match(one.prose))

    return next(filter(corrects, reversed(later)), None)


def _changes_the_date(later: Turn, turn: Turn) -> bool:
    if not turn.dates or any(sentence.is_question for sentence in later.classified.sentences[:1]):
        return False
    is_moved = set(later.dates) - set(turn.dates) and _MOVED.search(later.prose)
    return bool(is_moved or CALLED_OFF.search(later.prose))


def _is_in_one_go(one: Turn, other: Turn) -> bool:
    return (
        one.message.author == other.message.author
        and one.placed.unit_id == other.placed.unit_id
        and abs(one.message.created_at - other.message.created_at) <= _PAUSE
    )


def _adds_to(end: Turn, other: Turn) -> bool:
    first = min(end, other, key=lambda one: one.at)
    runs_on = first.prose.endswith((":", ",")) or (other.at > end.at and not other.words)
    return runs_on or other.classified.chances["useful"] >= _USEFUL
