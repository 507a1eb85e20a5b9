"""Parses a reply against its schema, and repairs malformed JSON where the meaning is clear."""

import json
from functools import reduce
from operator import getitem
from typing import Any

import json_repair
from pydantic import ValidationError

from stack_pipeline.llm.prompt import ReplyT


def parse_reply(text: str, reply: type[ReplyT]) -> ReplyT | None:
    """Return the reply, or None if nothing of it is usable.

    An invalid field gets its default. If it has none, the list item that holds it is dropped.
    """
    try:
        # The round trip replaces half surrogate pairs, which no database would take.
        value = json.loads(
            json.dumps(_load_json(text), ensure_ascii=False).encode(errors="replace")
        )
    except (ValueError, RecursionError):
        return None
    if isinstance(value, list) and len(reply.model_fields) == 1:
        value = dict.fromkeys(reply.model_fields, value)
    while True:
        try:
            return reply.model_validate(value)
        except ValidationError as error:
            path = error.errors()[0]["loc"]
            if not (_drop_invalid_field(value, path) or _drop_invalid_item(value, path)):
                return None


def _load_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        opening, closing = "[]" if text.lstrip("`json \n").startswith("[") else "{}"
        # Repair would also close a reply that broke off, and pass half of it as the whole.
        if not 0 < text.count(opening) <= text.count(closing):
            raise
        return json_repair.loads(text[text.index(opening) : text.rindex(closing) + 1])


def _drop_invalid_field(value: Any, path: tuple[int | str, ...]) -> bool:
    """Remove the field at the path. Return whether there was one."""
    try:
        holder = reduce(getitem, path[:-1], value)
    except (LookupError, TypeError):
        return False
    if not (isinstance(holder, dict) and path and path[-1] in holder):
        return False
    del holder[path[-1]]
    return True


def _drop_invalid_item(value: Any, path: tuple[int | str, ...]) -> bool:
    """Remove the innermost list item on the path. Return whether anything usable is left."""
    indexes = [depth for depth, step in enumerate(path) if isinstance(step, int)]
    if not indexes:
        return False
    items = reduce(getitem, path[: indexes[-1]], value)
    del items[path[indexes[-1]]]
    return bool(items) or len(indexes) > 1
