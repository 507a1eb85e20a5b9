"""Chooses the lines that a digest has room for, and the stacks that it tells in full."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from stack_pipeline.analysis.points.sentences import stems
from stack_pipeline.services.digest.lines import ONE_MATTER, Line
from stack_pipeline.services.digest.quoting import is_vague, repeats
from stack_pipeline.services.digest.records import DigestPoint

_LINES_FOR_A_DAY, _LINES_A_DOUBLING, _MOST_LINES = 18, 3, 30
_MESSAGES_A_LINE = 10
_LINES_A_STACK = 4
_LENIENCE = 0.3  # multiplies the floor, until there is a line for every so many messages
_SAME_STACK = 0.7  # multiplies a line's odds for each line that its stack already has
_SHARE_OF_A_KIND = {"announcement": 0.4, "open_question": 0.15}  # of the lines, at most


@dataclass(frozen=True)
class Space:
    lines: int
    main: int  # stacks that are told in full
    floor: float  # the chance of being needed under which a line is not worth reading
    messages: int  # of the period, without small talk and bots


def lines_for(days: int, messages: int) -> int:
    """18 lines for a day, 26 for a week and 30 from a fortnight on, or more if it was busy."""
    by_days = _LINES_FOR_A_DAY + math.ceil(_LINES_A_DOUBLING * math.log2(days) - 0.5)
    return min(_MOST_LINES, max(by_days, messages // _MESSAGES_A_LINE))


def choose(
    lines: Sequence[Line], room: Space, opening: Callable[[str, list[DigestPoint]], Line | None]
) -> tuple[list[Line], list[str]]:
    """The lines to show, the best first and the openings last; and the stacks to tell in full.

    `opening` gives the line that a stack needs before these, if it needs one. A stack that is
    told in full gets it, and so does one with a line that does not say what it is about.
    """
    chosen = _best(lines, room)
    while True:
        apart = announced(chosen)
        told = [line for line in chosen if line not in apart]
        main = list(dict.fromkeys(line.stack_id for line in told))[: room.main]
        vague = [o.stack_id for o in told if is_vague(f"{o.point.question} {o.point.text}")]
        openings = [
            line
            for stack in dict.fromkeys([*main, *vague])
            if (
                line := opening(stack, [p for o in chosen if o.stack_id == stack for p in o.points])
            )
        ]
        if _length([*chosen, *openings]) <= room.lines:
            return [*chosen, *openings], main
        if len(chosen) == 1:
            return chosen, main
        chosen.pop()


def announced(lines: Sequence[Line]) -> set[Line]:
    """The announcements, and the later lines of their stacks that go on about them."""

    def follows(line: Line, news: Line) -> bool:
        is_later = line.point.citations[0].created_at > news.point.citations[0].created_at
        is_about_it = not stems(line.point.text).isdisjoint(stems(news.point.text))
        return line.stack_id == news.stack_id and is_later and is_about_it

    plain = [line for line in lines if not line.replaced]
    first = {line for line in plain if line.point.kind == "announcement"}
    return first | {line for line in plain if any(follows(line, news) for news in first)}


def _best(lines: Sequence[Line], room: Space) -> list[Line]:
    """One at a time, since what is already told makes the rest of its stack worth less."""
    waiting = sorted((-line.odds, at) for at, line in enumerate(lines))
    chosen: list[Line] = []
    while waiting and _length(chosen) < room.lines:
        hoped, at = heappop(waiting)
        line = lines[at]
        beside = sum(one.stack_id == line.stack_id for one in chosen)
        # The longer a stack, the likelier its lines are to tell of different things.
        odds = line.odds * _SAME_STACK ** (beside * min(1, ONE_MATTER / line.stack_size))
        fills_main = not beside and len({one.stack_id for one in chosen}) < room.main
        # The encoder is less sure of a community that it does not know, where as much happens.
        floor = room.floor * (_LENIENCE if len(chosen) < room.messages / _MESSAGES_A_LINE else 1)
        if beside >= _LINES_A_STACK or (odds / (1 + odds) < floor and not fills_main):
            continue
        if odds < -hoped:
            heappush(waiting, (-odds, at))
        elif _fits(line, chosen, room):
            # A reversal brings the old decision with it.
            chosen = [one for one in chosen if one.replaced or one.point != line.replaced] + [line]
    return chosen


def _fits(line: Line, chosen: Sequence[Line], room: Space) -> bool:
    point = line.point
    of_its_kind = sum(one.point.kind == point.kind for one in chosen)
    is_standing = point.status == "current"
    return (
        of_its_kind < _SHARE_OF_A_KIND.get(point.kind, 1) * room.lines
        and not any(one.replaced == point for one in chosen)
        and not any(is_standing and _says_the_same(point, one.point) for one in chosen)
    )


def _says_the_same(point: DigestPoint, other: DigestPoint) -> bool:
    """As a notice does that was posted in several channels."""
    return (
        other.status == "current"
        and repeats(point.text, other.text)
        and repeats(other.text, point.text)
    )


def _length(lines: Sequence[Line]) -> int:
    return len({point.citations[0].key for line in lines for point in line.points})
