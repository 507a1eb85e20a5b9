"""Parses HTML with lxml, and renders its elements as readable text."""

import re
from collections.abc import Callable

from lxml import etree

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import link
from stack_pipeline.ingest import limits

Element = etree._Element
# Takes an element and its rendered content. Returns an app's own text for it, or None.
Renderer = Callable[[Element, str], str | None]

# The parser would drop all text after these tags.
_DROPPED = re.compile(r"\0|</(body|html)\s*>", re.IGNORECASE)
_BLOCKS = ("p", "div", "tr", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6")


class NestingError(InputError):
    """The HTML is nested too deeply. The caller knows the file, and adds its name."""


def parse_html(source: str) -> Element:
    """Return the body of a page, or a body that holds a fragment."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    source = _DROPPED.sub("", source)
    root = etree.fromstring(f"<body>{source}".encode(errors="replace"), parser)
    # The parser has a higher limit of its own, at which it silently drops the rest.
    if root.xpath("body" + "/*" * (limits.NESTING + 1)):
        raise NestingError(f"HTML nested deeper than the limit of {limits.NESTING} levels")
    return root[0]


def has_class(element: Element, name: str) -> bool:
    return name in element.get("class", "").split()


def find_child(element: Element, name: str) -> Element | None:
    """Return the first child that has this class."""
    return next((child for child in element if has_class(child, name)), None)


def find_all(element: Element, name: str) -> list[Element]:
    """Return the descendants that have this class."""
    return [one for one in element.iterdescendants() if has_class(one, name)]


def render(element: Element, custom: Renderer = lambda element, inner: None) -> str:
    """Return its text. Links read `label (address)`, quotations begin with `>`, code is fenced."""
    return _render_content(element, custom, is_code=False).strip()


def _render_content(element: Element, custom: Renderer, is_code: bool) -> str:
    parts: list[str] = []

    def add_text(text: str | None) -> None:
        if text:  # At the start of a line, a line feed only lays out the source.
            is_layout = (not parts or parts[-1].endswith("\n")) and not is_code
            parts.append(text.removeprefix("\n") if is_layout else text)

    add_text(element.text)
    for child in element:
        inner = _render_content(child, custom, is_code or child.tag == "pre")
        own = custom(child, inner)
        parts.append(render_tag(child, inner) if own is None else own)
        add_text(child.tail)
    return "".join(parts)


def render_tag(element: Element, inner: str) -> str:
    """Return the usual text for an element whose content renders as `inner`."""
    match element.tag:
        case "br" | "hr":
            return "\n"
        case "img":
            return element.get("alt", "")
        case "a":
            return link(inner, element.get("href", ""))
        case "blockquote":
            return "".join(f"> {line}\n" for line in inner.strip().split("\n"))
        case "pre":
            return f"```\n{inner.rstrip()}\n```\n"
        case "td" | "th":
            return f"{inner} "
        case "li":
            return f"- {inner.strip()}\n"
    return f"{inner.strip()}\n" if element.tag in _BLOCKS else inner
