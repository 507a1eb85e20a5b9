"""A run of consecutive days, with the reads that its stages share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from stack_pipeline.analysis.units.source_links import source_links
from stack_pipeline.core.records import Link, Message, Transcript
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.store.archive import messages as archive
from stack_pipeline.store.results import analysis
from stack_pipeline.store.workspace import Workspace


class Batch:
    """What a stage carries from one day of a batch to the next must equal what it would load at
    the start of a batch. That is what makes day by day equal to all at once."""

    def __init__(self, workspace: Workspace, days: Sequence[date], engine: Engine) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.database = workspace.database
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
        with self.database.read() as connection:
            return analysis.links(connection, self.first, self.last)

    def threads_of(self, table: str, units: Iterable[str]) -> dict[str, str]:
        """The thread that each older unit holds, if any message of these days is in one."""
        if not any(m.thread_id is not None for day in self.messages.values() for m in day):
            return {}
        with self.database.read() as connection:
            return analysis.threads_of_units(connection, table, set(units), self.first)

    def fetch(self, keys: Iterable[int]) -> dict[int, Message]:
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
