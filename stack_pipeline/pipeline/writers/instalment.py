"""What Claude is asked about a stack's new messages, and how its answer updates the summary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from pydantic import BaseModel

from stack_pipeline.core.records import CLOSED_AS, Message, Point, PointKind, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Task
from stack_pipeline.llm.quoting import left_out, message_line, plain_line, quote, quote_name
from stack_pipeline.text.words import words

_POINT_CHARACTERS = 240
_POINTS_SHOWN = 25
_POINTS_KEPT = 80
_WEIGHTS = {1: 0.05, 2: 0.3, 3: 0.6, 4: 0.95}  # for each rating


How = Literal["", "answered", "done", "reversed"]


class NewPoint(BaseModel):
    kind: PointKind
    text: str
    cites: list[int]
    matters: int = 0
    owner: str
    closed_by: int
    how: How = ""


class Closing(BaseModel):
    point: int
    by: int
    how: How = ""


class Update(CaseAnswer):
    title: str
    summary: str
    news: str
    matters: int = 0
    points: list[NewPoint]
    closed: list[Closing]


def writing_task(settings: Settings) -> Task[Update]:
    title, line = settings.summaries.title_characters, settings.summaries.summary_characters
    instructions = f"""You keep the record of a chat for people who were away. Each case is one
topic: its record so far, if any, and its new messages, numbered. Answer once for each case, in
the language of its messages, and state only what they state.
title: a specific subject line, at most {title} characters. If the topic has a title, give ""
unless that has become wrong.
summary: where the whole topic now stands, at most {line} characters.
news: what the day added, at most {line} characters; "" for a topic with no record.
matters: how much a member who was away needs the new messages, however few they are: 1 small
talk, 2 routine, 3 worth knowing, 4 must know, as a warning, a deadline or a change of plan is.
points: only what a reader must know and the record lacks; usually one or two, none for small talk.
Each is one short sentence, rated as above. cites is the message that says it, then the question
or proposal that it responds to, if any. A decision is something settled, never a mere suggestion:
prefer silence to a false one. An action is work that someone took on or was given; owner is that
person, else "". An outcome is now so: fixed, released, done, or the cause found. An answer solves
the topic's question. An announcement is news for everyone. An open_question has had no answer.
closed_by is a later message that closes the point, else 0, and how says which way: answered, done
if the work was carried out, or reversed if it was cancelled or replaced.
closed: each point P of the record that a new message closes, by number. A reversal is also a new
decision, and finished work an outcome."""
    return Task("summaries", instructions, Answers[Update], job="summaries", answers_all=True)


@dataclass(frozen=True)
class Instalment:
    """Some of a day's messages, after the summary so far. An untitled one is Claude's to name."""

    day: date
    messages: Sequence[Message]
    so_far: Summary

    def case(self, settings: Settings) -> Case:
        so_far, first = self.so_far, self.messages[0]
        lines = [f"{self.day} in {quote_name(first.conversation_name)}"]
        heads = {
            "Title": so_far.title,
            "Thread": "" if so_far.title else first.thread_title,
            "Summary": so_far.summary,
            "Earlier today": so_far.news,
        }
        lines += [f"{name}: {quote(text, 300)}" for name, text in heads.items() if text]
        shown = self._shown()
        if hidden := sum(point.status == "current" for point in so_far.points) - len(shown):
            lines.append(left_out(hidden))
        for number, at in shown.items():
            point = so_far.points[at]
            lines.append(f"P{number} {point.kind}: {quote(point.text, _POINT_CHARACTERS)}")
        limit = settings.claude.writing_characters
        lines += [message_line(n, message, limit) for n, message in enumerate(self.messages, 1)]
        size = len(self.messages)
        return Case(
            "\n".join(lines),
            reply_tokens=400 + min(1400, 30 * size),
            usual_reply_tokens=(135 if so_far.summary else 110) + min(160, 5 * size),
        )

    def updated(self, update: Update, settings: Settings) -> Summary:
        so_far, limits = self.so_far, settings.summaries
        points = list(so_far.points)
        shown = self._shown()
        for closing in update.closed:
            if closing.point in shown and (closer := self._message(closing.by)):
                at = shown[closing.point]
                points[at] = closed(points[at], closer.key, closing.how)
        for new in update.points:
            point = self._point(new)
            if point and all((point.kind, point.text) != _standing(old) for old in points):
                points.append(point)
        ratings = (update.matters, *(new.matters for new in update.points))
        title = plain_line(update.title, limits.title_characters)
        summary = plain_line(update.summary, limits.summary_characters)
        return replace(
            so_far,
            title=title if _is_news(title, so_far.title) else so_far.title,
            summary=summary or so_far.summary,
            news=plain_line(update.news, limits.summary_characters) or summary or so_far.news,
            points=tuple(points[at] for at in _weightiest(points, _POINTS_KEPT)),
            importance=max(so_far.importance, *(_WEIGHTS.get(one, 0) for one in ratings)),
        )

    def _shown(self) -> dict[int, int]:
        """For each P number, the place of its point in the summary."""
        points = self.so_far.points
        standing = [at for at, point in enumerate(points) if point.status == "current"]
        chosen = _weightiest([points[at] for at in standing], _POINTS_SHOWN)
        return {number: standing[at] for number, at in enumerate(chosen, 1)}

    def _message(self, number: int) -> Message | None:
        return self.messages[number - 1] if 1 <= number <= len(self.messages) else None

    def _point(self, new: NewPoint) -> Point | None:
        """A point stands only on messages that were in the prompt."""
        cited = {n: message for n in new.cites if (message := self._message(n))}
        text = plain_line(new.text, _POINT_CHARACTERS)
        if not (cited and text):
            return None
        main = next(iter(cited))
        owner = self._named(new.owner) if new.kind == "action" else None
        keys, weight = tuple(m.key for m in cited.values()), _WEIGHTS.get(new.matters, 0)
        point = Point(new.kind, text, keys, cited[main].author, owner, weight=weight)
        closer = self._message(new.closed_by) if new.closed_by > main else None
        return closed(point, closer.key, new.how) if closer else point

    def _named(self, written: str) -> str | None:
        """An owner must be someone who wrote, or whom the messages name."""
        name = plain_line(written, 80).lstrip("@")
        parts = set(words(name))
        authors = {m.author for m in self.messages if parts <= set(words(m.author))}
        if parts and len(authors) == 1:
            return authors.pop()
        stated = authors or any(parts <= set(words(m.content)) for m in self.messages)
        return name if parts and stated else None


def closed(point: Point, by: int, how: How) -> Point:
    """A decision that was carried out still stands, and so does whatever else was not reversed."""
    status = CLOSED_AS.get(point.kind)
    if how == "reversed" and point.kind != "open_question":
        status = "superseded"
    elif how and status == "superseded":
        status = None
    return replace(point, status=status, closed_by=by) if status else point


def _standing(point: Point) -> tuple[str, str] | None:
    return (point.kind, point.text) if point.status == "current" else None


def _is_news(title: str, old: str) -> bool:
    """Whether a title says more than a rewording of the old one would."""
    return bool(title) and not (old and set(words(title)) <= set(words(old)))


def _weightiest(points: Sequence[Point], most: int) -> list[int]:
    """The places of the points to keep, in order: old key points are the first to go."""
    ranked = sorted(range(len(points)), key=lambda at: (points[at].kind != "key_point", at))
    return sorted(ranked[-most:])
