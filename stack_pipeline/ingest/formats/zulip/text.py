"""Zulip's Markdown and HTML as readable text, with quotations as lines that begin with `>`."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from stack_pipeline.core.post import link, with_attachments
from stack_pipeline.ingest import limits

_MENTION = re.compile(r"@_?\*\*([^*|\n]+)(?:\|\d+)?\*\*|@_?\*([^*\n]+)\*")
_STREAM = re.compile(r"#\*\*([^*\n]+)\*\*")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\(((?:https?:|[/#])[^\s()]*)\)")
_FENCE = re.compile(r"(`{3,}|~{3,}) ?(\w*)")
_QUOTED_PARENT = re.compile(r"\A.{0,200}/near/(\d+)\):\n+(?:>.*(?:\n|\Z))+")
_BLOCKS = ("p", "div", "li", "tr", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6")
# Previews repeat a link, and a formula comes both as its source and as glyphs.
_REPEATS = re.compile(r"message_inline_image|message_embed|katex-html")


def split_reply(text: str) -> tuple[str | None, str]:
    """The id of the message that a quote-reply answers, and the reply's own words."""
    quoted = _QUOTED_PARENT.match(text)
    return (quoted[1], text[quoted.end() :].strip() or text) if quoted else (None, text)


def from_markdown(source: str) -> str:
    lines = []
    quotes: list[str] = []  # the fences that are open
    code = ""
    for line in source.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line.strip())
        if code:
            code = "" if line.strip() == code else code
        elif fence and fence[2] == "quote":
            quotes.append(fence[1])
            continue
        elif fence and [fence[0]] == quotes[-1:]:
            quotes.pop()
            continue
        elif fence:
            code = fence[1]
        else:
            line = _MENTION.sub(lambda match: f"@{match[1] or match[2]}", line)
            line = _LINK.sub(lambda match: _link(*match.groups()), _STREAM.sub(r"#\1", line))
        lines.append(f"> {line}" if quotes else line)
    return "\n".join(lines)


def from_html(source: str) -> str:
    reader = _Reader()
    # The parser gives up on marked sections that it does not know, and Zulip writes none.
    reader.feed(source.replace("<![", "&lt;!["))
    reader.close()
    return reader.text()


def _link(label: str, url: str) -> str:
    return with_attachments("", [label]) if url.startswith("/user_uploads/") else link(label, url)


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str | None]
    parts: list[str] = field(default_factory=list)

    def text(self) -> str:
        inner, kind = "".join(self.parts), self.attributes.get("class") or ""
        if _REPEATS.search(kind) or self.tag == "mrow":
            return ""
        if self.tag == "a" and not kind.startswith("stream"):
            return _link(inner, self.attributes.get("href") or "")
        if self.tag == "blockquote":
            return "".join(f"> {line}\n" for line in inner.strip().split("\n"))
        if self.tag == "pre":
            return f"```\n{inner.rstrip()}\n```\n"
        if self.tag in _BLOCKS:
            return f"{'- ' if self.tag == 'li' else ''}{inner.strip()}\n"
        return f"{inner} " if self.tag in ("td", "th") else inner


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._open = [_Element("", {})]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("br", "hr", "img"):
            self._open[-1].parts.append(dict(attrs).get("alt") or "" if tag == "img" else "\n")
        elif len(self._open) < limits.NESTING:
            self._open.append(_Element(tag, dict(attrs)))

    def handle_endtag(self, tag: str) -> None:
        if any(element.tag == tag for element in self._open[1:]):
            while self._close() != tag:
                pass

    def handle_data(self, data: str) -> None:
        parts = self._open[-1].parts
        is_layout = (not parts or parts[-1].endswith("\n")) and data.startswith("\n")
        is_code = any(element.tag == "pre" for element in self._open)
        parts.append(data[1:] if is_layout and not is_code else data)

    def text(self) -> str:
        while len(self._open) > 1:
            self._close()
        return self._open[0].text().strip()

    def _close(self) -> str:
        element = self._open.pop()
        self._open[-1].parts.append(element.text())
        return element.tag
