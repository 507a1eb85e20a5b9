"""A day's units laid out beside the stacks that they may join, as arrays."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from statistics import median

import numpy as np

from stack_pipeline.analysis.networks.window import log_minutes
from stack_pipeline.analysis.stacks.profiles import UNIT_PROFILE, read_profiles, without_bots
from stack_pipeline.core.records import Message, UnitsOfDay

_LONG_AGO = -200  # the place in its conversation of a message that is older than the context
_PACE_MESSAGES, _RECENT_MESSAGES = 30, 60
_SMALL_TEAM, _SHORT_MESSAGE = 12, 80  # people, and characters


class DayTable:
    """An entry for each stack and then for each unit. A unit may join a stack directly, or through
    an earlier unit of the day. So all units can be judged before any of them is placed."""

    def __init__(self, day: UnitsOfDay) -> None:
        stacks, units = day.stacks, day.units
        self.units = units
        self.first_unit = len(stacks)
        self.unit_profiles = read_profiles([unit.profile for unit in units], UNIT_PROFILE)
        topics = self.unit_profiles["topic"].tobytes()
        self.profiles = read_profiles([*(stack.profile for stack in stacks), topics])
        entries = [
            *((s.sample[0], s.conversation_id, s.started_at, s.ended_at, s.message_count)
              for s in stacks),
            *((m[0].key, m[0].conversation_id, m[0].created_at, m[-1].created_at, len(m))
              for m in (unit.messages for unit in units)),
        ]  # fmt: skip
        keys, conversations, starts, ends, sizes = zip(*entries, strict=True)
        self.keys, self.sizes = np.array(keys), np.array(sizes)
        self._conversation_ids = conversations
        codes = {name: code for code, name in enumerate(dict.fromkeys(conversations))}
        self.conversations = np.array([codes[name] for name in conversations])
        self.starts = np.array([start.timestamp() for start in starts])
        self.ends = np.array([end.timestamp() for end in ends])
        self.continues = np.array([False] * len(stacks) + [bool(unit.stack_id) for unit in units])

        self._entry_of: dict[int, int | None] = {}  # None if its stack is not remembered
        for entry, unit in enumerate(units, self.first_unit):
            self._entry_of.update((message.key, entry) for message in unit.messages)
        self._follow_conversations(day)

    def near_links(self, entry: int) -> Iterator[tuple[int, int, float]]:
        """The entries that the linker nearly tied this unit to: by which message, how nearly."""
        unit = self.units[entry - self.first_unit]
        keys = {message.key for message in without_bots(unit)}
        for position, link in enumerate(link for link in unit.links if link.key in keys):
            if (
                link.runner_up is not None
                and (other := self._entry_of.get(link.runner_up)) is not None
            ):
                yield other, position, link.runner_up_chance

    def recent_entries(self, entry: int) -> list[int]:
        """The entry of each of the messages just before a unit in its conversation."""
        entries, place = self._timelines[self._conversation_ids[entry]], self.first_place[entry]
        return [own for own in entries[max(0, place - _RECENT_MESSAGES) : place] if own is not None]

    def _follow_conversations(self, day: UnitsOfDay) -> None:
        self.first_place, self.last_place = np.full((2, len(self.keys)), _LONG_AGO)
        self.pause, self.pace, self.speakers, self.length = np.zeros((4, len(self.keys)))
        self.in_small_team = np.zeros(len(self.keys), bool)
        self._timelines: dict[str, list[int | None]] = {}
        number = {stack.id: entry for entry, stack in enumerate(day.stacks)}
        today: dict[str, list[Message]] = defaultdict(list)
        for unit in day.units:
            today[unit.messages[0].conversation_id] += unit.messages
        for name, own in today.items():
            context = day.context.get(name, ())
            self._entry_of.update({m.key: number.get(day.stack_of[m.key]) for m in context})
            timeline = [*context, *sorted(own, key=lambda message: message.created_at)]
            self._timelines[name] = entries = [self._entry_of[m.key] for m in timeline]
            is_small_team = _is_small_team(timeline)
            for entry, place in dict(zip(entries, count(), strict=False)).items():
                if entry is not None and self._conversation_ids[entry] == name:
                    self.last_place[entry] = place
            for place, entry in enumerate(entries[len(context) :], len(context)):
                if entry is not None and timeline[place].key == self.keys[entry]:
                    self.in_small_team[entry] = is_small_team
                    self._note_opening(entry, timeline, place)

    def _note_opening(self, entry: int, timeline: Sequence[Message], place: int) -> None:
        """Note where a unit begins, and what its conversation was like just then."""
        start = max(0, place - _PACE_MESSAGES)
        recent = timeline[start : place + 1]
        before = timeline[start - 1].created_at.timestamp() if start else 0
        pauses = log_minutes(np.diff([before, *(m.created_at.timestamp() for m in recent)]))
        self.first_place[entry], self.pause[entry] = place, pauses[-1]
        self.pace[entry] = pauses.sum() / len(recent)
        self.speakers[entry] = len({m.author for m in recent})
        self.length[entry] = sorted(len(m.content) for m in recent)[len(recent) // 2]


def _is_small_team(messages: Sequence[Message]) -> bool:
    """Whether these are short messages of a few people, where names and shared words say little."""
    is_few = len({message.author for message in messages}) <= _SMALL_TEAM
    return is_few and median([len(message.content) for message in messages]) <= _SHORT_MESSAGE
