"""Puts each unit of a day in a stack."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stack_pipeline.analysis.networks.features import Flags, Floats, Indexes
from stack_pipeline.analysis.networks.ranker import Networks
from stack_pipeline.analysis.stacks.day_table import DayTable
from stack_pipeline.analysis.stacks.features import stack_choices
from stack_pipeline.analysis.stacks.profiles import (
    MOST_TITLES,
    Profiles,
    titles_in,
    titles_of,
)
from stack_pipeline.core import ids
from stack_pipeline.core.records import Placement, Unit, UnitsOfDay
from stack_pipeline.core.settings.analysis import StackSettings

_STEP = 64  # units judged at once
_CANDIDATES = 5
_NEEDED_ODDS = 0.75  # for joining a stack, at the middle breadth
_BREADTH_SPAN = 400  # the narrowest setting needs this many times the odds of the broadest
_LARGE_STACK = 600  # each so many messages in a stack add the needed odds again
_HOUR, _DAY = 3600, 86400
_SAME_WORDING = 0.7  # the share of two openings' terms that are in both
_FEWEST_TERMS = 3
_LONG_SILENCE = 5 * _DAY
_OLD, _OLDEST = 90 * _DAY, 365 * _DAY


class Matcher:
    def __init__(self, networks: Networks, settings: StackSettings) -> None:
        self._networks = networks
        self._settings = settings

    def place(self, day: UnitsOfDay) -> list[Placement]:
        if not day.units:
            return []
        table = DayTable(day)
        asked = ~table.continues & (table.profiles["feed_subject"] == 0)
        scored = self._score_options(table, asked)
        stacks = _Stacks(day, table, self._settings)
        return [
            stacks.place_by_chances(unit, *next(scored)) if is_asked else stacks.place_by_rule(unit)
            for unit, is_asked in zip(day.units, asked[table.first_unit :], strict=True)
        ]

    def _score_options(
        self, table: DayTable, wanted: Flags
    ) -> Iterator[tuple[Indexes, Floats, Floats]]:
        """For each wanted unit: its options, their chances, and the words it shares."""
        for start in range(table.first_unit, len(table.keys), _STEP):
            asked = start + np.flatnonzero(wanted[start : start + _STEP])
            if len(asked):
                choices, entries = stack_choices(table, asked)
                chances = np.where(choices.offered, self._networks.stacks(choices)[:, :-1], -1)
                yield from zip(entries, chances, choices.pairs["words.cosine"], strict=True)


class _Stacks:
    """The stacks as the day's units join them."""

    def __init__(self, day: UnitsOfDay, table: DayTable, settings: StackSettings) -> None:
        self._table = table
        self._settings = settings
        self._of_entry = [stack.id for stack in day.stacks]
        self._sizes = Counter({stack.id: stack.message_count for stack in day.stacks})
        self._titles: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for entry in np.flatnonzero(table.profiles["titles"][: table.first_unit, 0, 1]):
            self._titles[self._of_entry[entry]] = titles_in(table.profiles[entry])
        self._entry_of = {stack: entry for entry, stack in enumerate(self._of_entry)}
        self._active: set[str] = set()  # today
        # From the least recent to the most, so that the latest stack wins.
        self._next_round = {s.follows: s.id for s in reversed(day.stacks) if s.follows}
        subjects = table.profiles["feed_subject"][: table.first_unit].tolist()
        self._of_subject = dict(zip(reversed(subjects), reversed(self._of_entry), strict=True))
        for unit in day.units:
            if unit.stack_id:
                self._titles[unit.stack_id] |= titles_of(unit.messages)

    def place_by_rule(self, unit: Unit) -> Placement:
        """Place a unit that began on an earlier day, or that holds a feed's post."""
        if unit.stack_id:
            return self._add(unit, Placement(unit.id, unit.stack_id, "goes on from an earlier day"))
        stack = self._of_subject.get(int(self._table.profiles["feed_subject"][len(self._of_entry)]))
        if stack and self._may_hold(stack := self._latest_round(stack), titles_of(unit.messages)):
            return self._add(
                unit, Placement(unit.id, stack, "is a feed's post on the same subject")
            )
        stack = ids.stack_id(unit.messages[0].key)
        return self._add(unit, Placement(unit.id, stack, "is a feed's first post on its subject"))

    def place_by_chances(
        self, unit: Unit, entries: Indexes, chances: Floats, overlaps: Floats
    ) -> Placement:
        titles = titles_of(unit.messages)
        total: dict[str, float] = defaultdict(float)
        best: dict[str, tuple[int, float]] = {}
        options = zip(chances.tolist(), entries.tolist(), overlaps.tolist(), strict=True)
        for chance, entry, overlap in sorted(options, reverse=True):
            stack = self._latest_round(self._of_entry[entry]) if chance >= 0 else None
            if stack and self._may_hold(stack, titles):
                total[stack] += chance
                best.setdefault(stack, (entry, overlap))
        candidates = tuple(sorted(total, key=lambda stack: -total[stack])[:_CANDIDATES])
        if candidates and total[candidates[0]] > self._chance_needed(candidates[0]):
            stack = candidates[0]
            reason, confidence = self._explain(*best[stack]), total[stack]
        else:
            stack = ids.stack_id(unit.messages[0].key)
            reason, confidence = "no earlier stack is likely enough", 1 - sum(total.values())
        confidence = round(min(1.0, max(0.0, confidence)), 3)
        return self._add(unit, Placement(unit.id, stack, reason, confidence, candidates))

    def _add(self, unit: Unit, placement: Placement) -> Placement:
        if not unit.stack_id and self._has_ended(placement.stack_id):
            ended, stack = placement.stack_id, ids.stack_id(unit.messages[0].key)
            self._next_round[ended] = stack
            reason = "begins the next round of an earlier stack"
            placement = replace(placement, stack_id=stack, reason=reason, follows=ended)
        subject = int(self._table.profiles["feed_subject"][len(self._of_entry)])
        self._of_subject[subject] = placement.stack_id
        self._active.add(placement.stack_id)
        self._of_entry.append(placement.stack_id)
        self._sizes[placement.stack_id] += len(unit.messages)
        self._titles[placement.stack_id] |= titles_of(unit.messages)
        return placement

    def _latest_round(self, stack: str) -> str:
        while stack in self._next_round:
            stack = self._next_round[stack]
        return stack

    def _has_ended(self, stack: str) -> bool:
        """Whether the unit in turn would begin the stack's next round."""
        if stack not in self._entry_of:
            return False
        table, own, entry = self._table, len(self._of_entry), self._entry_of[stack]
        age = table.starts[own] - table.starts[entry]
        silence = 0 if stack in self._active else table.starts[own] - table.ends[entry]
        return begins_round(table.profiles[own], table.profiles[entry], age, silence)

    def _may_hold(self, stack: str, titles: set[tuple[int, int]]) -> bool:
        """People gave two threads of one conversation different titles to keep them apart."""
        if not titles:
            return True
        held = self._titles[stack] | titles
        return len(held) == len(dict(held)) and len(held) <= MOST_TITLES

    def _chance_needed(self, stack: str) -> float:
        odds = _NEEDED_ODDS * math.pow(_BREADTH_SPAN, 0.5 - self._settings.breadth)
        odds *= 1 + self._sizes[stack] / _LARGE_STACK
        return odds / (1 + odds)

    def _explain(self, entry: int, overlap: float) -> str:
        table, own = self._table, len(self._of_entry)
        hours = (table.starts[own] - table.ends[entry]) / 3600
        people = set(table.profiles["people"][own].tolist()) - {0}
        evidence = (
            (
                any(to == entry and p > 0.3 for to, _, p in table.near_links(own)),
                "reads as a reply to it",
            ),
            (overlap > 0.08, "shares its rarer words"),
            (not people.isdisjoint(table.profiles["people"][entry].tolist()), "shares people"),
            (hours < 1, "follows it closely"),
        )
        opening = "continues the stack"
        if hours > self._settings.active_hours:
            opening = f"revives the stack after {hours / 24:.0f} days"
        if table.conversations[own] != table.conversations[entry]:
            opening += " from another conversation"
        reasons = ", ".join(reason for holds, reason in evidence if holds)
        return f"{opening}: {reasons or 'is closest to it in subject and time'}"


def begins_round(unit: Profiles, stack: Profiles, age: float, silence: float) -> bool:
    """Whether a unit that fits a stack is its next round, such as next week's meeting.

    `age` and `silence` are the seconds from the stack's first and last message to the unit.
    """
    mine, theirs = (set(profile["opening"].tolist()) - {0} for profile in (unit, stack))
    repeats = len(mine & theirs) >= max(_FEWEST_TERMS, _SAME_WORDING * len(mine | theirs))
    if unit["names_meeting"] and stack["names_meeting"]:
        daily = repeats and age >= 20 * _HOUR
        weekly = age >= 6 * _DAY and silence >= 2 * _DAY
        if daily or weekly:
            return True
    return age >= _OLDEST or (silence >= _LONG_SILENCE and (repeats or age >= _OLD))
