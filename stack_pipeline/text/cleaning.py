"""Takes code, quotations and excess length out of text."""

import re
from collections.abc import Iterable

_CODE_OR_QUOTE = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)


def prose(text: str) -> str:
    """What the author wrote in their own words: no code blocks and no quoted lines."""
    return _CODE_OR_QUOTE.sub("", text).strip()


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words where it can be."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    cut = line[:limit].rpartition(" ")[0]
    return (cut if len(cut) > limit // 2 else line[: limit - 1]).rstrip(" ,;:") + "…"


def replace_spans(text: str, spans: Iterable[tuple[int, int]], mark: str) -> str:
    """The text with the mark in place of each span. They are in order, and do not overlap."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return mark.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
