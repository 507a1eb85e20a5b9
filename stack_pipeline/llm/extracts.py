"""Fits the messages that are likeliest to hold news into the token limit of a digest's prompt."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from stack_pipeline.core.records import Message
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import shorten_quotations
from stack_pipeline.llm.tasks.digest import Passage
from stack_pipeline.store.db.database import Row
from stack_pipeline.text.cleaning import shorten, with_link_labels

MESSAGE_CHARACTERS = 230
_BEST, _BEST_CHARACTERS = 15, 460  # The likeliest messages are shown at more length.
_TOKENS_PER_LINE, _TOKENS_PER_HEADING = 12, 25  # for its number, its notes and its marks
_CODE = re.compile(r"(```.{80}).+?(?:```|\Z)", re.DOTALL)
_ADDRESS = re.compile(r"https?://(\S{1,60})(\S*)")


class TokenLimits(NamedTuple):
    """How much chat a prompt may hold, as `token_upper_bound` counts it."""

    total: int
    per_stack: int


@dataclass(frozen=True)
class RankedMessage:
    """A message that the writer could be shown."""

    stack_id: str
    odds: float  # that it holds news
    keys: tuple[int, ...]  # its own, then those of the messages needed to understand it


def choose_texts(
    ranked: Iterable[RankedMessage],
    messages: Mapping[int, Message],
    quoted: Mapping[int, str],
    limits: TokenLimits,
) -> dict[str, dict[int, str]]:
    """Return, by stack and key, the shortened text of the likeliest messages that fit `limits`.

    `quoted` has the sentence that a message's point quotes, which is always kept. The stack with
    the likeliest message comes first.
    """
    chosen: dict[str, dict[int, str]] = {}
    spent: Counter[str] = Counter()
    for rank, one in enumerate(sorted(ranked, key=lambda one: -one.odds)):
        shown = chosen.get(one.stack_id, {})
        limit = {one.keys[0]: _BEST_CHARACTERS} if rank < _BEST else {}
        new = {
            key: _shorten_message(
                messages[key], quoted.get(key, ""), limit.get(key, MESSAGE_CHARACTERS)
            )
            for key in one.keys
            if key not in shown
        }
        cost = sum(token_upper_bound(messages[key].author + text) for key, text in new.items())
        cost += _TOKENS_PER_LINE * len(new) + (0 if shown else _TOKENS_PER_HEADING)
        if spent.total() + cost <= limits.total and spent[one.stack_id] + cost <= limits.per_stack:
            chosen[one.stack_id] = shown | new
            spent[one.stack_id] += cost
    return chosen


def _shorten_message(message: Message, quoted: str, limit: int) -> str:
    """Return the start of the message, and the `quoted` sentence if that comes later."""
    text, quoted = (
        _compact_text(shorten_quotations(message.content[: 50 * limit])),
        _compact_text(quoted),
    )
    start = shorten(text, limit)
    if start[-1:] != "…" or quoted[-40:].rstrip("…") in start:
        return start
    before = text.find(quoted[:30])
    if 0 <= before <= limit // 2:
        return shorten(text, before + len(quoted) + 1)
    return f"{shorten(text, limit // 2)} {quoted}"


def _compact_text(text: str) -> str:
    """Return the text on one line, with only the start of each block of code and each address."""
    text = _CODE.sub(r"\1…```", with_link_labels(text))
    return " ".join(_ADDRESS.sub(lambda link: link[1] + "…" * bool(link[2]), text).split())


def build_passages(
    texts: Mapping[int, str],
    messages: Mapping[int, Message],
    rows: Sequence[Row],
    covered: Collection[int],
) -> list[Passage]:
    """Return one stack's chosen texts in time order, each with the size of the gap after it.

    `rows` give each message's place in the stack, and `covered` holds keys that are in the period.
    """
    place = {row["key"]: row["place"] for row in rows}
    keys = sorted(texts, key=lambda key: (messages[key].created_at, place.get(key, 0)))
    ahead = [place[key] for key in keys if key in place] + [rows[0]["total"] + 1]
    gaps = {before: after - before - 1 for before, after in pairwise(ahead)}
    return [
        Passage(
            messages[key],
            texts[key],
            is_earlier=key not in place and key not in covered,
            left_out_after=gaps.get(place.get(key, 0), 0),
        )
        for key in keys
    ]
