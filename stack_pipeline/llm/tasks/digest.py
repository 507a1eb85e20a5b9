"""The model writes a digest's topics from a period's chat, in as few requests as fit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.outcomes import UNSUPPORTED
from stack_pipeline.llm.prompt import PromptTurn, Request, spare_tokens, token_upper_bound
from stack_pipeline.llm.quoting import quote, start_of, transcript_lines
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.statements import (
    HOW_TO_CITE,
    Statement,
    WrittenStatement,
    cite,
    heading,
    parse_day,
)
from stack_pipeline.store.queries.digest import MANY_REACTIONS

WHAT_MATTERS = """First comes what changed for the group or its work: decisions, releases,
announcements, new proposals and projects, progress, plans and dates, and faults that affect many.
Tell every one of those, even where one short message with no reply is all there is. Only then, as
room allows, give answers to one person's question that others could use."""

_TASK = """
You write the digest of a group chat for a member who was away and will read nothing else. The
period ends on {last_day}. Write in {language}, in at most {statements} statements, with
about {words} words in all of their texts.
{what_matters}
Group by topic, the most important first, each once and about one subject, under a title of two to
five words. The dozen matters that most members would care about must each be complete: what
happened, how it ended and why, and what follows, in up to three statements. Each other piece of
news gets one short statement. Never say only that something was discussed, or name a change by its
number alone. Where a later message corrects an earlier one, tell only what now holds. Leave out
small talk, routine reminders and logistics that have expired. An [earlier] message and a [record]
are only background. Authors and dates of messages are added for you, so name a person only where it
matters who. Write dates out, never "tomorrow". Give a link, bare and whole, only where the reader
is meant to act on it.
{how_to_cite}
kind is upcoming for an event or deadline on or after the period's last day, with its date as
YYYY-MM-DD; open for an important question that still needs an answer; and else news, with date "".
matters is 3 if every member must know the topic, 2 if many would want to, and else 1.
"""
TITLE_CHARACTERS = 80
_WORDS_PER_STATEMENT = 17  # on average, over the most statements that are allowed
_TOKENS_PER_STATEMENT, _TOKENS_PER_REPLY = 170, 150  # upper bounds
_MOST_STATEMENTS = 80  # in one reply
_OVERSAMPLING, _FEWEST_STATEMENTS = 1.7, 4  # Several requests write more than is kept.
_SMALLEST_REQUEST = 2500  # tokens of chat; less is not worth dividing

Kind = Literal["news", "upcoming", "open"]


class WrittenLine(WrittenStatement):
    kind: Kind = "news"
    date: str = ""


class WrittenTopic(BaseModel):
    title: str
    matters: int = 1
    statements: list[WrittenLine]


class WrittenDigest(BaseModel):
    topics: list[WrittenTopic]


@dataclass(frozen=True)
class Extract:
    """Messages that belong together, in time order."""

    messages: Sequence[Message]
    earlier: Sequence[Message] = ()  # from before the period; only their starts are shown
    record: Sequence[str] = ()  # what the days' summaries say
    is_followed: bool = False


@dataclass(frozen=True)
class Brief:
    """What digest is wanted."""

    language: str
    statements: int
    last_day: date

    @property
    def words(self) -> int:
        return _WORDS_PER_STATEMENT * self.statements


@dataclass(frozen=True)
class Line:
    statement: Statement
    kind: Kind
    due: date | None


@dataclass(frozen=True)
class Topic:
    title: str
    matters: int
    lines: Sequence[Line]
    context: Sequence[Message]  # the messages that open its exchanges


