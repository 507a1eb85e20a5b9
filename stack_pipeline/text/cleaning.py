"""Takes code, quotations, links and excess length out of text."""

import re
from collections.abc import Iterable

# Code blocks, and quoted lines with the line that says whose they are.
NOT_PROSE = re.compile(
    r"```.*?(?:```|\Z)|^(?:>|    |\t)[^\n]*|^@[^\n]{1,60} said:$", re.DOTALL | re.MULTILINE
)
# CJK punctuation ends an address too, as no space follows it.
_IN_ADDRESS = r"[^\s<>\"`“”()\u3001-\u3003\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]"
# A bare address, with its paired brackets but not the punctuation that follows it in a sentence.
WEB_ADDRESS = re.compile(rf"https?://(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\))+(?<![.,:;!?'\]])")
STRUCK = re.compile(r"(?<![\w~])(~~?)(?![\s\d~])[^~\n]{1,300}(?<!\s)\1(?![\w~])")  # ~~taken back~~
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{1,200})\]\(([^\s()]{0,500})\)")
# Addresses, placeholders and the names of emoji.
_NOT_WORDS = re.compile(
    r"[a-z]{2,8}://\S+|\[(?:attachment[^\]]{0,200}|link|email)\]|<-?[A-Z]+->|==[A-Z ]+=="
    r"|(?<!\S):[a-z_]{3,30}:(?!\w)|(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{1,100}\.[a-z]{2,}\b"
)
_SIGN_OF_NOT_WORDS = re.compile(r"\[|:[/a-z_]|==|->|@\S+\.")  # much faster to look for


def prose(text: str) -> str:
    """What the author wrote in their own words: no code blocks and no quoted lines."""
    return NOT_PROSE.sub("", text).strip()


def with_link_labels(text: str) -> str:
    """The text with each Markdown link reduced to its label."""
    return _MARKDOWN_LINK.sub(r"\1", text) if "](" in text else text


def with_link_addresses(text: str) -> str:
    """The text with each Markdown link as its label, and after it any web address."""

    def spelled(link: re.Match[str]) -> str:
        is_new = WEB_ADDRESS.fullmatch(link[2]) and link[2] != link[1]
        return f"{link[1]} ({link[2]})" if is_new else link[1]

    return _MARKDOWN_LINK.sub(spelled, text)


def without_links(text: str, mark: str = " ") -> str:
    """The text with the mark in place of each address, attachment and name of an emoji."""
    return _NOT_WORDS.sub(mark, with_link_labels(text)) if _SIGN_OF_NOT_WORDS.search(text) else text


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
