"""A run of consecutive days, with the reads that its stages share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any

from stack_pipeline.analysis.units.feeds import feed_subjects
from stack_pipeline.analysis.units.source_links import source_links
from stack_pipeline.core.records import Link, Message, Transcript
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.sharding import Group, Shard, split_evenly
from stack_pipeline.store.archive import messages as archive
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.results import analysis


class Batch:
    """The messages of some days, their context, and the rows that earlier stages wrote for them.

    What a stage carries from one day of a batch to the next must equal what it would load at the
    start of a batch. That is what makes day by day equal to all at once.
    """

    def __init__(self, engine: Engine, days: Sequence[date]) -> None:
        self.settings = engine.workspace.settings
        self.database = engine.workspace.database
        self.shard = Shard(0, 1)
        self.days = days
        self.has_encodings = False
        self.first, self.last = days[0], days[-1]
        self.engine = engine
        self._earlier: dict[str, list[Row]] = {}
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

    @property
    def message_count(self) -> int:
        return sum(map(len, self.messages.values()))

    def own(self, group_of: Callable[[date, Message], Group]) -> set[Group]:
        """The groups of messages that fall to this shard."""
        pairs = [(group_of(day, m), m) for day, own in self.messages.items() for m in own]
        return set(split_evenly(pairs, self.shard.of)[self.shard.number])

    def own_transcripts(self) -> dict[date, list[Transcript]]:
        """`transcripts`, of the conversations that fall to this shard."""
        own = self.own(lambda _, message: message.conversation_id)
        return {
            day: [each for each in transcripts if each.messages[0].conversation_id in own]
            for day, transcripts in self.transcripts.items()
        }

    def load_encodings(self) -> None:
        """Read the stored encodings of all the texts here at once, and free all others."""
        if not self.has_encodings:
            texts = [text for message in self._known.values() for text in _texts_of(message)]
            self.engine.encodings.keep_only(texts)
            self.engine.encodings.load(texts)
            self.has_encodings = True

    @cached_property
    def texts_to_encode(self) -> dict[str, Message]:
        """The texts of these days that have no stored encoding, each with a message that has it.

        Bots' and feeds' posts are left out.
        """
        every = chain.from_iterable(self.messages.values())
        unstored = self.engine.encodings.unstored(
            text for message in every if not message.is_bot for text in _texts_of(message)
        )
        texts: dict[str, Message] = {}
        for transcript in chain.from_iterable(self.transcripts.values()):
            spoken = (message for message in transcript.messages if not message.is_bot)
            if new := [(text, m) for m in spoken for text in _texts_of(m) if text in unstored]:
                feeds = feed_subjects(transcript) if self.settings.uses_embeddings else {}
                texts.update(pair for pair in new if pair[1].key not in feeds)
        return texts

    def column(self, table: str, name: str) -> dict[int, Any]:
        """An upstream stage's value for each message of these days."""
        with self.database.read() as connection:
            return analysis.column_of_days(connection, table, name, self.first, self.last)

    def earlier(self, table: str, name: str) -> dict[int, Any]:
        """A stage's value for each older message that these days can see or refer to."""
        keys = [message.key for message in self.context + self.parents]
        if not keys:
            return {}
        if table not in self._earlier:
            with self.database.read() as connection:
                self._earlier[table] = analysis.rows_of_keys(connection, table, keys, self.first)
        return {row["key"]: row[name] for row in self._earlier[table]}

    @cached_property
    def links(self) -> dict[int, Link]:
        """The validated link of each message of these days."""
        with self.database.read() as connection:
            return analysis.links(connection, self.first, self.last)

    def earlier_feed_posts(self) -> set[int]:
        """The keys of the older messages that were found to be a feed's posts."""
        return {key for key, own in self.earlier("validated_units", "feed_subject").items() if own}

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


def _texts_of(message: Message) -> tuple[str, ...]:
    """The texts of a message that the encoder reads."""
    return (message.content, message.thread_title) if message.thread_title else (message.content,)
