"""Which stacks a day can see, and how a day's messages change a stack's state."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from stack_pipeline.core.records import Message, StackState
from stack_pipeline.core.settings.analysis import StackSettings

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
        beyond = set(pinned).difference(state.id for state in recent)
        return recent + _latest_first(self._states[stack_id] for stack_id in beyond)

    def add(
        self,
        stack_id: str,
        messages: Sequence[Message],
        profile: Callable[[bytes, Sequence[Message]], bytes],
        follows: str | None = None,
    ) -> StackState:
        """The stack's state after a day that gave it these messages, in order."""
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
            profile=profile(before.profile, messages),
            follows=before.follows or follows,
        )
        return state


def _latest_first(states: Iterable[StackState]) -> list[StackState]:
    return sorted(states, key=lambda state: (state.ended_at, state.id), reverse=True)
