"""All the words of a Slack message: its text, and what its blocks and attachments add."""

import re
from collections.abc import Mapping
from typing import Any

from stack_pipeline.core.post import link, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, label, text
from stack_pipeline.ingest.parsing.layout import forwarded, quoted, table

Names = Mapping[str, str]

_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_ENTITY = re.compile("|".join(_ENTITIES))
_MARKUP = re.compile(rf"<([@#!][^<>|]+|[a-z]+:[^<>|]+)(?:\|([^<>]*))?>|{_ENTITY.pattern}")
_STAND_IN = re.compile(r"This (content can.t be displayed|message contains interactive elements)\.")
_STYLES = {"code": "`", "bold": "*", "italic": "_", "strike": "~"}
_WORD = re.compile(r"[^\W_]+")


def readable(message: Any, names: Names) -> str:
    """With mentions, links and entities resolved. Emphasis stays in Slack's own marks."""
    own = text(message, "comment", "comment") or text(message, "text")
    said = _with_blocks(_resolved(own, names), message, names)
    cards = elements(message, "attachments")
    more = [_card(card, names) for card in cards if not (said and _is_preview(card))]
    if more := _new(more, said):
        said = "\n".join(filter(None, [said, *more])).rstrip("\n")
    return _with_files(said, message)


def _with_files(said: str, holder: Any) -> str:
    files = elements(holder, "files") or list(filter(None, [at(holder, "file")]))
    return with_attachments(said, (label(file, "name") or label(file, "title") for file in files))


def _with_blocks(said: str, holder: Any, names: Names) -> str:
    """`text` repeats the blocks of a typed message, but is only a teaser for those of an app."""
    is_typed = said and at(holder, "client_msg_id")
    blocks = [
        b for b in elements(holder, "blocks") if not (is_typed and at(b, "type") == "rich_text")
    ]
    if not blocks:
        return said
    shown = [_block(block, names) for block in blocks]
    if not (new := _new(shown, said)):
        return said
    whole = "\n".join(filter(None, shown))
    return (
        whole if _STAND_IN.fullmatch(said) or not _new([said], whole) else "\n".join([said, *new])
    )


def _new(parts: list[str], said: str) -> list[str]:
    """The parts that say something which has not been said."""
    known = set(_WORD.findall(said)) if parts else set()
    return [part for part in parts if part and not (said and known.issuperset(_WORD.findall(part)))]


def _is_preview(card: Any) -> bool:
    is_message = at(card, "is_share") or at(card, "is_msg_unfurl")
    return not is_message and bool(at(card, "from_url") or at(card, "is_app_unfurl"))


def _card(card: Any, names: Names) -> str:
    title = _resolved(text(card, "title"), names)
    parts = [text(card, "text")]
    parts += [f"{text(row, 'title')}: {text(row, 'value')}" for row in elements(card, "fields")]
    lines = [
        _resolved(text(card, "pretext"), names),
        title and link(title, text(card, "title_link")),
        *(_resolved(part, names) for part in parts),
    ]
    said = _with_blocks("\n".join(filter(None, lines)), card, names)
    for original in elements(card, "message_blocks"):
        said = _with_blocks(said, at(original, "message"), names)
    author = names.get(label(card, "author_id")) or label(card, "author_name")
    if at(card, "is_share"):
        return forwarded(author, _with_files(said, card))
    if at(card, "is_msg_unfurl"):
        return said and quoted(f"{author}: {said}" if author else said)
    return said or _resolved(text(card, "fallback"), names)


def _block(block: Any, names: Names) -> str:
    kind = label(block, "type")
    if kind == "table":
        rows = elements(block, "rows")
        return table([[_block(cell, names) for cell in elements(row)] for row in rows])
    if kind == "actions":  # buttons and menus
        return ""
    if kind in ("image", "video"):
        return with_attachments("", [text(block, "title", "text") or text(block, "alt_text")])
    if (run := _run(block, kind, names)) is not None:
        return _styled(run, at(block, "style"))
    children = [at(block, "text"), *elements(block, "elements"), *elements(block, "fields")]
    parts = [_block(child, names) for child in children if child]
    if kind == "rich_text_section":
        return "".join(parts).rstrip("\n")
    if kind == "rich_text_quote":
        return quoted("".join(parts))
    if kind == "rich_text_preformatted":
        return f"```{''.join(parts)}```"
    if kind == "rich_text_list":
        is_ordered = at(block, "style") == "ordered"
        parts = [f"{f'{n}.' if is_ordered else '•'} {part}" for n, part in enumerate(parts, 1)]
    return "\n".join(filter(None, parts))


def _run(element: Any, kind: str, names: Names) -> str | None:
    """The text of an element that holds no others."""
    if kind in ("user", "channel"):
        return _resolved(f"<{'@' if kind == 'user' else '#'}{label(element, f'{kind}_id')}>", names)
    if kind == "link":
        return link(text(element, "text"), text(element, "url"))
    if kind == "emoji":
        return f":{label(element, 'name')}:"
    if kind == "broadcast":
        return f"@{label(element, 'range')}"
    if kind == "date":
        return text(element, "fallback")
    if isinstance(own := at(element, "text"), str):
        return own if kind in ("text", "raw_text") else _resolved(own, names)
    return label(element, "value") if kind == "raw_number" else None


def _styled(run: str, style: Any) -> str:
    marks = "".join(mark for name, mark in _STYLES.items() if at(style, name))
    words = run.strip()
    return run.replace(words, marks[::-1] + words + marks, 1) if marks and words else run


def _resolved(marked_up: str, names: Names) -> str:
    return _MARKUP.sub(lambda match: _resolve(match, names), marked_up)


def _resolve(match: re.Match[str], names: Names) -> str:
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
