"""Renders a Slack message's text, blocks and attachments as plain text."""

import re
from collections.abc import Mapping
from typing import Any

from stack_pipeline.core.post import link, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, label, text
from stack_pipeline.ingest.parsing.layout import format_forward, format_quote, format_table

Names = Mapping[str, str]

_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_ENTITY = re.compile("|".join(_ENTITIES))
_MARKUP = re.compile(rf"<([@#!][^<>|]+|[a-z]+:[^<>|]+)(?:\|([^<>]*))?>|{_ENTITY.pattern}")
PLACEHOLDER = re.compile(
    r"This (content can.t be displayed|message contains interactive elements)\."
)
_STYLES = {"code": "`", "bold": "*", "italic": "_", "strike": "~"}
_WORD = re.compile(r"[^\W_]+")


def message_text(message: Any, names: Names) -> str:
    """Return the whole text, with mentions and links resolved. Emphasis keeps Slack's marks."""
    own = text(message, "comment", "comment") or text(message, "text")
    body = _with_blocks(_resolve_markup(own, names), message, names)
    cards = elements(message, "attachments")
    more = [_render_card(card, names) for card in cards if not (body and _is_preview(card))]
    if more := _not_repeated(more, body):
        body = "\n".join(filter(None, [body, *more])).rstrip("\n")
    return _with_files(body, message)


def _with_files(body: str, holder: Any) -> str:
    files = elements(holder, "files") or list(filter(None, [at(holder, "file")]))
    return with_attachments(body, (label(file, "name") or label(file, "title") for file in files))


def _with_blocks(body: str, holder: Any, names: Names) -> str:
    """Add the text of the blocks. A typed message repeats them, but an app's does not."""
    is_typed = body and at(holder, "client_msg_id")
    blocks = [
        b for b in elements(holder, "blocks") if not (is_typed and at(b, "type") == "rich_text")
    ]
    if not blocks:
        return body
    shown = [_render_block(block, names) for block in blocks]
    if not (new := _not_repeated(shown, body)):
        return body
    whole = "\n".join(filter(None, shown))
    return (
        whole
        if PLACEHOLDER.fullmatch(body) or not _not_repeated([body], whole)
        else "\n".join([body, *new])
    )


def _not_repeated(parts: list[str], body: str) -> list[str]:
    """Return the parts that have a word which `body` lacks."""
    known = set(_WORD.findall(body)) if parts else set()
    return [part for part in parts if part and not (body and known.issuperset(_WORD.findall(part)))]


def _is_preview(card: Any) -> bool:
    is_message = at(card, "is_share") or at(card, "is_msg_unfurl")
    return not is_message and bool(at(card, "from_url") or at(card, "is_app_unfurl"))


def _render_card(card: Any, names: Names) -> str:
    title = _resolve_markup(text(card, "title"), names)
    parts = [text(card, "text")]
    parts += [f"{text(row, 'title')}: {text(row, 'value')}" for row in elements(card, "fields")]
    lines = [
        _resolve_markup(text(card, "pretext"), names),
        title and link(title, text(card, "title_link")),
        *(_resolve_markup(part, names) for part in parts),
    ]
    body = _with_blocks("\n".join(filter(None, lines)), card, names)
    for original in elements(card, "message_blocks"):
        body = _with_blocks(body, at(original, "message"), names)
    author = names.get(label(card, "author_id")) or label(card, "author_name")
    if at(card, "is_share"):
        return format_forward(author, _with_files(body, card))
    if at(card, "is_msg_unfurl"):
        return body and format_quote(f"{author}: {body}" if author else body)
    return body or _resolve_markup(text(card, "fallback"), names)


def _render_block(block: Any, names: Names) -> str:
    kind = label(block, "type")
    if kind == "table":
        rows = elements(block, "rows")
        return format_table(
            [[_render_block(cell, names) for cell in elements(row)] for row in rows]
        )
    if kind == "actions":  # buttons and menus
        return ""
    if kind in ("image", "video"):
        return with_attachments("", [text(block, "title", "text") or text(block, "alt_text")])
    if (run := _leaf_text(block, kind, names)) is not None:
        return _styled(run, at(block, "style"))
    children = [at(block, "text"), *elements(block, "elements"), *elements(block, "fields")]
    parts = [_render_block(child, names) for child in children if child]
    if kind == "rich_text_section":
        return "".join(parts).rstrip("\n")
    if kind == "rich_text_quote":
        return format_quote("".join(parts))
    if kind == "rich_text_preformatted":
        return f"```{''.join(parts)}```"
    if kind == "rich_text_list":
        is_ordered = at(block, "style") == "ordered"
        parts = [f"{f'{n}.' if is_ordered else '•'} {part}" for n, part in enumerate(parts, 1)]
    return "\n".join(filter(None, parts))


def _leaf_text(element: Any, kind: str, names: Names) -> str | None:
    """Return the text of an element that holds no others, or None for a container."""
    if kind in ("user", "channel"):
        return _resolve_markup(
            f"<{'@' if kind == 'user' else '#'}{label(element, f'{kind}_id')}>", names
        )
    if kind == "link":
        return link(text(element, "text"), text(element, "url"))
    if kind == "emoji":
        return f":{label(element, 'name')}:"
    if kind == "broadcast":
        return f"@{label(element, 'range')}"
    if kind == "date":
        return text(element, "fallback")
    if isinstance(own := at(element, "text"), str):
        return own if kind in ("text", "raw_text") else _resolve_markup(own, names)
    return label(element, "value") if kind == "raw_number" else None


def _styled(run: str, style: Any) -> str:
    marks = "".join(mark for name, mark in _STYLES.items() if at(style, name))
    words = run.strip()
    return run.replace(words, marks[::-1] + words + marks, 1) if marks and words else run


def _resolve_markup(marked_up: str, names: Names) -> str:
    return _MARKUP.sub(lambda match: _resolve_match(match, names), marked_up)


def _resolve_match(match: re.Match[str], names: Names) -> str:
    if match[1] is None:
        return _ENTITIES[match[0]]
    target, shown = (_ENTITY.sub(lambda m: _ENTITIES[m[0]], part or "") for part in match.groups())
    sign, name = target[0], target[1:]
    if sign == "#":  # Slack withholds the name of a channel that the reader may not see.
        return sign + (names.get(name) or shown or "private-channel")
    if sign == "@":
        return sign + (names.get(name) or shown or name)
    if sign == "!":
        return shown or f"@{name.partition('^')[0]}"
    return link(shown, target)
