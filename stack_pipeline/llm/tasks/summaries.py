"""The model updates a stack's title, summary and points from its new messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from pydantic import BaseModel

from stack_pipeline.core.records import CLOSED_AS, Message, Point, PointKind, StackDay, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Task
from stack_pipeline.llm.quoting import (
    clean_model_text,
    message_line,
    omission_note,
    quote,
    quote_name,
)
from stack_pipeline.text.words import words

_POINT_CHARACTERS = 240
_POINTS_SHOWN = 25
_POINTS_KEPT = 80
_WEIGHTS = {1: 0.05, 2: 0.3, 3: 0.6, 4: 0.95}  # for each rating


Summarise = Callable[[Sequence[StackDay]], list[Summary]]  # the offline writer's method
ClosedHow = Literal["", "answered", "done", "reversed"]


class NewPoint(BaseModel):
    kind: PointKind
    text: str
    cites: list[int]
    matters: int = 0
    owner: str
    closed_by: int
    how: ClosedHow = ""


class Closing(BaseModel):
    point: int
    by: int
    how: ClosedHow = ""


class Update(CaseAnswer):
    title: str
    summary: str
    news: str
    matters: int = 0
    points: list[NewPoint]
    closed: list[Closing]


def summary_task(settings: Settings) -> Task[Update]:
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
class Chunk:
    """As many of a day's messages as fit one case, and the stack's summary before them.

    The model is asked for a title if that summary has none.
    """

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
        shown = self._numbered_points()
        if hidden := sum(point.status == "current" for point in so_far.points) - len(shown):
            lines.append(omission_note(hidden))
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

    def apply_update(self, update: Update, settings: Settings) -> Summary:
        """Return the summary so far, changed by the valid parts of the model's answer."""
        so_far, limits = self.so_far, settings.summaries
        points = list(so_far.points)
        shown = self._numbered_points()
        for closing in update.closed:
            if closing.point in shown and (closer := self._message(closing.by)):
                at = shown[closing.point]
                points[at] = close_point(points[at], closer.key, closing.how)
        for new in update.points:
            point = self._check_point(new)
            if point and all((point.kind, point.text) != _current_claim(old) for old in points):
                points.append(point)
        ratings = (update.matters, *(new.matters for new in update.points))
        title = clean_model_text(update.title, limits.title_characters)
        summary = clean_model_text(update.summary, limits.summary_characters)
        return replace(
            so_far,
            title=title if _is_new_title(title, so_far.title) else so_far.title,
            summary=summary or so_far.summary,
            news=clean_model_text(update.news, limits.summary_characters) or summary or so_far.news,
            points=tuple(points[at] for at in _points_to_keep(points, _POINTS_KEPT)),
            importance=max(so_far.importance, *(_WEIGHTS.get(one, 0) for one in ratings)),
        )

    def _numbered_points(self) -> dict[int, int]:
        """Map the number that the prompt gives each point to its index in the summary."""
        points = self.so_far.points
        current = [at for at, point in enumerate(points) if point.status == "current"]
        chosen = _points_to_keep([points[at] for at in current], _POINTS_SHOWN)
        return {number: current[at] for number, at in enumerate(chosen, 1)}

    def _message(self, number: int) -> Message | None:
        return self.messages[number - 1] if 1 <= number <= len(self.messages) else None

    def _check_point(self, new: NewPoint) -> Point | None:
        """Return the point, or None unless it has text and cites a message of the prompt."""
        cited = {n: message for n in new.cites if (message := self._message(n))}
        text = clean_model_text(new.text, _POINT_CHARACTERS)
        if not (cited and text):
            return None
        main = next(iter(cited))
        owner = self._check_owner(new.owner) if new.kind == "action" else None
        keys, weight = tuple(m.key for m in cited.values()), _WEIGHTS.get(new.matters, 0)
        point = Point(new.kind, text, keys, cited[main].author, owner, weight=weight)
        closer = self._message(new.closed_by) if new.closed_by > main else None
        return close_point(point, closer.key, new.how) if closer else point

    def _check_owner(self, written: str) -> str | None:
        """Return the owner's name if they wrote or are named in the messages, and else None."""
        name = clean_model_text(written, 80).lstrip("@")
        parts = set(words(name))
        authors = {m.author for m in self.messages if parts <= set(words(m.author))}
        if parts and len(authors) == 1:
            return authors.pop()
        stated = authors or any(parts <= set(words(m.content)) for m in self.messages)
        return name if parts and stated else None


def close_point(point: Point, by: int, how: ClosedHow) -> Point:
    """Return the point with the status that being closed by the message `by` gives it.

    A decision that was carried out stays current, and so does anything else that was not reversed.
    """
    status = CLOSED_AS.get(point.kind)
    if how == "reversed" and point.kind != "open_question":
        status = "superseded"
    elif how and status == "superseded":
        status = None
    return replace(point, status=status, closed_by=by) if status else point


def _current_claim(point: Point) -> tuple[str, str] | None:
    return (point.kind, point.text) if point.status == "current" else None


def _is_new_title(title: str, old: str) -> bool:
    """Return whether the title has a word that the old one lacks."""
    return bool(title) and not (old and set(words(title)) <= set(words(old)))


def _points_to_keep(points: Sequence[Point], most: int) -> list[int]:
    """Return the indexes of at most `most` points, in order. Old key points are dropped first."""
    ranked = sorted(range(len(points)), key=lambda at: (points[at].kind != "key_point", at))
    return sorted(ranked[-most:])
