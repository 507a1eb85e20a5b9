"""Which stacks a day can see, and how a day's messages change a stack's state."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from stack_pipeline.core.records import Message, Placement, StackState, Unit
from stack_pipeline.core.settings.analysis import StackSettings

MergeProfiles = Callable[[bytes, Sequence[Unit]], bytes]

_SAMPLE_ENDS = 5


class StackMemory:
    def __init__(self, settings: StackSettings, states: Iterable[StackState] = ()) -> None:
        self._settings = settings
        self._states = {state.id: state for state in states}

    def recall(self, now: datetime, pinned: Iterable[str] = ()) -> list[StackState]:
        """The stacks within the memory's bounds at `now`, and the pinned ones, latest first."""
        oldest = now - timedelta(days=self._settings.memory_days)
        recent = _latest_first(s for s in self._states.values() if s.ended_at >= oldest)
        del recent[self._settings.memory_stacks :]
        beyond = set(pinned).difference(map(attrgetter("id"), recent))
        return recent + _latest_first(self._states[stack_id] for stack_id in beyond)

    def add_day(
        self,
        messages: Sequence[Message],
        units: Sequence[Unit],
        placements: Sequence[Placement],
        merge: MergeProfiles,
    ) -> list[StackState]:
        """Add a day's messages, which are in order, and return their stacks' new states."""
        units_of: dict[str, list[Unit]] = defaultdict(list)
        for unit, placement in zip(units, placements, strict=True):
            units_of[unit.stack_id or placement.stack_id].append(unit)
        position = {message.key: at for at, message in enumerate(messages)}
        follows = {place.stack_id: place.follows for place in placements if place.follows}
        states = []
        for stack, own in units_of.items():
            said = sorted((m for u in own for m in u.messages), key=lambda m: position[m.key])
            profile = merge(self._states[stack].profile if stack in self._states else b"", own)
            states.append(self._add(stack, said, profile, follows.get(stack)))
        return states

    def _add(
        self, stack_id: str, messages: Sequence[Message], profile: bytes, follows: str | None
    ) -> StackState:
        start = messages[0].created_at
        before = self._states.get(stack_id) or StackState(stack_id, "", start, start, 0, (), ())
        authors = [message.author for message in reversed(messages)] + list(before.participants)
        sample = before.sample + tuple(message.key for message in messages)
        if len(sample) > 2 * _SAMPLE_ENDS:
            sample = sample[:_SAMPLE_ENDS] + sample[-_SAMPLE_ENDS:]
        self._states[stack_id] = state = StackState(
            id=stack_id,
            conversation_id=messages[-1].conversation_id,
            started_at=before.started_at,
            ended_at=messages[-1].created_at,
            message_count=before.message_count + len(messages),
            participants=tuple(dict.fromkeys(authors))[: self._settings.recent_participants],
            sample=sample,
            profile=profile,
            follows=before.follows or follows,
        )
        return state


def _latest_first(states: Iterable[StackState]) -> list[StackState]:
    return sorted(states, key=attrgetter("ended_at", "id"), reverse=True)
