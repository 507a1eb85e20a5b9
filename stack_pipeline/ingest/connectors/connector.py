"""The base class of connectors, with the state that they read and the pages that they yield."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from functools import cached_property
from math import inf
from typing import Any

from stack_pipeline.core.ids import digest, message_key
from stack_pipeline.core.post import Item, Post
from stack_pipeline.core.settings.connections import ConnectionSettings
from stack_pipeline.ingest.connectors.client import Client
from stack_pipeline.store.archive import syncs
from stack_pipeline.store.archive.unnamed import unnamed_messages
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.workspace import Workspace

DAY = 86_400


@dataclass(frozen=True, slots=True)
class Channel:
    id: str  # the service's own
    name: str
    is_private: bool = False
    is_direct: bool = False
    obstacle: str = ""  # why it cannot be read, and what to do about it
    replaces: tuple[str, ...] = ()  # the ids of the channels whose chat has moved to this one
    moved: str = ""  # If its chat has moved out of reach, this says so, and what to do about it.
    is_voice: bool = False

    def is_among(self, ids: Iterable[str]) -> bool:
        """Check whether the ids name this channel, or one that it replaces."""
        return not {self.id, *self.replaces}.isdisjoint(ids)


def is_wanted(channel: Channel, settings: ConnectionSettings) -> bool:
    """Check whether the settings ask for this channel, or for one that it replaces."""
    if channel.is_among(settings.channels):
        return True
    return settings.direct if channel.is_direct else not settings.channels


@dataclass(frozen=True, slots=True)
class TokenAccess:
    """What a token can see."""

    account: str
    channels: list[Channel]
    notes: list[str] = field(default_factory=list)  # on what it cannot even list


@dataclass(frozen=True, slots=True)
class Page:
    """Fetched items, and the cursors to save with them. A cursor holds no chat text."""

    items: Iterable[Item] = ()
    cursors: dict[str, Any] = field(default_factory=dict)
    updates_stored: bool = False  # If so, it applies even before the starting date.


class SyncState:
    """What the archive knows of one connection as a sync begins. Times are Unix seconds."""

    def __init__(self, workspace: Workspace, name: str, settings: ConnectionSettings) -> None:
        self.workspace = workspace
        self._database, self._settings = workspace.database, settings
        self.now = datetime.now(UTC).timestamp()
        self.origin = digest(settings.service, settings.url, settings.since, settings.realm)
        day, zone = settings.since, workspace.settings.zone
        self.since = max(datetime.combine(day, time(), zone).timestamp(), 0) if day else 0
        with self._database.read() as connection:
            self.cursors = syncs.cursors(connection, name, self.origin)
            self.listed = syncs.listed(connection, name)
            self._conversations = syncs.conversations(connection)

    def window_before(self, read_at: float) -> float:
        """Return the time from which to read again a place that was last read at `read_at`."""
        read_at = min(read_at, self.now)  # The clock may have been ahead then.
        return max(read_at - self._settings.window_days * DAY, self.since)

    def deletable_from(self, cursor: dict[str, Any]) -> float:
        """Return the time from which to look for deletions. A first sync uses the same window."""
        return self.window_before(cursor.get("read_at", self.now))

    def thread_cursor(self, mark: str, active_at: float) -> dict[str, Any]:
        """Return the cursor of a thread that was just read. `mark` changes with each reply."""
        return {"mark": mark, "active_at": active_at, "read_at": self.now}

    def should_read_thread(self, place: str, mark: str) -> bool:
        return self.cursors.get(place, {}).get("mark") != mark or place in self._threads_to_check

    @cached_property
    def _threads_to_check(self) -> set[str]:
        """The recent threads whose turn it is to be read, as no list shows an edited reply."""
        recent = sorted(
            (cursor["read_at"], -cursor["active_at"], place)
            for place, cursor in self.cursors.items()
            if cursor.get("active_at", -1) >= self.window_before(self.now)
        )
        return {place for *_, place in recent[: self._settings.thread_checks]}

    def has_stored(self, conversation: str) -> bool:
        return conversation in self._conversations

    def is_forgotten(self, conversation: str) -> bool:
        if self.has_stored(conversation):
            return False
        with self._database.read() as connection:
            return syncs.is_forgotten(connection, conversation)

    def stored(self, conversation: str, start: float, end: float) -> list[Row]:
        if not self.has_stored(conversation):
            return []
        with self._database.read() as connection:
            return syncs.stored_between(connection, conversation, moment(start), moment(end))

    def stored_in_threads(self, conversation: str, threads: Collection[str]) -> list[Row]:
        if not threads or not self.has_stored(conversation):
            return []
        with self._database.read() as connection:
            return syncs.stored_in_threads(connection, conversation, threads)

    def unnamed(self, conversation: str) -> list[Row]:
        if not self.has_stored(conversation):
            return []
        with self._database.read() as connection:
            return unnamed_messages(connection, conversation)

    def newest_in_threads(self, conversation: str) -> dict[str, int]:
        if not self.has_stored(conversation):
            return {}
        with self._database.read() as connection:
            return syncs.newest_in_threads(connection, conversation)

    def edited_by(self, conversation: str, edits: Mapping[str, datetime | None]) -> list[str]:
        """Return the ids of the stored messages whose text came from one of these edits."""
        if not edits or not self.has_stored(conversation):
            return []
        keys = [message_key(conversation, one) for one in edits]
        with self._database.read() as connection:
            return syncs.edited_by(connection, conversation, keys, [*filter(None, edits.values())])


class Connector(ABC):
    """Reads one service. `list_channels` is called once, before any `pages`."""

    default_url = ""
    api_path = ""  # what follows the address that the user gives

    def __init__(self, settings: ConnectionSettings, token: str, state: SyncState) -> None:
        self.settings = settings
        self.state = state
        self.skipped_channels: list[Channel] = []  # They exist, but cannot be chosen.
        self.left_channels: list[Channel] = []  # no longer listed, but with something left to read
        url = settings.url.removesuffix(self.api_path) + self.api_path
        self.client = Client(url, self.authorization(token), token)

    def authorization(self, token: str) -> str:
        return f"Bearer {token}"

    @abstractmethod
    def list_channels(self) -> TokenAccess:
        """Return the account and its channels. Raise if no channel at all can be read."""

    @abstractmethod
    def conversation(self, channel_id: str) -> str:
        """Return the archive's id for a channel."""

    def channels_at(self, address: str) -> list[str]:
        """Return the ids of the channels at an address, where the service has addresses."""
        return []

    def check(self, channel: Channel) -> None:  # noqa: B027 (most services need no such check)
        """Raise if a trial read of the channel is refused. Only `connect` calls this."""

    @abstractmethod
    def pages(self, channel: Channel) -> Iterator[Page]:
        """Yield what is new or may have changed. The sync may stop after any page."""


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class OldestMessage:
    """Finds out whether a channel or thread still shows a message before a position.

    Expiry and lost access remove messages from the oldest on. So a missing message counts as
    deleted only while the service shows an older one. Positions are times, or ids that grow with
    time. `search` returns some earlier positions, of messages that expiry would not spare.
    """

    def __init__(self, search: Callable[[float], Iterable[float]]) -> None:
        self._search = search
        self._oldest = inf
        self._empty_until = -inf

    def is_before(self, position: float) -> bool:
        if self._empty_until < position <= self._oldest:
            self._oldest = min([self._oldest, *self._search(position)])
            if position <= self._oldest:
                self._empty_until = position
        return self._oldest < position


def inferred_deletion(stored: Row) -> Post:
    """Return the deletion of a stored message that the service lacks. It can be undone."""
    return Post(
        id=stored["id"],
        created_at=stored["created_at"],
        author=stored["author"],
        content="",
        conversation_id=stored["conversation_id"],
        conversation_name="",
        kind="deletion",
        is_inferred=True,
    )
