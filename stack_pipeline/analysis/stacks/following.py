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
from stack_pipeline.text.cleaning import prose
from stack_pipeline.text.words import STOP_WORDS, words

_STEM, _SHORTEST_WORD, _CHARACTERS = 5, 4, 1500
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
            opening[unit] |= _stems(content)
    home = overlay.survivor(stack)
    said: dict[str, set[str]] = defaultdict(set)  # so far, by where the units went
    for unit, _, content in messages:
        stems = None if unit in overlay.moved else opening.pop(unit, None)
        if stems is not None and (target := _best_fit(stems, said, home)) != home:
            overlay.moved[unit] = target
        said[overlay.stack_of(unit, stack)] |= _stems(content)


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


def _best_fit(stems: set[str], said: Mapping[str, set[str]], home: str) -> str:
    def fit(own: set[str]) -> float:
        return len(stems & own) / math.sqrt(len(own) + 1)

    others = [stack for stack in said if stack != home]
    if not others:
        return home
    best = max(others, key=lambda stack: fit(said[stack]))
    if home not in said:  # all of the stack so far was moved
        return best
    is_clear = len(stems & said[best] - said[home]) >= _FEWEST_SHARED
    return best if is_clear and fit(said[best]) >= _LEAD * fit(said[home]) else home


def _stems(content: str) -> set[str]:
    found = words(prose(content[:_CHARACTERS]))
    # Scripts without spaces come as pairs of characters, each of which may be a word.
    telling = (word for word in found if len(word) >= _SHORTEST_WORD or word >= "\u0e00")
    return {word[:_STEM] for word in telling if word not in STOP_WORDS}
