"""HTML as a tree of bounded depth, and as readable text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from stack_pipeline.core.post import link
from stack_pipeline.ingest import limits

_BLOCKS = ("p", "div", "li", "tr", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6")
_EMPTY = ("br", "hr", "img", "meta", "link", "source", "col", "input", "wbr")

# Given an element and the text in it: what an app means by it, or None for the usual meaning.
Meaning = Callable[["Element", str], str | None]


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str | None]
    children: list["Element | str"] = field(default_factory=list)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute) or ""

    def is_a(self, *classes: str) -> bool:
        return set(classes).issubset(self.get("class").split())

    def child(self, *classes: str) -> "Element | None":
        elements = (one for one in self.children if isinstance(one, Element))
        return next((one for one in elements if one.is_a(*classes)), None)

    def find(self, *classes: str) -> Iterator["Element"]:
        """The outermost elements within it that have all these classes."""
        for child in self.children:
            if isinstance(child, Element):
                yield from [child] if child.is_a(*classes) else child.find(*classes)

    def text(self, meaning: Meaning = lambda element, inner: None) -> str:
        """Links read `label (address)`, quotations begin with `>`, and code is fenced."""
        return self._inner(meaning, is_code=False).strip()

    def _inner(self, meaning: Meaning, is_code: bool) -> str:
        parts: list[str] = []
        for child in self.children:
            if isinstance(child, str):
                is_layout = (not parts or parts[-1].endswith("\n")) and not is_code
                parts.append(child.removeprefix("\n") if is_layout else child)
            else:
                inner = child._inner(meaning, is_code or child.tag == "pre")
                meant = meaning(child, inner)
                parts.append(child._usual(inner) if meant is None else meant)
        return "".join(parts)

    def _usual(self, inner: str) -> str:
        if self.tag in ("br", "hr"):
            return "\n"
        if self.tag == "img":
            return self.get("alt")
        if self.tag == "a":
            return link(inner, self.get("href"))
        if self.tag == "blockquote":
            return "".join(f"> {line}\n" for line in inner.strip().split("\n"))
        if self.tag == "pre":
            return f"```\n{inner.rstrip()}\n```\n"
        if self.tag in _BLOCKS:
            return f"{'- ' if self.tag == 'li' else ''}{inner.strip()}\n"
        return f"{inner} " if self.tag in ("td", "th") else inner


def parse_html(source: str) -> Element:
    """An element that holds the whole source. Tags past the limit of nesting are ignored."""
    builder = _Builder()
    # The parser gives up on marked sections that it does not know, and no chat app writes any.
    builder.feed(source.replace("<![", "&lt;!["))
    builder.close()
    return builder.open[0]


class _Builder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _EMPTY or len(self.open) < limits.NESTING:
            self.open[-1].children.append(element := Element(tag, dict(attrs)))
            self.open += [] if tag in _EMPTY else [element]

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                del self.open[depth:]
                return

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)
