"""A model's statements, and the first half of their check: is the evidence really in the chat?"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, Field

from stack_pipeline.core.records import Message
from stack_pipeline.llm.quoting import clean_model_text, own_text
from stack_pipeline.text.cleaning import WEB_ADDRESS, with_link_labels

HOW_TO_CITE = """Each statement is one plain sentence that makes sense alone and names its subject.
Its evidence is the fewest messages that show all of it, the one with the news first: n is the
message's number, and quote is 3 to 6 words copied exactly from it. A statement that they do not
bear out is removed, so keep to their names, figures and degree of certainty."""

_LONGEST_STATEMENT = 800
_MOST_EVIDENCE = 5
_SHORTEST_TO_MOVE = 15  # characters of a quotation that may be found under another number
_CITATION_MARK = re.compile(r" ?(?<![\w`])(?:\[\d+\])+")
_CODE_OR_BOLD = re.compile(r"`([^`]+)`|(?<![\w*/])\*\*([^*\s](?:[^*]*[^*\s])?)\*\*(?![\w*])")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{1,200})\]\((https?://[^\s()]+)\)")
_ELLIPSIS = re.compile(r"…|\.\.\.")
_WORD = re.compile(r"[^\W_]+")


class Evidence(BaseModel):
    n: int
    quote: str


class WrittenStatement(BaseModel):
    # With defaults a malformed one fails the check, where readers see it, and not the parsing.
    evidence: list[Evidence] = Field(default_factory=list)
    text: str = ""


@dataclass(frozen=True)
class Statement:
    text: str
    messages: tuple[Message, ...]  # that it cites, the most telling first
    quotes: tuple[str, ...] = ()
    label: str = ""  # tells the judge what is claimed of the text; any chat in it must be quoted
    fault: str = ""  # why it is removed


def cite(written: WrittenStatement, numbered: Mapping[int, Message]) -> Statement:
    """Return the cleaned statement, with the messages that really hold its quotations.

    It has a `fault` if there are none, or if it gives a link that none of the messages has.
    """
    found = [(_source_of(one, numbered), one.quote) for one in written.evidence[:_MOST_EVIDENCE]]
    cited = {message.key: message for message, _ in found if message}
    source = " ".join(message.content for message in cited.values())
    text = plain_sentence(written.text, _LONGEST_STATEMENT, source)
    fault = "it is empty" if not text else "" if cited else "its evidence is not in the chat"
    for address in WEB_ADDRESS.findall(text):
        holders = (m for m in (*cited.values(), *numbered.values()) if _has_link(m, address))
        if holder := next(holders, None):
            cited[holder.key] = holder
        else:
            fault = fault or "its link is not in the chat"
    quotes = tuple(quote for message, quote in found if message)
    return Statement(text, tuple(cited.values()), quotes, fault=fault)


def removal_note(statements: Iterable[Statement]) -> str:
    """Return a sentence that names the statements with a fault, or "" if there are none."""
    removed = [f"“{one.text}” ({one.fault})" for one in statements if one.fault and one.text]
    return f"The check removed: {'; '.join(removed)}." if removed else ""


def plain_sentence(written: str, limit: int, source: str = "") -> str:
    """Return a model's text about `source` as one line with no Markdown or marks of citation."""
    text = _MARKDOWN_LINK.sub(r"\1 (\2)", strip_citation_marks(written, source))
    return clean_model_text(_CODE_OR_BOLD.sub(r"\1\2", text), limit)


def heading(written: str, limit: int) -> str:
    """Return a title or summary line, or "" if it has a link, which no evidence vouches for."""
    return "" if WEB_ADDRESS.search(written) else plain_sentence(written, limit)


def strip_citation_marks(text: str, source: str = "") -> str:
    """Remove marks such as [2], whose numbers differ by request, unless `source` has them too."""
    return _CITATION_MARK.sub(lambda mark: mark[0] * (mark[0].strip() in source), text)


def parse_day(written: str) -> date | None:
    try:
        return date.fromisoformat(written[:10])
    except ValueError:
        return None


def _source_of(evidence: Evidence, numbered: Mapping[int, Message]) -> Message | None:
    """Return the message that has the quotation: the cited one, or else the only one that does."""
    if (cited := numbered.get(evidence.n)) and _has_quotation(own_text(cited), evidence.quote):
        return cited
    if len(evidence.quote) < _SHORTEST_TO_MOVE:
        return None
    holders = [one for one in numbered.values() if _has_quotation(own_text(one), evidence.quote)]
    return holders[0] if len(holders) == 1 else None


def _has_quotation(text: str, quotation: str) -> bool:
    """Compare the words alone, as a model copies case, spacing and markup loosely."""
    if not (parts := list(filter(None, map(_words, _ELLIPSIS.split(quotation))))):
        return bool(quotation.strip()) and quotation.strip() in text
    forms = map(_words, {text, with_link_labels(text)})
    return any(all(part in form for part in parts) for form in forms)


def _words(text: str) -> str:
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _has_link(message: Message, address: str) -> bool:
    """Return whether the message has this very address, and not only one that begins like it."""
    whole = rf"{re.escape(address.rstrip('/'))}/?(?![\w/%=&-]|\.\w)"
    return bool(re.search(whole, message.content))
