"""Selects the lines that a digest has room for, and the stacks that it shows in full."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from stack_pipeline.services.digest.lines import SINGLE_SUBJECT_SIZE, Line
from stack_pipeline.services.digest.quoting import is_vague, repeats
from stack_pipeline.services.digest.records import DigestPoint
from stack_pipeline.text.parsing import content_stems

_LINES_FOR_A_DAY, _LINES_A_DOUBLING, _MOST_LINES = 18, 3, 30
_MESSAGES_A_LINE = 10
_LINES_A_STACK = 4
_SPARSE_FLOOR_FACTOR = 0.3  # multiplies the floor, until there is a line for every so many messages
_SAME_STACK_FACTOR = 0.7  # multiplies a line's odds for each line that its stack already has
_SHARE_OF_A_KIND = {"announcement": 0.4, "open_question": 0.15}  # of the lines, at most


@dataclass(frozen=True)
class LineLimits:
    lines: int
    main: int  # stacks that are told in full
    floor: float  # the chance of being needed under which a line is not worth reading
    messages: int  # of the period, without small talk and bots


def default_line_count(days: int, messages: int) -> int:
    """Return 18 lines for a day, 26 for a week and 30 from a fortnight on, or more if busy."""
    by_days = _LINES_FOR_A_DAY + math.ceil(_LINES_A_DOUBLING * math.log2(days) - 0.5)
    return min(_MOST_LINES, max(by_days, messages // _MESSAGES_A_LINE))


def select_lines(
    lines: Sequence[Line],
    room: LineLimits,
    opening: Callable[[str, list[DigestPoint]], Line | None],
) -> tuple[list[Line], list[str]]:
    """Return the lines to show, the best first and the openings last, and the main stacks.

    `opening` gives the line that a stack needs before its others, if any. Each main stack gets one,
    and so does a stack with a line that does not say what it is about.
    """
    chosen = _select_greedily(lines, room)
    while True:
        apart = announcement_lines(chosen)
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
        if _count_messages([*chosen, *openings]) <= room.lines:
            return [*chosen, *openings], main
        if len(chosen) == 1:
            return chosen, main
        chosen.pop()


def announcement_lines(lines: Sequence[Line]) -> set[Line]:
    """Return the announcements, and the later lines of their stacks on the same subject."""

    def follows(line: Line, news: Line) -> bool:
        is_later = line.point.citations[0].created_at > news.point.citations[0].created_at
        is_about_it = not content_stems(line.point.text).isdisjoint(content_stems(news.point.text))
        return line.stack_id == news.stack_id and is_later and is_about_it

    plain = [line for line in lines if not line.replaced]
    first = {line for line in plain if line.point.kind == "announcement"}
    return first | {line for line in plain if any(follows(line, news) for news in first)}


def _select_greedily(lines: Sequence[Line], room: LineLimits) -> list[Line]:
    """Pick lines one at a time, since each one lowers the worth of the rest of its stack."""
    waiting = sorted((-line.odds, at) for at, line in enumerate(lines))
    chosen: list[Line] = []
    while waiting and _count_messages(chosen) < room.lines:
        hoped, at = heappop(waiting)
        line = lines[at]
        beside = sum(one.stack_id == line.stack_id for one in chosen)
        # The longer a stack, the likelier its lines are to tell of different things.
        odds = line.odds * _SAME_STACK_FACTOR ** (
            beside * min(1, SINGLE_SUBJECT_SIZE / line.stack_size)
        )
        fills_main = not beside and len({one.stack_id for one in chosen}) < room.main
        # The encoder scores unfamiliar communities lower, so a sparse digest lowers its floor.
        floor = room.floor * (
            _SPARSE_FLOOR_FACTOR if len(chosen) < room.messages / _MESSAGES_A_LINE else 1
        )
        if beside >= _LINES_A_STACK or (odds / (1 + odds) < floor and not fills_main):
            continue
        if odds < -hoped:
            heappush(waiting, (-odds, at))
        elif _fits(line, chosen, room):
            # A reversal brings the old decision with it.
            chosen = [one for one in chosen if one.replaced or one.point != line.replaced] + [line]
    return chosen


def _fits(line: Line, chosen: Sequence[Line], room: LineLimits) -> bool:
    point = line.point
    of_its_kind = sum(one.point.kind == point.kind for one in chosen)
    is_standing = point.status == "current"
    return (
        of_its_kind < _SHARE_OF_A_KIND.get(point.kind, 1) * room.lines
        and not any(one.replaced == point for one in chosen)
        and not any(is_standing and _is_duplicate(point, one.point) for one in chosen)
    )


def _is_duplicate(point: DigestPoint, other: DigestPoint) -> bool:
    """Return whether two points say the same, as a notice posted in several channels does."""
    return (
        other.status == "current"
        and repeats(point.text, other.text)
        and repeats(other.text, point.text)
    )


def _count_messages(lines: Sequence[Line]) -> int:
    return len({point.citations[0].key for line in lines for point in line.points})
