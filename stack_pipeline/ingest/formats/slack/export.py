"""Reads Slack's own export, with a file for each conversation and day, and slackdump's `dump`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.post import Items
from stack_pipeline.ingest.formats.slack.directory import Directory
from stack_pipeline.ingest.formats.slack.message import posts
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_COMPANIONS = (
    r"((org_)?users|channels|groups|dms|mpims|integration_logs|canvases|lists|content_flags"
    r"|file_conversations|huddle_transcripts|[^/]+/canvas_in_the_conversation)\.json|__uploads/.*"
    r"|[^/]+/attachments/F[A-Z0-9]+-.*"
)
_DAY = r"\d{4}-\d\d-\d\d"
_DUMPED = r"[CDG][A-Z0-9]+(-[\d.]+)?"  # a conversation's id, and a thread's after it


@dataclass(slots=True)
class _Workspace:
    directory: Directory = field(default_factory=Directory)
    ids: dict[str, str] = field(default_factory=dict)  # of conversations, by folder
    is_announced: bool = False

    def places(self) -> Items:
        """Yield the workspace's places the first time, and nothing after that."""
        if not self.is_announced:
            self.is_announced = True
            yield from self.directory.places()


def recognise(source: Source) -> Export | None:
    file, top = source.file, source.outline
    if has(top, "channel_id", "messages") and has(first(top, "messages"), "ts", "type"):
        items = _dump(file, top, source.neighbours)
        return Export(items, rf"(users|channels)\.json|{_DUMPED}/.*")
    record = first(top)
    if not isinstance(top, list) or not has(record, "ts"):
        return None
    is_a_day = re.match(_DAY, file.path.name)
    is_marked = at(record, "type") == "message" or (is_a_day and has(record, "user", "text"))
    foreign = {"author", "content", "sender", *(() if is_a_day else ("id", "channel"))}
    if record.keys() & foreign or not is_marked:
        return None
    return Export(_day(file, source.neighbours), _COMPANIONS, file.path.parent.parent)


def _day(file: File, neighbours: NearbyFiles) -> Items:
    workspace = neighbours.once(_workspace, file.path.parent.parent)
    yield from workspace.places()
    folder = file.path.parent.name
    channel = workspace.ids.get(folder, folder)
    for number, record in enumerate(_records(file, EACH), start=1):
        yield from posts(record, channel, workspace.directory, f"record {number}")


def _dump(file: File, outline: Any, neighbours: NearbyFiles) -> Items:
    workspace = neighbours.once(_workspace, file.path.parent)
    yield from workspace.places()
    directory, channel = workspace.directory, label(outline, "channel_id")
    if channel not in directory.conversations:
        directory.add_conversation({"id": channel, "name": label(outline, "name")})
    if channel.startswith(("D", "G")) and channel not in directory.public:
        directory.private.add(channel)  # So begin the ids of direct chats and groups.
    for number, record in enumerate(_records(file, "messages", EACH), start=1):
        yield from posts(record, channel, directory, f"record {number}")


def _records(file: File, *path: str) -> Iterator[Any]:
    for record in find(file, *path):
        yield record
        yield from elements(record, "slackdump_thread_replies")


def _workspace(neighbours: NearbyFiles, root: PurePosixPath) -> _Workspace:
    workspace = _Workspace()
    directory = workspace.directory
    # Enterprise Grid keeps each workspace in teams/NAME, two folders below its people.
    for path in (root.parent.parent / "org_users.json", root / "org_users.json"):
        directory.add_people(elements(neighbours.json(path)))
    directory.add_people(elements(neighbours.json(root / "users.json")))
    days, dumps = rf"[^/]+/{_DAY}\.json", rf"{_DUMPED}\.json"
    for pattern, keys in ((days, [EACH]), (dumps, ["messages", EACH])):
        for file in neighbours.matching(root, pattern):
            for record in _records(file, *keys):
                directory.learn_names(record)
    for kind in ("channels", "groups", "mpims", "dms"):
        for one in elements(neighbours.json(root / f"{kind}.json")):
            is_direct = kind in ("mpims", "dms") or bool(at(one, "is_im") or at(one, "is_mpim"))
            directory.add_conversation(one, is_direct)
            if own_id := label(one, "id"):
                workspace.ids[label(one, "name") or own_id] = own_id
                if kind == "groups":
                    directory.private.add(own_id)
                elif kind == "channels" and not (is_direct or own_id.startswith("D")):
                    directory.public.add(own_id)  # unless its flags say otherwise
    return workspace
