"""A run of consecutive days, with the reads that its stages share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from stack_pipeline.analysis.units.source_links import source_links
from stack_pipeline.core.records import Link, Message, Transcript
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.store.archive import messages as archive
from stack_pipeline.store.results import analysis


class Share(NamedTuple):
    """Which of several processes this is."""

    number: int
    of: int


_ALL = Share(0, 1)


class Batch:
    """What a stage carries from one day of a batch to the next must equal what it would load at
    the start of a batch. That is what makes day by day equal to all at once."""

    def __init__(self, engine: Engine, days: Sequence[date], share: Share = _ALL) -> None:
        self.settings = engine.workspace.settings
        self.database = engine.workspace.database
        self.share = share
        self.days = days
        self.first, self.last = days[0], days[-1]
        self.engine = engine
        with self.database.read() as connection:
            self.messages = archive.messages_by_day(connection, self.first, self.last)
            self.context = archive.context_before(
                connection, self.first, self.last, self.settings.context_messages
            )
            # Messages of earlier days that these days reply to or follow in a thread.
            self.parents = archive.parents_before(connection, self.first, self.last)

    @cached_property
    def transcripts(self) -> dict[date, list[Transcript]]:
        """Each day's conversations, with their context and the source's own links."""
        every = (message for day in self.days for message in self.messages[day])
        fixed = {link.key: link for link in source_links(every, self.parents)}
        context = _by_conversation(self.context)
        transcripts: dict[date, list[Transcript]] = {day: [] for day in self.days}
        for day in self.days:
            for conversation, messages in _by_conversation(self.messages[day]).items():
                own = {m.key: fixed[m.key] for m in messages if m.key in fixed}
                transcripts[day].append(Transcript(context[conversation], messages, own))
                so_far = context[conversation] + messages
                context[conversation] = so_far[-self.settings.context_messages :]
        return transcripts

    def own(self, group_of: Callable[[date, Message], Hashable]) -> set[Hashable]:
        """The groups that fall to this share, when all are dealt out evenly by their text."""
        sizes: Counter[Hashable] = Counter()
        for day, messages in self.messages.items():
            for message in messages:
                sizes[group_of(day, message)] += 100 + min(len(message.content), 1000)
        loads, own = [0] * self.share.of, set()
        for group, size in sizes.most_common():
            lightest = loads.index(min(loads))
            loads[lightest] += size
            if lightest == self.share.number:
                own.add(group)
        return own

    def own_transcripts(self) -> dict[date, list[Transcript]]:
        """`transcripts`, of the conversations that fall to this share."""
        own = self.own(lambda _, message: message.conversation_id)
        return {
            day: [each for each in transcripts if each.messages[0].conversation_id in own]
            for day, transcripts in self.transcripts.items()
        }

    def column(self, table: str, name: str) -> dict[int, Any]:
        """An upstream stage's value for each message of these days."""
        with self.database.read() as connection:
            return analysis.column_of_days(connection, table, name, self.first, self.last)

    def earlier(self, table: str, name: str) -> dict[int, Any]:
        """A stage's value for each older message that these days can see or refer to."""
        keys = [message.key for message in self.context + self.parents]
        if not keys:
            return {}
        with self.database.read() as connection:
            return analysis.column_of_keys(connection, table, name, keys, self.first)

    def links(self) -> dict[int, Link]:
        """The validated link of each message of these days."""
        with self.database.read() as connection:
            return analysis.links(connection, self.first, self.last)

    def threads_of(self, table: str, units: Iterable[str]) -> dict[str, str]:
        """The thread that each older unit holds, if any message of these days is in one."""
        if not any(m.thread_id is not None for day in self.messages.values() for m in day):
            return {}
        with self.database.read() as connection:
            return analysis.threads_of_units(connection, table, set(units), self.first)

    def fetch(self, keys: Iterable[int]) -> dict[int, Message]:
        """Any of the archive's messages, by key."""
        wanted = set(keys)
        if missing := wanted - self._known.keys():
            with self.database.read() as connection:
                self._known.update(archive.fetch_messages(connection, missing))
        return {key: self._known[key] for key in sorted(wanted)}

    @cached_property
    def _known(self) -> dict[int, Message]:
        groups = (self.context, self.parents, *self.messages.values())
        return {message.key: message for group in groups for message in group}


def grouped(
    messages: Iterable[Message], group_of: Callable[[Message], str]
) -> defaultdict[str, list[Message]]:
    """Groups in the order of their first message."""
    groups = defaultdict(list)
    for message in messages:
        groups[group_of(message)].append(message)
    return groups


def _by_conversation(messages: Iterable[Message]) -> defaultdict[str, list[Message]]:
    return grouped(messages, lambda message: message.conversation_id)
