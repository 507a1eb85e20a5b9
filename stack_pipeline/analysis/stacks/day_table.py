"""A day's units laid out beside the stacks that they may join, as arrays."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from stack_pipeline.analysis.networks.window import pauses_around
from stack_pipeline.analysis.stacks.profiles import UNIT_PROFILE, read_profiles, without_bots
from stack_pipeline.core.records import Message, UnitsOfDay
from stack_pipeline.text.words import stable_hash

_LONG_AGO = -200  # the place in its conversation of a message that is older than the context
_PACE_MESSAGES, _RECENT_MESSAGES = 30, 60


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
        self.conversations = np.array([stable_hash(conversation) for conversation in conversations])
        self.starts = np.array([start.timestamp() for start in starts])
        self.ends = np.array([end.timestamp() for end in ends])
        self.continues = np.array([False] * len(stacks) + [bool(unit.stack_id) for unit in units])

        number = {stack.id: entry for entry, stack in enumerate(stacks)}
        self._entry_of = {key: number[s] for key, s in day.stack_of.items() if s in number}
        for entry, unit in enumerate(units, self.first_unit):
            self._entry_of.update((message.key, entry) for message in unit.messages)
        self._follow_conversations(day)

    def near_links(self, entry: int) -> Iterator[tuple[int, int, float]]:
        """The entries that the linker nearly tied this unit to: by which message, how nearly."""
        unit = self.units[entry - self.first_unit]
        keys = {message.key for message in without_bots(unit)}
        for position, link in enumerate(link for link in unit.links if link.key in keys):
            if link.runner_up in self._entry_of:
                yield self._entry_of[link.runner_up], position, link.runner_up_chance

    def recent_entries(self, entry: int) -> list[int]:
        """The entry of each of the messages just before a unit in its conversation."""
        entries, place = self._timelines[self.conversations[entry]], self.first_place[entry]
        return [own for own in entries[max(0, place - _RECENT_MESSAGES) : place] if own is not None]

    def _follow_conversations(self, day: UnitsOfDay) -> None:
        self.first_place, self.last_place = np.full((2, len(self.keys)), _LONG_AGO)
        self.pause, self.pace, self.speakers, self.length = np.zeros((4, len(self.keys)))
        self._timelines: dict[int, list[int | None]] = {}
        today: dict[str, list[Message]] = defaultdict(list)
        for unit in day.units:
            today[unit.messages[0].conversation_id] += unit.messages
        for conversation, own in today.items():
            timeline = [
                *day.context.get(conversation, ()),
                *sorted(own, key=lambda m: m.created_at),
            ]
            times = [message.created_at.timestamp() for message in timeline]
            pauses = pauses_around(np.array([0, *times]))[1:]
            here = stable_hash(conversation)
            self._timelines[here] = entries = [self._entry_of.get(m.key) for m in timeline]
            for place, (message, entry) in enumerate(zip(timeline, entries, strict=True)):
                if entry is None or self.conversations[entry] != here:
                    continue
                self.last_place[entry] = place
                if entry >= self.first_unit and message.key == self.keys[entry]:
                    near = slice(max(0, place - _PACE_MESSAGES), place + 1)
                    recent = timeline[near]
                    self.first_place[entry], self.pause[entry] = place, pauses[place]
                    self.pace[entry] = pauses[near].sum() / len(recent)
                    self.speakers[entry] = len({m.author for m in recent})
                    self.length[entry] = sorted(len(m.content) for m in recent)[len(recent) // 2]
