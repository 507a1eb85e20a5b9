"""A Slack message as readable text."""

import re
from collections.abc import Mapping
from typing import Any

from stack_pipeline.core.post import link, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, label, text

_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_ENTITY = re.compile("|".join(_ENTITIES))
_MARKUP = re.compile(rf"<([@#!][^<>|]+|[a-z]+:[^<>|]+)(?:\|([^<>]*))?>|{_ENTITY.pattern}")


def readable(message: Any, names: Mapping[str, str]) -> str:
    said = (
        text(message, "comment", "comment")
        or text(message, "text")
        or _blocks(message)
        or "\n".join(filter(None, map(_card, elements(message, "attachments"))))
    )
    files = elements(message, "files") or list(filter(None, [at(message, "file")]))
    return with_attachments(
        _MARKUP.sub(lambda match: _resolve(match, names), said),
        (label(file, "name") or label(file, "title") for file in files),
    )


def _resolve(match: re.Match[str], names: Mapping[str, str]) -> str:
    if match[1] is None:
        return _ENTITIES[match[0]]
    target, shown = (_ENTITY.sub(lambda m: _ENTITIES[m[0]], part or "") for part in match.groups())
    sign, name = target[0], target[1:]
    if sign in "@#":
        return sign + (names.get(name) or shown or name)
    if sign == "!":
        return shown or f"@{name.partition('^')[0]}"
    return link(shown, target)


def _blocks(holder: Any) -> str:
    return "\n".join(filter(None, map(_markup, elements(holder, "blocks"))))


def _card(card: Any) -> str:
    parts = [text(card, name) for name in ("pretext", "title", "text")]
    parts += [f"{text(row, 'title')}: {text(row, 'value')}" for row in elements(card, "fields")]
    return "\n".join(filter(None, [*parts, _blocks(card)])) or text(card, "fallback")


def _markup(block: Any) -> str:
    """A block in the markup of `text`."""
    kind = label(block, "type")
    if kind in ("user", "channel"):
        return f"<{'@' if kind == 'user' else '#'}{label(block, f'{kind}_id')}>"
    if kind == "link":
        return f"<{_escaped(text(block, 'url'))}|{_escaped(text(block, 'text'))}>"
    if kind == "emoji":
        return f":{label(block, 'name')}:"
    if kind == "broadcast":
        return f"@{label(block, 'range')}"
    if isinstance(own := at(block, "text"), str):
        return _escaped(own) if kind == "text" else own
    children = filter(None, [own, *elements(block, "elements"), *elements(block, "fields")])
    is_one_line = kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
    return ("" if is_one_line else "\n").join(map(_markup, children))


def _escaped(plain: str) -> str:
    return plain.replace("&", "&amp;").replace("<", "&lt;")
