"""Zulip's Markdown and HTML as readable text, with quotations as lines that begin with `>`."""

import re

from stack_pipeline.core.post import link, with_attachments
from stack_pipeline.ingest.parsing.html import Element, parse_html, render

_MENTION = re.compile(r"@_?\*\*([^*|\n]+)(?:\|\d+)?\*\*|@_?\*([^*\n]+)\*")
_STREAM = re.compile(r"#\*\*([^*\n]+)\*\*")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\(((?:https?:|[/#])[^\s()]*)\)")
_FENCE = re.compile(r"(`{3,}|~{3,}) ?(\w*)")
_QUOTED_PARENT = re.compile(r"\A.{0,200}/near/(\d+)\):\n+(?:>.*(?:\n|\Z))+")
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
    return render(parse_html(source), _meaning)


def _link(label: str, url: str) -> str:
    return with_attachments("", [label]) if url.startswith("/user_uploads/") else link(label, url)


def _meaning(element: Element, inner: str) -> str | None:
    kind = element.get("class", "")
    if _REPEATS.search(kind) or element.tag == "mrow":
        return ""
    if element.tag == "a":
        return inner if kind.startswith("stream") else _link(inner, element.get("href", ""))
    return None
