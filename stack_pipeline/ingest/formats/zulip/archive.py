"""Reads zulip-archive's JSON, which has a folder for each stream and a file for each topic."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from stack_pipeline.core.post import Items, Place
from stack_pipeline.ingest.formats.zulip.export import linked_site
from stack_pipeline.ingest.formats.zulip.message import posts, stream
from stack_pipeline.ingest.parsing.fields import at, first, has, label
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, NearbyFiles, Source


def recognise(source: Source) -> Export | None:
    file, top = source.file, source.outline
    if not isinstance(top, list) or not has(first(top), "sender_full_name", "timestamp", "content"):
        return None
    return Export(_read(file, source.neighbours), r"stream_index\.json", file.path.parent.parent)


def _read(file: File, neighbours: NearbyFiles) -> Items:
    stream_id, _, folder_name = file.path.parent.name.partition("-")
    names, site = neighbours.once(_streams_and_site, file.path.parent.parent)
    name = names.get(stream_id) or _unescaped(folder_name or stream_id).replace("-", " ")
    conversation = stream(None, stream_id, name, site)
    if stream_id in names:  # The tool asks the server for public streams only.
        yield Place(conversation.id, is_private=False, name=name)
    for number, record in enumerate(find(file, EACH), start=1):
        if at(record, "type") in ("private", "direct"):  # saved from the API by another tool
            yield Place(conversation.id, is_private=True)
        topic = label(record, "subject") or _unescaped(file.path.stem)
        given = {"subject": topic, "content_type": "text/html"}
        is_bot = label(record, "sender_full_name").endswith(" Bot")
        message = record | given if has(record) else record
        yield from posts(message, conversation, is_bot, f"record {number}")


def _streams_and_site(neighbours: NearbyFiles, root: PurePosixPath) -> tuple[dict[str, str], str]:
    streams = at(neighbours.json(root / "stream_index.json"), "streams")
    names = {label(one, "id"): name for name, one in streams.items()} if has(streams) else {}
    return names, linked_site(neighbours.matching(root, r"[^/]+/[^/]+\.json"), names)


def _unescaped(name: str) -> str:
    return unquote(re.sub(r"\.(?=[0-9A-F]{2})", "%", name))
