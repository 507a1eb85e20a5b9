"""Gathers the names of people, chats and channels from all the Teams files of an import."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.formats.teams.records import (
    account,
    content_of,
    path_to_records,
    place_of,
    records,
)
from stack_pipeline.ingest.parsing.fields import at, elements, has, label, time
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find, outline
from stack_pipeline.ingest.source import NearbyFiles

_NAMES_SHOWN = 5
# Where a name was found. The higher wins: a mention may have only a part of it.
_MENTIONED, _QUOTED, _LISTED, _WRITTEN = range(4)
_Fingerprint = tuple[str, str, datetime | None]  # a message's id, author and time


class Directory:
    """Files are added as they are recognised, and read together at the first question."""

    def __init__(self, neighbours: NearbyFiles, _: PurePosixPath) -> None:
        self._neighbours = neighbours
        self._graph_files: list[tuple[File, tuple[str, ...]]] = []
        self._extension_files: dict[PurePosixPath, tuple[File, str, str]] = {}

    @classmethod
    def of(cls, neighbours: NearbyFiles) -> "Directory":
        return neighbours.once(cls, PurePosixPath())

    def add_graph_file(self, file: File, path: tuple[str, ...]) -> None:
        """Add a file of messages, chats, channels or users. `path` leads to its records."""
        self._graph_files.append((file, path))

    def add_extension_file(self, file: File, own_id: str, title: str) -> None:
        """Add JSON of the browser extension, whose older versions give no conversation id."""
        self._extension_files[file.path] = (file, own_id, title)

    def person(self, identities: Any) -> str:
        """Return the name for a field such as `from`, or "" if no file gives one."""
        return self._names.person(account(identities))

    def conversation(self, place: str) -> str:
        """Return the name of a chat or channel. Without one, it is named after its people."""
        return self._conversations.get(place, place)

    def place_holding(self, messages: Iterable[Any]) -> str:
        """Return the chat in which the import's JSON has most of these messages of the extension.

        That is its id, or else its title, or "" if it has none of them.
        """
        found = Counter(filter(None, (self._places.get(_fingerprint(one)) for one in messages)))
        return max(found, key=lambda place: (place[0], found[place]), default=(False, ""))[1]

    @cached_property
    def _names(self) -> "_Names":
        names = _Names()
        for file, path in self._graph_files:
            for record in records(file, path):
                names.add(record)
        for record in self._lists_nearby():
            names.add(record)
        return names

    @cached_property
    def _conversations(self) -> dict[str, str]:
        titles = {own_id: title for _, own_id, title in self._extension_files.values()}
        return self._names.by_people() | titles | self._names.listed

    @cached_property
    def _places(self) -> dict[_Fingerprint, tuple[bool, str]]:
        """Map each message to whether its chat's id is known, and to that id or the title."""
        places = {}
        # Those with an id come last, and so win.
        for file, own_id, title in sorted(self._extension_files.values(), key=lambda one: one[1:]):
            for message in find(file, "messages", EACH):
                places[_fingerprint(message)] = (bool(own_id), own_id or title)
        for file, path in self._graph_files:
            for one in filter(place_of, records(file, path)):
                author = self.person(at(one, "from"))
                places[label(one, "id"), author, time(one, "createdDateTime")] = True, place_of(one)
        return places

    def _lists_nearby(self) -> Iterator[Any]:
        """Yield the records of an export's lists that were not given, as with one chat's folder."""
        paths: set[PurePosixPath] = set()
        for folder in {file.path.parent for file, _ in self._graph_files}:
            paths.add(folder / f"channels_{folder.name}.json")
            paths.add(folder.parent / f"{folder.name}.json")
            paths.add(folder.parent.parent / "users/usersList.json")
        paths -= {file.path for file, _ in self._graph_files}
        for file in filter(None, map(self._neighbours.file, sorted(paths))):
            with suppress(InputError):  # Only its name suggests that it belongs to the export.
                yield from records(file, path_to_records(outline(file)))


def _fingerprint(message: Any) -> _Fingerprint:
    return label(message, "id"), label(message, "author"), time(message, "timestamp")


class _Names:
    """What Graph's records say of names."""

    def __init__(self) -> None:
        self.listed: dict[str, str] = {}  # of chats and channels, by id
        self._people: dict[str, tuple[int, str, str]] = {}  # by id: the rank, the time and the name
        # The id and the name of each member or writer, by chat.
        self._taking_part: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)

    def add(self, record: Any) -> None:
        if has(record, "messageType"):
            self._add_message(record)
            return
        own_id = label(record, "id")
        if name := label(record, "displayName") or label(record, "topic"):
            self.listed[own_id] = name
        self._offer(label(record, "userId") or own_id, label(record, "displayName"), _LISTED)
        for member in elements(record, "members"):
            self._offer(label(member, "userId"), label(member, "displayName"), _LISTED)
            self._taking_part[own_id].add((label(member, "userId"), label(member, "displayName")))

    def person(self, who: Any) -> str:
        return label(who, "displayName") or self._best(label(who, "id"))

    def by_people(self) -> dict[str, str]:
        """Name each conversation after the first few of its members and writers."""
        people = {
            place: sorted({self._best(own_id) or name for own_id, name in pairs} - {""})
            for place, pairs in self._taking_part.items()
        }
        return {place: ", ".join(names[:_NAMES_SHOWN]) for place, names in people.items() if names}

    def _add_message(self, message: Any) -> None:
        sender, moment = account(at(message, "from")), label(message, "createdDateTime")
        own_id, name = label(sender, "id"), label(sender, "displayName")
        self._offer(own_id, name, _WRITTEN, moment)
        self._taking_part[place_of(message)].add((own_id, name))
        for content in map(content_of, elements(message, "attachments")):
            who = account(at(content, "originalMessageSender") or at(content, "messageSender"))
            self._offer(label(who, "id"), label(who, "displayName"), _QUOTED, moment)
        words: defaultdict[str, list[str]] = defaultdict(list)
        for mention in elements(message, "mentions"):
            who = account(at(mention, "mentioned"))
            name = label(who, "displayName") or label(mention, "mentionText")
            words[label(who, "id")] += name.split()
        for own_id, parts in words.items():
            self._offer(own_id, " ".join(dict.fromkeys(parts)), _MENTIONED, moment)

    def _offer(self, own_id: str, name: str, rank: int, moment: str = "") -> None:
        if own_id and name:
            offer = (rank, moment, name)
            self._people[own_id] = max(offer, self._people.get(own_id, offer))

    def _best(self, own_id: str) -> str:
        return self._people[own_id][-1] if own_id in self._people else ""
