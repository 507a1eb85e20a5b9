"""Puts each unit of a day in a stack."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stack_pipeline.analysis.networks.network import Networks
from stack_pipeline.analysis.networks.signals import Flags, Floats, Indexes
from stack_pipeline.analysis.networks.traits import TraitExtractor
from stack_pipeline.analysis.stacks.board import Board
from stack_pipeline.analysis.stacks.profiles import MOST_TITLES, Profiler, titles_in, titles_of
from stack_pipeline.analysis.stacks.rounds import begins_round
from stack_pipeline.analysis.stacks.signals import stack_choices
from stack_pipeline.core import ids
from stack_pipeline.core.records import Placement, Unit, UnitsOfDay
from stack_pipeline.core.settings.grouping import StackSettings

_STEP = 64  # units judged at once
_CANDIDATES = 5
_NEEDED_ODDS = 0.55  # for joining a stack, at the middle breadth
_BREADTH_SPAN = 400  # the narrowest setting needs this many times the odds of the broadest
_LARGE_STACK = 600  # each so many messages in a stack add the needed odds again: no snowballs


class Matcher:
    def __init__(
        self, networks: Networks, extractor: TraitExtractor, settings: StackSettings
    ) -> None:
        self._networks = networks
        self._extractor = extractor
        self._settings = settings

    def place(self, day: UnitsOfDay) -> list[Placement]:
        if not day.units:
            return []
        board = Board(day, Profiler(day, self._extractor))
        asked = ~board.continues & (board.profiles["feed_subject"] == 0)
        verdicts = self._verdicts(board, asked)
        stacks = _Stacks(day, board, self._settings)
        return [
            stacks.choose(unit, *next(verdicts)) if is_asked else stacks.settle(unit)
            for unit, is_asked in zip(day.units, asked[board.first_unit :], strict=True)
        ]

    def _verdicts(self, board: Board, wanted: Flags) -> Iterator[tuple[Indexes, Floats, Floats]]:
        """For each wanted unit: its options, their chances, and the words it shares."""
        for start in range(board.first_unit, len(board.keys), _STEP):
            asked = start + np.flatnonzero(wanted[start : start + _STEP])
            if len(asked):
                choices, entries = stack_choices(board, asked)
                chances = np.where(choices.offered, self._networks.stacks(choices)[:, :-1], -1)
                yield from zip(entries, chances, choices.pairs["words.cosine"], strict=True)


class _Stacks:
    """The stacks as the day's units join them."""

    def __init__(self, day: UnitsOfDay, board: Board, settings: StackSettings) -> None:
        self._board = board
        self._settings = settings
        self._of_entry = [stack.id for stack in day.stacks]
        self._sizes = Counter({stack.id: stack.message_count for stack in day.stacks})
        self._titles: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for entry in np.flatnonzero(board.profiles["titles"][: board.first_unit, 0, 1]):
            self._titles[self._of_entry[entry]] = titles_in(board.profiles[entry])
        self._entry_of = {stack: entry for entry, stack in enumerate(self._of_entry)}
        self._active: set[str] = set()  # today
        # From the least recent to the most, so that the latest stack has the last word.
        self._next_round = {s.follows: s.id for s in reversed(day.stacks) if s.follows}
        subjects = board.profiles["feed_subject"][: board.first_unit].tolist()
        self._of_subject = dict(zip(reversed(subjects), reversed(self._of_entry), strict=True))
        for unit in day.units:
            if unit.stack_id:
                self._titles[unit.stack_id] |= titles_of(unit.messages)

    def settle(self, unit: Unit) -> Placement:
        """Place a unit that began on an earlier day, or that holds a feed's post."""
        if unit.stack_id:
            return self._add(unit, Placement(unit.id, unit.stack_id, "goes on from an earlier day"))
        stack = self._of_subject.get(int(self._board.profiles["feed_subject"][len(self._of_entry)]))
        if stack and self._may_hold(stack := self._latest_round(stack), titles_of(unit.messages)):
            return self._add(
                unit, Placement(unit.id, stack, "is a feed's post on the same subject")
            )
        stack = ids.stack_id(unit.messages[0].key)
        return self._add(unit, Placement(unit.id, stack, "is a feed's first post on its subject"))

    def choose(self, unit: Unit, entries: Indexes, chances: Floats, overlaps: Floats) -> Placement:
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
        if candidates and total[candidates[0]] > self._needed(candidates[0]):
            stack = candidates[0]
            reason, confidence = self._why(*best[stack]), total[stack]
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
        subject = int(self._board.profiles["feed_subject"][len(self._of_entry)])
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
        board, own, entry = self._board, len(self._of_entry), self._entry_of[stack]
        age = board.starts[own] - board.starts[entry]
        silence = 0 if stack in self._active else board.starts[own] - board.ends[entry]
        return begins_round(board.profiles[own], board.profiles[entry], age, silence)

    def _may_hold(self, stack: str, titles: set[tuple[int, int]]) -> bool:
        """People gave two threads of one conversation different titles to keep them apart."""
        if not titles:
            return True
        held = self._titles[stack] | titles
        return len(held) == len(dict(held)) and len(held) <= MOST_TITLES

    def _needed(self, stack: str) -> float:
        odds = _NEEDED_ODDS * math.pow(_BREADTH_SPAN, 0.5 - self._settings.breadth)
        odds *= 1 + self._sizes[stack] / _LARGE_STACK
        return odds / (1 + odds)

    def _why(self, entry: int, overlap: float) -> str:
        board, own = self._board, len(self._of_entry)
        hours = (board.starts[own] - board.ends[entry]) / 3600
        people = set(board.profiles["people"][own].tolist()) - {0}
        evidence = (
            (
                any(to == entry and p > 0.3 for to, _, p in board.hints(own)),
                "reads as a reply to it",
            ),
            (overlap > 0.08, "shares its rarer words"),
            (not people.isdisjoint(board.profiles["people"][entry].tolist()), "shares people"),
            (hours < 1, "follows it closely"),
        )
        opening = "continues the stack"
        if hours > self._settings.active_hours:
            opening = f"revives the stack after {hours / 24:.0f} days"
        if board.conversations[own] != board.conversations[entry]:
            opening += " from another conversation"
        reasons = ", ".join(reason for holds, reason in evidence if holds)
        return f"{opening}: {reasons or 'is closest to it in subject and time'}"
