"""Reads Matrix rooms, as Element exports them or as lists of events in any number of files."""

from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Items, Place
from stack_pipeline.ingest.formats.matrix.events import Room, posts
from stack_pipeline.ingest.parsing.fields import at, first, has, label, seconds, time
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_ROOM_ITSELF = ""  # in place of a member's id


class _Names:
    """The names that rooms and their members have had, from all the files of an import."""

    def __init__(self, neighbours: NearbyFiles, folder: PurePosixPath) -> None:
        self.files: list[tuple[File, tuple[str, ...]]] = []

    def of_room(self, room: str) -> str:
        """Return the room's latest name, or "" if no file has one."""
        return self._changes.get((room, _ROOM_ITSELF), [(0, "")])[-1][1]

    def of_member(self, event: Any) -> str:
        """Return the name that an event's sender had then, or else their first. It may be ""."""
        changes = self._changes.get((label(event, "room_id"), label(event, "sender")), [(0, "")])
        later = bisect_left(changes, _seconds(event), key=lambda change: change[0])
        return changes[max(later - 1, 0)][1]

    @cached_property
    def _changes(self) -> dict[tuple[str, str], list[tuple[float, str]]]:
        """Each name with the time from which it holds, in order, by room and member."""
        changes = defaultdict(list)
        for file, path in self.files:
            with suppress(InputError):  # The file's own reading reports it.
                for event in find(file, *path):
                    room, kind = label(event, "room_id"), at(event, "type")
                    if room and kind == "m.room.name" and (name := label(event, "content", "name")):
                        changes[room, _ROOM_ITSELF].append((_seconds(event), name))
                    elif room and kind == "m.room.member" and (member := label(event, "state_key")):
                        contents = at(event, "unsigned", "prev_content"), at(event, "content")
                        names = filter(None, (label(one, "displayname") for one in contents))
                        changes[room, member] += [(_seconds(event), name) for name in names]
        return {key: sorted(own, key=lambda one: one[0]) for key, own in changes.items() if own}


def recognise(source: Source) -> Export | None:
    top, file = source.outline, source.file
    holder = [name for name in ("messages", "chunk", "events") if has(top, name)][:1]
    if not has(first(top, *holder), "origin_server_ts", "sender"):
        return None
    path = (*holder, EACH) if holder or isinstance(top, list) else ()
    names = source.neighbours.once(_Names, PurePosixPath())
    if file.path.parent.name != "files" or source.neighbours.is_alone:  # Those are uploads.
        names.files.append((file, path))
    companions = r"files/.*|metadata\.json"
    return Export(_read(file, path, label(top, "room_name"), names), companions)


def _read(file: File, path: tuple[str, ...], title: str, names: _Names) -> Items:
    room = Room(name=title)
    room.scan(find(file, *path))
    own_name = title or names.of_room(room.id) or room.id or room.name or file.path.stem

    def name_of(room_id: str) -> str:
        return own_name if room_id in ("", room.id) else names.of_room(room_id) or room_id

    for room_id, privacy in room.privacy.items():
        if privacy.is_private is not None:
            own_id = f"matrix-{room_id or room.id or own_name}"
            yield Place(own_id, privacy.is_private, name_of(room_id))
    for number, event in enumerate(find(file, *path), start=1):
        room.name = name_of(label(event, "room_id"))
        if name := names.of_member(event):
            room.names[label(event, "sender")] = name
        yield from posts(event, room, f"event {number}")


def _seconds(event: Any) -> float:
    return seconds(time(event, "origin_server_ts"))