@dataclass(frozen=True)
class Part:
    """The extracts of one request."""

    extracts: Sequence[Extract]
    brief: Brief
    settings: Settings
    limit: int | None = None  # of a message's characters
    is_whole: bool = False  # Then it must give a topic. One of several may hold nothing of note.

    @cached_property
    def request(self) -> Request[WrittenDigest]:
        brief = self.brief
        task = _TASK.format(
            last_day=f"{brief.last_day:%A} {brief.last_day}",
            language=brief.language,
            statements=brief.statements,
            words=brief.words,
            what_matters=WHAT_MATTERS,
            how_to_cite=HOW_TO_CITE,
        )
        turns = [PromptTurn("user", self.text or ".")]
        tokens = _TOKENS_PER_REPLY + _TOKENS_PER_STATEMENT * brief.statements
        return Request("digest", task, turns, WrittenDigest, tokens, check=self._check_reply)

    @property
    def fits(self) -> bool:
        """Whether the context holds the request and its reply."""
        return spare_tokens(self.request, self.settings) >= 0

    @cached_property
    def text(self) -> str:
        notes, before = {}, {}
        for number, (extract, message) in self._shown.items():
            is_earlier = message.key in {one.key for one in extract.earlier}
            if is_earlier or message.reactions >= MANY_REACTIONS:
                notes[number] = "earlier" if is_earlier else f"{message.reactions} reactions"
            if number == 1 or self._shown[number - 1][0] is not extract:
                followed = ["[the reader follows this, so include it]"] * extract.is_followed
                before[number] = ["", *followed, *(f"[record] {quote(t)}" for t in extract.record)]
        numbered = {number: message for number, (_, message) in self._shown.items()}
        lines = transcript_lines(numbered, self.settings.zone, self.limit, notes, before)
        return "\n".join(lines).strip()

    def topics(self, reply: WrittenDigest) -> list[Topic]:
        """Return the reply's topics, but no statement twice, and none only about earlier days."""
        numbered = {number: message for number, (_, message) in self._shown.items()}
        extract_of = {m.key: extract for extract in self.extracts for m in extract.messages}
        topics, seen = [], {""}
        for topic in reply.topics:
            lines, context = [], []
            for written in topic.statements:
                statement = cite(written, numbered)
                cited = sorted(statement.messages, key=lambda m: m.key not in extract_of)
                if statement.text in seen or (cited and cited[0].key not in extract_of):
                    continue
                seen.add(statement.text)
                due = parse_day(written.date) if written.kind == "upcoming" else None
                label = f"its date is {due}" if due else ""
                statement = replace(statement, messages=tuple(cited), label=label)
                lines.append(Line(statement, written.kind, due))
                for extract in (extract_of[message.key] for message in cited[:1]):
                    context += [*extract.earlier[:1], extract.messages[0]]
            if lines:
                title = heading(topic.title, TITLE_CHARACTERS)
                topics.append(Topic(title, topic.matters, lines, context))
        return topics

    @cached_property
    def _shown(self) -> dict[int, tuple[Extract, Message]]:
        shown = (
            (extract, message)
            for extract in self.extracts
            for message in (*map(start_of, extract.earlier), *extract.messages)
        )
        return dict(enumerate(shown, 1))

    def _check_reply(self, reply: WrittenDigest) -> str | None:
        """Reject a reply in which most evidence is invented, as the rest is doubtful too."""
        faults = [bool(one.statement.fault) for topic in self.topics(reply) for one in topic.lines]
        if self.is_whole and not faults:
            return "the reply was empty"
        return UNSUPPORTED if 2 * sum(faults) > len(faults) else None


def divide(extracts: Sequence[Extract], brief: Brief, settings: Settings) -> list[Part]:
    """Split the extracts into requests that fit, and share the statements among them by size."""
    brief = replace(brief, statements=min(brief.statements, sum(len(e.messages) for e in extracts)))
    whole = Part(extracts, brief, settings, is_whole=True)
    if brief.statements <= _MOST_STATEMENTS and whole.fits:
        return [whole] if extracts else []
    context = server_for("writing", settings).context_tokens
    most = min(_MOST_STATEMENTS, context // 4 // _TOKENS_PER_STATEMENT)
    empty = Part((), replace(brief, statements=most), settings)
    room = spare_tokens(empty.request, settings)

    def size(extract: Extract) -> int:
        text = replace(empty, extracts=[extract]).text
        return token_upper_bound(text) + len(extract.messages)  # Later numbers are longer.

    pieces = [p for extract in extracts for p in _pieces(extract, lambda one: size(one) <= room)]
    sizes = list(map(size, pieces))
    wanted, total = _OVERSAMPLING * brief.statements, sum(sizes)
    enough = min(room, max(_SMALLEST_REQUEST, total * most / wanted))
    groups: list[list[Extract]] = []
    filled: list[int] = []
    for piece, tokens in zip(pieces, sizes, strict=True):
        if not groups or filled[-1] + tokens > enough:
            groups.append([])
            filled.append(0)
        groups[-1].append(piece)
        filled[-1] += tokens
    parts = []
    for own, tokens in zip(groups, filled, strict=True):
        share = max(_FEWEST_STATEMENTS, math.ceil(wanted * tokens / total))
        part = Part(own, replace(brief, statements=min(most, share)), settings)
        # Only a message that overfills a request by itself is cut.
        limit = 3 * room
        while not part.fits and (limit := limit * 3 // 4):
            part = replace(part, limit=limit)
        parts.append(part)
    return parts


def _pieces(extract: Extract, fits: Callable[[Extract], bool]) -> Iterator[Extract]:
    """Yield the extract in halves, and those in halves, until each fits or has one message."""
    if fits(extract):
        yield extract
        return
    if len(extract.messages) == 1:
        yield replace(extract, record=())
        return
    half, lines = len(extract.messages) // 2, len(extract.record) // 2
    opening = extract.earlier[:1] or extract.messages[:1]
    first = replace(extract, messages=extract.messages[:half], record=extract.record[:lines])
    rest = Extract(extract.messages[half:], opening, extract.record[lines:], extract.is_followed)
    for piece in (first, rest):
        yield from _pieces(piece, fits)
