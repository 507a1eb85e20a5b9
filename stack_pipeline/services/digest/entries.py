"""Groups a digest's lines into entries, one for each exchange, and heads each from its lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from stack_pipeline.analysis.digest.exchanges import agenda_item, group_passages
from stack_pipeline.analysis.digest.threads import Thread, Turn
from stack_pipeline.analysis.digest.upcoming import Upcoming, upcoming_dates
from stack_pipeline.analysis.points.headline import one_line
from stack_pipeline.analysis.points.people import Utterance
from stack_pipeline.analysis.points.salience import salience, update_subject
from stack_pipeline.analysis.points.titles import choose_title
from stack_pipeline.services.digest.candidates import Candidate
from stack_pipeline.services.digest.lines import Line
from stack_pipeline.services.digest.quoting import overlaps
from stack_pipeline.services.digest.records import DigestPoint, DigestStack

_LONGEST_TITLE = 70  # characters
_MOST_DAYS_AHEAD = 75


def stack_entries(
    stack: Candidate, thread: Thread, lines: Sequence[Line], as_of: date
) -> Iterator[DigestStack]:
    """Yield a stack's entries. Their dates are those from `as_of` on."""
    groups = _exchanges(stack, thread, lines)
    titled: dict[str, list[Line]] = {}
    for own in groups:
        given = _given_title(stack, own) if len(groups) == 1 else ""
        titled.setdefault(given or _title(thread, own) or stack.title, []).extend(own)
    known = {point.keys[0] for point in stack.points if point.status != "answered"}
    left = len(known - {c.key for line in lines for point in line.points for c in point.citations})
    for title, own in titled.items():
        points = [p for line in _asked_first(own) for p in (*line.before, line.point, *line.after)]
        dated = [one for line in own for one in _dates_set(line, as_of)]
        days = sorted({one.day for one in dated})
        is_of_title = any(one.is_only_date and overlaps(title, one.sentence) for one in dated)
        yield DigestStack(
            stack_id=stack.id,
            title=title,
            summary=stack.summary,
            is_new=stack.is_new,
            is_resolved=stack.top_message.is_resolved,
            message_count=stack.message_count,
            participants=stack.participants,
            conversations=stack.conversations,
            points=tuple(_in_order(points)),
            points_left_out=left,
            next_day=days[0] if days and (days[0] - as_of).days <= _MOST_DAYS_AHEAD else None,
            title_day=days[0] if len(days) == 1 and is_of_title else None,
        )


def _asked_first(lines: Sequence[Line]) -> Iterator[Line]:
    """Yield the lines, with each question beside the earliest of its replies."""
    asked = {line.context: line.point for line in lines if line.point.question}
    for line in sorted(lines, key=lambda line: line.point.citations[0].created_at):
        said, *others = line.point.citations
        rest = others[bool(line.point.question) :]
        point = replace(line.point, question="", citations=(said, *rest))
        if holder := asked.pop(line.context, None):
            cited = (said, holder.citations[1], *rest)
            point = replace(point, question=holder.question, citations=cited)
        yield replace(line, point=point)


def _in_order(points: Sequence[DigestPoint]) -> Iterator[DigestPoint]:
    """Yield the points in time order, without an old question that a later line has replaced."""
    times = sorted(point.citations[0].created_at for point in points)
    for point in sorted(points, key=lambda point: point.citations[0].created_at):
        said, *others = point.citations
        asked_at = others[0].created_at if point.question else said.created_at
        is_old = said.created_at - asked_at > timedelta(days=1)
        if is_old and any(asked_at < time < said.created_at for time in times):
            yield replace(point, question="", citations=(said, *others[1:]))
        else:
            yield point


def _exchanges(stack: Candidate, thread: Thread, lines: Sequence[Line]) -> list[list[Line]]:
    if stack.is_titled or not all(line.turns for line in lines):
        return [list(lines)]
    passages = [[*_shown(line), *filter(None, [line.correction])] for line in lines]
    groups = group_passages(thread, passages)
    return [[lines[at] for at in own] for own in groups]


def _shown(line: Line) -> list[Turn]:
    return [*line.turns, *filter(None, [line.context])]


def _given_title(stack: Candidate, lines: Sequence[Line]) -> str:
    """Return the title that a person or a writer gave the stack, or the lines' thread."""
    if stack.is_titled:
        return stack.title
    title, *others = {line.turns[0].message.thread_title if line.turns else "" for line in lines}
    return one_line(title, _LONGEST_TITLE) if title and not others else ""


def _title(thread: Thread, lines: Sequence[Line]) -> str:
    item, *others = {agenda_item(thread, line.turns[0]) if line.turns else "" for line in lines}
    if item and not others:
        return one_line(item, _LONGEST_TITLE)
    turns = sorted({turn for line in lines for turn in _shown(line)}, key=lambda turn: turn.at)
    classified = [turn.classified for turn in turns]
    utterances = [Utterance(one.message, one.sentences) for one in classified]
    chances = salience(update_subject({}, utterances, classified))
    encodings = {one.message.key: one.encoding for one in classified}
    return choose_title(utterances, encodings, chances, _LONGEST_TITLE)


def _dates_set(line: Line, as_of: date) -> list[Upcoming]:
    """Return the dates still to come that a line sets, or else those of its correction."""
    if not line.turns or line.point.status != "current":
        return []
    found = upcoming_dates(line.turns[0], line.point.text, as_of)
    if line.correction is None:
        return found
    moved = (point.text for point in line.after if found)
    new = (one for text in moved for one in upcoming_dates(line.turns[0], text, as_of))
    return [one for one in new if one.day not in line.turns[0].dates]
