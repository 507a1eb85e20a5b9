"""The model updates a stack's title, summary and points from its new messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field

from stack_pipeline.core.records import CLOSED_AS, Message, Point, PointKind, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Task
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import (
    omission_note,
    own_text,
    quote,
    quote_name,
    start_of,
    transcript_lines,
)
from stack_pipeline.llm.statements import (
    HOW_TO_CITE,
    Statement,
    WrittenStatement,
    cite,
    heading,
    parse_day,
    plain_sentence,
)
from stack_pipeline.llm.tasks.check import Passage
from stack_pipeline.text.cleaning import shorten
from stack_pipeline.text.words import words

_INSTRUCTIONS = """You keep the record of a group chat for members who were away. Each case is one
topic: its record so far, if any, then its new messages. Answer once for each case, in {language}.
title: names the specific subject in at most {title} characters; "" if the record's is still right.
points: what the new messages add that other members would want to know, each as a statement of at
most 20 words. Small talk has none and most topics one, but each decision and each action gets its
own. Tell how a matter ended, not each step, and nothing that a later message corrects. A point's
author and day are added for you. A stray message on another subject can give a point too.
kind is one of:
- decision: settles what the group or project will or will not do, however casually: a choice, a
date that is fixed, moved or cancelled, or a ruling by a maintainer or whoever is in charge, as when
they accept or turn down a proposal or invite a patch for it. Cite first the message that settles
it, then the proposal. Never an opinion, advice, an old decision, a proposal that nobody accepted,
or a person's choice about their own affairs.
- action: a person takes on work that others wait for, such as looking into another's problem, or is
given it by name. Cite first where they take it on, then the request. If it is done later in these
messages, still give it, and close it. Never a maybe, a passing courtesy, a request to nobody,
someone's plans for their own work, or an asker who will try advice.
- outcome: something is now so: fixed, done, released, filed, or its cause found.
- answer: solves what was asked.
- announcement: news for everyone, such as a release, an event, a deadline or a call for help.
- open_question: a question or request that nobody has answered or taken up.
- key_point: anything else that is needed, such as a proposal under discussion.
matters: 1 for only those who took part, 2 routine, 3 worth knowing, 4 everyone must know.
owner: who is to do an action, else "".
date: a deadline or the day of an event, as YYYY-MM-DD, else "".
{how_to_cite}
closed: each point that a later message closes. earlier is its number in the record or, if it is one
of your new points, the number of its first message; by is the later message. how is answered, done
if the work was carried out, or reversed if that very thing was cancelled or changed.
summary: "" if your most important point can stand for the topic, as it mostly can. Otherwise where
the whole topic now stands, in at most {line} characters, from the record and your points alone."""

_WEIGHTS = {1: 0.1, 2: 0.3, 3: 0.6, 4: 0.95}  # for each rating
_SMALL_TALK = 0.05
_POINTS_SHOWN = 30
_OTHER_POINTS_KEPT = 60  # The lists read the latest summary, so their kinds are all kept.
_MOST_CHUNK_TOKENS = 12_000
# Shares of the room in a request. The rest is for the earlier messages and the summary.
_FOR_MESSAGES, _FOR_REPLY, _FOR_POINTS = 0.4, 0.3, 0.15

ClosedHow = Literal["answered", "done", "reversed"]
_CLAIMS: dict[ClosedHow, str] = {
    "answered": "claims only that the first cited message answers this",
    "done": "claims only that the first cited message reports this as carried out",
    "reversed": "claims only that the first cited message cancels or changes this",
}


class NewPoint(WrittenStatement):
    kind: PointKind = "key_point"
    matters: int = 2
    owner: str = ""
    date: str = ""


class Closing(BaseModel):
    earlier: int
    by: int
    how: ClosedHow


class Update(CaseAnswer):
    title: str
    points: list[NewPoint]
    closed: list[Closing] = Field(default_factory=list)
    summary: str = ""


def summary_task(settings: Settings) -> Task[Update]:
    is_chosen = "language" in settings.writer.model_fields_set
    instructions = _INSTRUCTIONS.format(
        language=settings.writer.language if is_chosen else "the language of its messages",
        title=settings.summaries.title_characters,
        line=settings.summaries.summary_characters,
        how_to_cite=HOW_TO_CITE,
    )
    return Task("summaries", instructions, Answers[Update], job="writing", answers_all=True)


def split_messages(messages: Sequence[Message], room: int) -> Iterator[Sequence[Message]]:
    """Split a stack's day into parts that each fit a case of `room` tokens."""
    start = size = 0
    for at, message in enumerate(messages):
        tokens = token_upper_bound(message.author + own_text(message)) + 10
        if at > start and size + tokens > min(_MOST_CHUNK_TOKENS, _FOR_MESSAGES * room):
            yield messages[start:at]
            start, size = at, 0
        size += tokens
    yield messages[start:]


