"""Takes days through an engine in memory, as the stages would, and keeps nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from stack_pipeline import ids
from stack_pipeline.engines.protocol import Engine
from stack_pipeline.grouping.memory import StackMemory
from stack_pipeline.grouping.units import ValidatedUnits
from stack_pipeline.records import Link, Message, StackDay, Summary, Talk, Unit, UnitsOfDay
from stack_pipeline.settings import Settings


class Rehearsal:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._zone = settings.zone
        self._units = ValidatedUnits()
        self._memory = StackMemory(settings.stacks)
        self._messages: dict[int, Message] = {}
        self._stack_of_unit: dict[str, str] = {}
        self._accounts: dict[str, Summary] = {}

    def take(self, talks: Sequence[Talk]) -> None:
        messages = sorted((m for t in talks for m in t.messages), key=lambda m: m.created_at)
        for talk in talks:
            self._catch_up(talk)
        self._messages |= {message.key: message for message in messages}
        links = self._validate(talks)
        self._assign(talks, messages, links)
        day = messages[0].created_at.astimezone(self._zone).date()
        stacks = [
            StackDay(stack, day, own, {m.key: links[m.key] for m in own}, self._accounts.get(stack))
            for stack, own in self._remember(messages).items()
        ]
        for stack, account in zip(stacks, self._engine.summarise(stacks), strict=True):
            self._accounts[stack.stack_id] = account

    def _catch_up(self, talk: Talk) -> None:
        """Context from days that were not rehearsed counts as one stack for each of its units."""
        unseen = [message for message in talk.context if message.key not in self._messages]
        unit_of = self._units.unit_of
        if any(message.key not in talk.unit_of for message in unseen):
            self._cut_at_silences(unseen)
        unit_of |= {m.key: talk.unit_of[m.key] for m in unseen if m.key in talk.unit_of}
        for message in unseen:
            self._messages[message.key] = message
            self._stack_of_unit.setdefault(unit_of[message.key], ids.stack_id(message.key))
        self._remember(unseen)
        for link in talk.fixed.values():
            if link.parent is not None:
                unit_of.setdefault(link.parent, ids.unit_id(link.parent))

    def _cut_at_silences(self, messages: Sequence[Message]) -> None:
        """A rough cut at each hour of silence is all that an estimate needs of the past."""
        first = before = messages[0]
        for message in messages:
            if (message.created_at - before.created_at).total_seconds() > 3600:
                first = message
            self._units.unit_of[message.key] = ids.unit_id(first.key)
            before = message

    def _validate(self, talks: Sequence[Talk]) -> dict[int, Link]:
        unit_of = self._units.unit_of
        talks = [replace(t, unit_of={m.key: unit_of[m.key] for m in t.context}) for t in talks]
        proposed = {link.key: link for link in self._engine.validate(talks)}
        return {link.key: link for talk in talks for link in self._units.place(talk, proposed)}

    def _assign(
        self, talks: Sequence[Talk], messages: Sequence[Message], links: Mapping[int, Link]
    ) -> None:
        unit_of = self._units.unit_of
        units = [
            Unit(unit, own, [links[m.key] for m in own], self._stack_of_unit.get(unit))
            for unit, own in _grouped((unit_of[m.key], m) for m in messages).items()
        ]
        day = UnitsOfDay(
            units,
            self._memory.recall(messages[0].created_at, (u.stack_id for u in units if u.stack_id)),
            context={talk.messages[0].conversation_id: talk.context for talk in talks},
            stack_of={m.key: self._stack_of(m) for talk in talks for m in talk.context},
            fetch=lambda keys: {key: self._messages[key] for key in keys},
        )
        for unit, placement in zip(units, self._engine.assign(day), strict=True):
            self._stack_of_unit[unit.id] = unit.stack_id or placement.stack_id

    def _remember(self, messages: Sequence[Message]) -> dict[str, list[Message]]:
        stacks = _grouped((self._stack_of(message), message) for message in messages)
        for stack, own in stacks.items():
            self._memory.add(stack, own, self._engine.profile)
        return stacks

    def _stack_of(self, message: Message) -> str:
        return self._stack_of_unit[self._units.unit_of[message.key]]


def _grouped(labelled: Iterable[tuple[str, Message]]) -> dict[str, list[Message]]:
    groups = defaultdict(list)
    for label, message in labelled:
        groups[label].append(message)
    return groups
