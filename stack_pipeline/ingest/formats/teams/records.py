"""Finds Graph's records in a file, and says where and by whom a message was written."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stack_pipeline.ingest.parsing.fields import at, elements, label, text
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find


def path_to_records(outline: Any) -> tuple[str, ...]:
    """Return where a file has its records: in a list, in a page, or one by itself."""
    if isinstance(outline, list):
        return (EACH,)
    return ("value", EACH) if isinstance(at(outline, "value"), list) else ()


def records(file: File, path: tuple[str, ...]) -> Iterator[Any]:
    """Yield each record, followed by the replies that it holds."""
    for record in map(camel_case, find(file, *path)):
        yield record
        yield from elements(record, "replies")


def camel_case(value: Any) -> Any:
    """Lower the first letter of every key, which the export tool capitalises."""
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: camel_case(inner) for key, inner in value.items()}
    return [camel_case(inner) for inner in value] if isinstance(value, list) else value


def place_of(message: Any) -> str:
    """Return the id of a message's channel or chat."""
    return label(message, "channelIdentity", "channelId") or label(message, "chatId")


def account(identities: Any) -> Any:
    """Return the user or the app, with `id` and `displayName`, of a field such as `from`."""
    return at(identities, "user") or at(identities, "application")


def content_of(attachment: Any) -> Any:
    """Return an attachment's content, which is usually JSON inside a string."""
    with suppress(ValueError, RecursionError):
        return json.loads(text(attachment, "content"))
    return at(attachment, "content")