@dataclass(frozen=True)
class Chunk:
    """As many of a day's messages as fit one case, and the stack's summary before them.

    The record's points and the messages are numbered in one sequence, so either can be closed.
    """

    messages: Sequence[Message]
    earlier: Sequence[Message]  # a few from before, to make sense of a bare "yes"
    so_far: Summary  # The model is asked for a title if this has none.
    room: int  # the tokens that the case and its answer may take

    def case(self, settings: Settings) -> Case:
        so_far = self.so_far
        heads = {"Title": so_far.title, "Summary": so_far.summary}
        lines = [f"{name}: {quote(text)}" for name, text in heads.items() if text]
        if hidden := sum(one.status == "current" for one in so_far.points) - len(self.record):
            lines.append(omission_note(hidden))
        for number, at in self.record.items():
            lines.append(
                f"{number} [{so_far.points[at].likely_kind}] {quote(so_far.points[at].text)}"
            )
        notes = dict.fromkeys(list(self.numbered)[: len(self.earlier)], "earlier")
        # Only a message that overfills the case by itself is cut.
        longest = max((own_text(one) for one in self.messages), key=token_upper_bound)
        limit = int(len(longest) * _FOR_MESSAGES * self.room / max(1, token_upper_bound(longest)))
        lines += transcript_lines(self.numbered, settings.zone, max(limit, 1000), notes)
        size = len(self.messages)
        return Case(
            "\n".join(lines),
            reply_tokens=min(300 + 80 * size, 4000, int(_FOR_REPLY * self.room)),
            usual_reply_tokens=100 + min(1200, 18 * size),
        )

    @cached_property
    def record(self) -> dict[int, int]:
        """Map the number that the prompt gives each current point to its index in the summary."""
        points = self.so_far.points
        current = [at for at, point in enumerate(points) if point.status == "current"]
        chosen, left = [], _FOR_POINTS * self.room
        for at in sorted(current, key=lambda at: (points[at].likely_kind not in CLOSED_AS, -at)):
            if (left := left - token_upper_bound(points[at].text) - 10) >= 0:
                chosen.append(at)
        return dict(enumerate(sorted(chosen[:_POINTS_SHOWN]), 1))

    @cached_property
    def numbered(self) -> dict[int, Message]:
        starts = map(start_of, self.earlier)
        return dict(enumerate([*starts, *self.messages], len(self.record) + 1))


