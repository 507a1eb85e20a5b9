"""Chooses what the writer is shown: the messages likeliest to hold news, up to an allowance."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from stack_pipeline.analysis.points.sentences import readable
from stack_pipeline.core.records import Message
from stack_pipeline.llm.digesting import Extract, Passage
from stack_pipeline.llm.prompt import tokens_in
from stack_pipeline.llm.quoting import own_words
from stack_pipeline.services.digest.candidates import Candidate, Sources
from stack_pipeline.services.digest.lines import candidate_lines
from stack_pipeline.services.digest.quoting import stands_alone
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.digest import message_positions
from stack_pipeline.store.queries.period import Period
from stack_pipeline.text.cleaning import shorten

_CHARACTERS = 230  # of a message
_BEST, _BEST_CHARACTERS = 15, 460  # The likeliest messages are shown at more length.
_ENDS = 8  # messages at each end of a stack that may be shown though they are no points
_TOKENS_A_LINE, _TOKENS_A_HEADING = 12, 25  # for its number, its notes and its marks
_SAME_STACK = 0.75  # multiplies a message's odds for each better one of its stack
# The odds of a message that is no point, as a share of the best of its stack.
_LAST_WORD, _OTHER, _MUTE = 0.15, 0.04, 0.01
_CODE = re.compile(r"(```.{80}).+?(?:```|\Z)", re.DOTALL)
_ADDRESS = re.compile(r"https?://(\S{1,60})(\S*)")


class Allowance(NamedTuple):
    """In tokens, as `tokens_in` counts them."""

    total: int
    each: int  # for one stack


@dataclass(frozen=True)
class _Offer:
    stack_id: str
    odds: float
    keys: tuple[int, ...]  # a message, and those that it makes no sense without


def choose_extracts(
    connection: Connection,
    period: Period,
    stacks: Sequence[Candidate],
    sources: Sources,
    allowance: Allowance,
) -> list[Extract]:
    """The stacks with the likeliest message come first."""
    rows = message_positions(
        connection, period, [stack.id for stack in stacks], sources.covered, _ENDS
    )
    placed = {row["key"]: row for row in rows}
    messages = {**sources.messages, **fetch_messages(connection, placed.keys() - sources.covered)}
    quoted = {point.keys[0]: point.text for stack in stacks for point in stack.points}
    own: dict[str, list[Row]] = {stack.id: [] for stack in stacks}
    for row in rows:
        own[row["stack_id"]].append(row)
    offers = [offer for one in stacks for offer in _offers(one, own[one.id], messages, sources)]

    chosen: dict[str, dict[int, str]] = {}
    spent: Counter[str] = Counter()
    for rank, offer in enumerate(sorted(offers, key=lambda offer: -offer.odds)):
        shown = chosen.get(offer.stack_id, {})
        limit = {offer.keys[0]: _BEST_CHARACTERS} if rank < _BEST else {}
        new = {
            key: _text(messages[key], quoted.get(key, ""), limit.get(key, _CHARACTERS))
            for key in offer.keys
            if key not in shown
        }
        cost = sum(tokens_in(messages[k].author + text) + _TOKENS_A_LINE for k, text in new.items())
        cost += 0 if shown else _TOKENS_A_HEADING
        if (
            spent.total() + cost <= allowance.total
            and spent[offer.stack_id] + cost <= allowance.each
        ):
            chosen[offer.stack_id] = shown | new
            spent[offer.stack_id] += cost
    titles = {stack.id: stack.title for stack in stacks}
    return [
        Extract(id_, titles[id_], _passages(texts, messages, own[id_], sources))
        for id_, texts in chosen.items()
    ]


def _offers(
    stack: Candidate, rows: Sequence[Row], messages: Mapping[int, Message], sources: Sources
) -> Iterator[_Offer]:
    """Each comes with the stack's opening, which says what it is about."""
    found = {
        line.point.citations[0].key: (
            line.odds,
            [c.key for p in line.points[::-1] for c in p.citations],
        )
        for line in candidate_lines(stack, sources)
    }
    best = max(odds for odds, _ in found.values())
    for row in rows:
        share = _LAST_WORD if row["place"] > row["total"] - 2 else _OTHER
        odds = best * (share if stands_alone(messages[row["key"]].content[:_CHARACTERS]) else _MUTE)
        own_odds, keys = found.get(row["key"], (0, [row["key"]]))
        found[row["key"]] = (max(odds, own_odds), keys)
    opening = stack.points[0].keys[0] if stack.points and not stack.is_new else rows[0]["key"]
    for better, (odds, keys) in enumerate(sorted(found.values(), key=lambda one: -one[0])):
        yield _Offer(stack.id, odds * _SAME_STACK**better, (*keys, opening))


def _text(message: Message, quoted: str, limit: int) -> str:
    """Its start, and the sentence that its point quotes if that comes later."""
    text, quoted = _lean(own_words(message.content[: 50 * limit])), _lean(quoted)
    start = shorten(text, limit)
    if start[-1:] != "…" or quoted[-40:].rstrip("…") in start:
        return start
    before = text.find(quoted[:30])
    if 0 <= before <= limit // 2:
        return shorten(text, before + len(quoted) + 1)
    return f"{shorten(text, limit // 2)} {quoted}"


def _lean(text: str) -> str:
    """One line, with no more than the start of each block of code and each address."""
    text = _CODE.sub(r"\1…```", readable(text))
    return " ".join(_ADDRESS.sub(lambda link: link[1] + "…" * bool(link[2]), text).split())


def _passages(
    texts: Mapping[int, str], messages: Mapping[int, Message], rows: Sequence[Row], sources: Sources
) -> list[Passage]:
    place = {row["key"]: row["place"] for row in rows}
    keys = sorted(texts, key=lambda key: (messages[key].created_at, place.get(key, 0)))
    ahead = [place[key] for key in keys if key in place] + [rows[0]["total"] + 1]
    gaps = {before: after - before - 1 for before, after in pairwise(ahead)}
    return [
        Passage(
            messages[key],
            texts[key],
            is_earlier=key not in place and key not in sources.covered,
            left_out_after=gaps.get(place.get(key, 0), 0),
        )
        for key in keys
    ]
