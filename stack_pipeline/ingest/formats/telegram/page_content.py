"""Reads the text and the media of one message in Telegram's HTML, as its JSON would give them."""

import re
from pathlib import PurePosixPath

from stack_pipeline.core.post import with_attachments
from stack_pipeline.ingest.parsing.html import (
    Element,
    find_all,
    find_child,
    has_class,
    render,
    render_tag,
)
from stack_pipeline.ingest.parsing.layout import format_forward, format_list

_PARTS = {
    *("date", "from_name", "userpic_wrap", "forwarded", "reply_to", "text", "media_wrap"),
    *("signature", "reactions", "bot_buttons_table"),
}
# Media whose title and description are their author's words. The others' are the exporter's.
_DESCRIBED = {"media_venue", "media_game", "media_invoice"}
_TITLED = {"media_file", "media_audio_file", *_DESCRIBED}
_NAMED_BY_KIND = {
    "media_location": "location",
    "media_live_location": "location",
    "media_contact": "contact",
}
_MEDIA = {
    *("media_photo", "media_video", "media_voice_message", "media_poll", *_TITLED, *_NAMED_BY_KIND),
    *("photo_wrap", "video_file_wrap", "animated_wrap", "sticker_wrap"),
}
_LAYOUT = {"media", "clearfix", "pull_left", "pull_right", "block_link", "details", "bold"}
_SIZE = re.compile(r"(?:^|, )[\d.,]+ [KMG]?B$")


def message_text(body: Element, first_author: str | None) -> str:
    """Return the text in a message's body. `first_author` is None unless it is a forward."""
    text, media = find_child(body, "text"), _media(body)
    plain = re.sub(r"\n{3,}", "\n\n", render(text, _render_element)) if text is not None else ""
    parts, files = [plain], []
    for one in media:
        if has_class(one, "media_poll"):
            answers = (line(answer).removeprefix("- ") for answer in find_all(one, "answer"))
            parts.append(format_list(f"Poll: {line(find_child(one, 'question'))}", answers))
        else:
            files.append(_media_name(one))
            parts.append(_part(one, "description") if _classes(one) & _DESCRIBED else "")
    words = "\n".join(filter(None, parts))
    words = words if first_author is None else format_forward(first_author, words)
    return with_attachments(words, files)


def unread_parts(body: Element) -> tuple[str, ...]:
    """Name, by their classes, the parts of a body that have text and are of no known kind."""
    unknown = [one for one in body if not _classes(one) & _PARTS]
    unknown += [one for one in _media(body) if not _classes(one) & _MEDIA]
    return tuple(
        ".".join(sorted(_classes(one) - _LAYOUT)) or str(one.tag) for one in unknown if render(one)
    )


def is_call(body: Element) -> bool:
    return any(has_class(one, "media_call") for one in _media(body))


def line(element: Element | None) -> str:
    """Return an element's text on one line, without the dates and counts in it."""
    if element is None:
        return ""
    return " ".join(
        render(element, lambda one, inner: "" if has_class(one, "details") else inner).split()
    )


def _media(body: Element) -> list[Element]:
    return [one for wrap in body if has_class(wrap, "media_wrap") for one in [*wrap] or [wrap]]


def _media_name(media: Element) -> str:
    kinds, path = _classes(media), media.get("href", "")
    if kinds & _TITLED:
        return _part(media, "title")
    if named := kinds & _NAMED_BY_KIND.keys():
        return _NAMED_BY_KIND[min(named)]
    emoji = _SIZE.sub("", _part(media, "status")) if _part(media, "title") == "Sticker" else ""
    return emoji or (PurePosixPath(path).name if ":" not in path else "")


def _part(media: Element, name: str) -> str:
    return line(next(iter(find_all(media, name)), None))


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _render_element(element: Element, inner: str) -> str | None:
    if element.tag == "a":  # Mentions, hashtags and custom emoji are links too.
        return None if "://" in element.get("href", "") and not inner.startswith("@") else inner
    if element.tag in ("pre", "blockquote"):
        return "\n" + render_tag(element, inner)
    return None