class Revision:
    """The model's answer for a chunk, as statements to check and then as the new summary."""

    def __init__(self, chunk: Chunk, update: Update, settings: Settings) -> None:
        self._chunk, self._limits = chunk, settings.summaries
        self._points = dict(filter(None, map(self._read_point, update.points)))
        self._closings = [found for one in update.closed for found in self._read_closing(one)]
        cited = {m.key: m for one in self._points if not one.fault for m in one.messages}
        title = heading(update.title, self._limits.title_characters)
        is_reworded = set(words(title)) <= set(words(chunk.so_far.title))
        self._title = Statement(
            "" if is_reworded else title,
            (*cited.values(),) or (*chunk.messages[:3],),
            label="title",
        )
        line = heading(update.summary, self._limits.summary_characters)
        self._line = Statement(line if cited else "", (*cited.values(),))

    @cached_property
    def passage(self) -> Passage:
        """All that the answer claims."""
        chunk = self._chunk
        claims = (*self._points, *(one for one, *_ in self._closings), self._title, self._line)
        record = (chunk.so_far.points[at].text for at in chunk.record.values())
        background = " ".join([chunk.so_far.title, chunk.so_far.summary, *record]).strip()
        context = [*chunk.earlier, chunk.messages[0]]
        return Passage([one for one in claims if one.text or one.fault], context, background)

    def apply(self, checked: Sequence[Statement]) -> Summary:
        """Return the summary so far, changed by those claims of `passage` that have no fault."""
        so_far, claims = self._chunk.so_far, self.passage.statements
        passed = {claim for claim, own in zip(claims, checked, strict=True) if not own.fault}
        known = {(one.kind, one.text) for one in so_far.points if one.status == "current"}
        new = [p for s, p in self._points.items() if s in passed and (p.kind, p.text) not in known]
        closed = {old: now for claim, old, now in self._closings if claim in passed}
        points = [closed.get(point, point) for point in (*so_far.points, *new)]
        standing = [point for point in new if point not in closed] or new
        best = max(reversed(standing), key=lambda point: point.weight, default=None)
        news = shorten(best.text, self._limits.summary_characters) if best else ""
        # The line was written from all the points, so it may repeat one that has failed.
        has_line = self._line in passed and passed.issuperset(self._points)
        is_news = best is not None and best.weight >= so_far.importance
        return replace(
            so_far,
            title=self._title.text if self._title in passed else so_far.title,
            summary=self._line.text if has_line else news or so_far.summary,
            news=news if is_news else so_far.news,
            points=_trimmed(points),
            importance=max(so_far.importance, _SMALL_TALK, *(point.weight for point in new)),
            removed=(*so_far.removed, *map(_removal, filter(lambda one: one.fault, checked))),
        )

    def _read_point(self, new: NewPoint) -> tuple[Statement, Point] | None:
        """Return the point with its claim, or None if it is only about earlier days."""
        statement = cite(new, self._chunk.numbered)
        today = {message.key for message in self._chunk.messages}
        cited = sorted(statement.messages, key=lambda message: message.key not in today)
        if cited and cited[0].key not in today:
            return None
        owner = self._find_owner(new.owner) if new.kind == "action" else None
        due = parse_day(new.date)
        claims = [owner and f"to be done by {quote_name(owner)}", f"its date is {due}" * bool(due)]
        point = Point(
            new.kind,
            statement.text,
            tuple(message.key for message in cited),
            cited[0].author if cited else "",
            owner,
            weight=_WEIGHTS[min(max(new.matters, min(_WEIGHTS)), max(_WEIGHTS))],
            due=due,
            is_written=True,
        )
        return replace(statement, label=", ".join(filter(None, claims))), point

    def _read_closing(self, closing: Closing) -> Iterator[tuple[Statement, Point, Point]]:
        """Yield the claim that a point is closed, with the point as it was and as it would be."""
        chunk = self._chunk
        closer, first = chunk.numbered.get(closing.by), chunk.numbered.get(closing.earlier)
        if closer is None or closer not in chunk.messages or closing.earlier >= closing.by:
            return
        points = [p for p in self._points.values() if first and p.keys[:1] == (first.key,)]
        if closing.earlier in chunk.record:
            points = [chunk.so_far.points[chunk.record[closing.earlier]]]
        for point in points:
            if (closed := _close_point(point, closer.key, closing.how)) != point:
                cited = (closer, first) if first else (closer,)
                yield Statement(point.text, cited, label=_CLAIMS[closing.how]), point, closed

    def _find_owner(self, written: str) -> str | None:
        """Return the owner's name if they wrote or are named in the messages, and else None."""
        name, messages = plain_sentence(written, 80).lstrip("@"), self._chunk.numbered.values()
        parts = set(words(name))
        authors = {m.author for m in messages if parts <= set(words(m.author))}
        if parts and len(authors) == 1:
            return authors.pop()
        stated = authors or any(parts <= set(words(m.content)) for m in messages)
        return name if parts and stated else None


def _close_point(point: Point, by: int, how: ClosedHow) -> Point:
    """Return the point with the status that being closed by the message `by` gives it.

    A decision that was carried out stays current, and so does anything else that was not reversed.
    """
    status = CLOSED_AS.get(point.likely_kind)
    if how == "reversed" and point.likely_kind != "open_question":
        status = "superseded"
    elif status == "superseded":
        status = None
    return replace(point, status=status, closed_by=by) if status else point


def _removal(statement: Statement) -> str:
    """Describe a removed claim to a reader."""
    names = {label: f"Marked as {how}: " for how, label in _CLAIMS.items()} | {"title": "Title: "}
    return f"{names.get(statement.label, '')}{statement.text or '…'} ({statement.fault})"


def _trimmed(points: Sequence[Point]) -> tuple[Point, ...]:
    """Drop the oldest key points and answers, which are in no list."""
    others = [point for point in points if point.likely_kind in ("key_point", "answer")]
    dropped = set(others[:-_OTHER_POINTS_KEPT])
    return tuple(point for point in points if point not in dropped)
