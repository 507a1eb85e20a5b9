"""The address of a Zulip server, which its exports give away but do not state."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from stack_pipeline.ingest.parsing.fields import label, text
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find

_STREAM_LINK = re.compile(r"(https://[\w.:-]+)/#narrow/(?:stream|channel)/(\d+)-([^/\s\"')]*)")
_NOT_A_LETTER = re.compile(r"\.[0-9A-F]{2}|[^A-Za-z0-9]")


def site_in_addresses(people: Iterable[Any]) -> str:
    """Where real addresses are hidden, user 8 has the address user8@ and the server's name."""
    for person in people:
        address = rf"user{re.escape(label(person, 'id'))}@([\w-]+(?:\.[\w-]+)+)"
        if hidden := re.fullmatch(address, label(person, "email")):
            return f"https://{hidden[1]}"
    return ""


def linked_site(files: Iterable[File], streams: Mapping[str, str], *path: str) -> str:
    """From the first link to one of the export's own streams, as each quote-reply has one."""
    for file in files if streams else ():
        for message in find(file, *path, EACH):
            for site, stream_id, slug in _STREAM_LINK.findall(text(message, "content")):
                if stream_id in streams and _letters(slug) == _letters(streams[stream_id]):
                    return str(site)
    return ""


def _letters(name: str) -> str:
    return _NOT_A_LETTER.sub("", name).lower()
