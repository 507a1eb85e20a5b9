"""Lets later messages follow a correction.

Like the corrections themselves, this lies over the engine's stacks. Each choice reads only its own
day and the days before, so it is the same however the days were batched.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from stack_pipeline.analysis.stacks.overlay import Overlay
from stack_pipeline.text.parsing import parse
from stack_pipeline.text.words import STOP_WORDS, word_family

_SHORTEST_WORD = 4
_FEWEST_SHARED = 2
_LEAD = 1.2  # how much better the moved units must fit than those that stayed


class UnitText(NamedTuple):
    """One message of a unit."""

    unit_id: str
    day: date
    content: str


def follow_moves(overlay: Overlay, stack: str, messages: Sequence[UnitText]) -> None:
    """Add a move for each later unit of a found stack that is more like the units which the user
    moved out of it than like the rest. `messages` are all of the stack's, in order."""
    first_day: dict[str, date] = {}
    opening: dict[str, set[str]] = defaultdict(set)
    for unit, day, content in messages:
        if first_day.setdefault(unit, day) == day:
            opening[unit] |= _families(content)
    home = overlay.survivor(stack)
    words_of: dict[str, set[str]] = defaultdict(set)  # so far, by where the units went
    for unit, _, content in messages:
        own = None if unit in overlay.moved else opening.pop(unit, None)
        if own is not None and (target := _best_fit(own, words_of, home)) != home:
            overlay.moved[unit] = target
        words_of[overlay.stack_of(unit, stack)] |= _families(content)


def follow_into_rounds(overlay: Overlay, rounds: Iterable[tuple[str, str]]) -> None:
    """A muted stack's next round is muted. Once two rounds are merged, later ones join them.
    `rounds` has each stack with the one that it follows, the earliest first."""
    before: dict[str, str] = {}
    for stack, previous in rounds:
        before[stack] = previous
        home = overlay.survivor(previous)
        were_merged = previous in before and overlay.survivor(before[previous]) == home
        if were_merged and stack not in overlay.merged and stack != home:
            overlay.merged[stack] = home
        elif home in overlay.mutes:
            overlay.mutes.setdefault(stack, overlay.mutes[home])


def _best_fit(own: set[str], words_of: Mapping[str, set[str]], home: str) -> str:
    def fit(other: set[str]) -> float:
        return len(own & other) / math.sqrt(len(other) + 1)

    others = [stack for stack in words_of if stack != home]
    if not others:
        return home
    best = max(others, key=lambda stack: fit(words_of[stack]))
    if home not in words_of:  # all of the stack so far was moved
        return best
    is_clear = len(own & words_of[best] - words_of[home]) >= _FEWEST_SHARED
    return best if is_clear and fit(words_of[best]) >= _LEAD * fit(words_of[home]) else home


def _families(content: str) -> set[str]:
    """The word families of a message's prose, but for short words and function words."""
    # Scripts without spaces come as pairs of characters, each of which may be a word.
    return {
        word_family(word)
        for word in parse(content).prose_words
        if (len(word) >= _SHORTEST_WORD or word >= "\u0e00") and word not in STOP_WORDS
    }
