"""Selects the lines that a digest has room for."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from stack_pipeline.analysis.digest.logistic import chance
from stack_pipeline.services.digest.lines import LAST_RESORT, Line, Offer
from stack_pipeline.services.digest.quoting import repeats
from stack_pipeline.services.digest.records import DigestPoint
from stack_pipeline.text.parsing import content_stems

_LINES_FOR_A_DAY, _LINES_A_DOUBLING, _MOST_LINES = 18, 3, 30
_MESSAGES_A_LINE = 10
WORDS_A_LINE = 30  # on average, with headings and sources
_WORDS_OF_A_HEADING, _WORDS_OF_A_SOURCE = 7, 2
_SAME_STACK = 0.15  # comes off a line's log odds for each line that its stack already has
_SINGLE_SUBJECT_SIZE = 20  # messages, beyond which a stack tends to hold several
# Once announcements have this share of the words, so much comes off the log odds of any more.
_NOTICES, _CROWDING = 0.4, 1.5
_SAME_SUBJECT = 3  # terms in common
_FLOOR_SHARE = 0.4  # of the floor, as a line's chance is that of being among the ten best


@dataclass(frozen=True)
class Room:
    lines: int
    words: float
    topics: int  # stacks that get a line even if it is under the floor
    floor: float  # the weight under which a message is small talk
    messages: int  # of the period, without small talk and bots


def default_line_count(days: int, messages: int) -> int:
    """Return 18 lines for a day, 26 for a week and 30 from a fortnight on, or more if busy."""
    by_days = _LINES_FOR_A_DAY + math.ceil(_LINES_A_DOUBLING * math.log2(days) - 0.5)
    return min(_MOST_LINES, max(by_days, messages // _MESSAGES_A_LINE))


def select_lines(offers: Sequence[Offer], room: Room, followed: Sequence[str]) -> list[Line]:
    """Return the lines to show, the best first, but for the best of each `followed` stack.

    They are picked one at a time, since each one lowers the worth of the rest of its stack.
    """

    def worth(offer: Offer) -> tuple[bool, float]:
        stack = offer.stack
        # The longer a stack, the likelier its lines are to tell of different things.
        overlap = told[stack.id] * min(1, _SINGLE_SUBJECT_SIZE / stack.message_count)
        is_crowding = offer.is_notice and notice_words > _NOTICES * min(
            room.words, WORDS_A_LINE * room.lines
        )
        score = offer.score - _SAME_STACK * overlap - _CROWDING * is_crowding
        return bool(told[stack.id]) or stack.id not in followed, -score

    def is_worth_reading(offer: Offer, score: float) -> bool:
        is_first = not told[offer.stack.id]
        if is_first and (offer.stack.id in followed or not chosen):
            return True
        # The ranker scores unfamiliar communities lower, so a sparse digest has no floor.
        is_sparse = len(chosen) < room.messages / _MESSAGES_A_LINE
        is_needed = is_sparse or (is_first and len(told) < room.topics)
        is_news = offer.weight >= room.floor or chance(score) >= _FLOOR_SHARE * room.floor
        return offer.score > LAST_RESORT and (is_needed or is_news)

    told: Counter[str] = Counter()
    chosen: list[Line] = []
    shown: set[int] = set()
    lines_left, words_left, notice_words = room.lines, room.words, 0
    waiting = [(worth(offer), at) for at, offer in enumerate(offers)]
    heapify(waiting)
    while waiting and lines_left > 0 and words_left > WORDS_A_LINE / 2:
        hoped, at = heappop(waiting)
        if (now := worth(offers[at])) > hoped:
            heappush(waiting, (now, at))
        elif is_worth_reading(offers[at], -now[1]) and (line := offers[at].build(shown)):
            cost = _words_needed(line, chosen)
            if chosen and (
                cost > words_left + WORDS_A_LINE
                or any(_is_duplicate(line.point, one.point) for one in chosen)
                or any(_is_overtaken(line, one) for one in chosen)
            ):
                continue
            words_left -= cost
            notice_words += line.size * offers[at].is_notice
            lines_left -= len(line.points)
            chosen.append(line)
            told[line.stack_id] += 1
            shown |= line.keys
    return chosen


def _words_needed(line: Line, chosen: Sequence[Line]) -> float:
    """Return a line's words with its sources', and a heading's if it is likely to get its own."""

    def exchange(one: Line) -> tuple[str, ...]:
        return one.stack_id, *(turn.placed.episode_id for turn in one.turns[:1])

    sources = sum(1 + 1.5 * bool(point.question) for point in line.points)
    is_headed = exchange(line) not in map(exchange, chosen)
    return line.size + _WORDS_OF_A_SOURCE * sources + _WORDS_OF_A_HEADING * is_headed


def _is_overtaken(line: Line, reversal: Line) -> bool:
    """Return whether a line tells of a decision that was reversed afterwards, and would mislead."""
    is_earlier = line.point.citations[0].created_at < reversal.point.citations[0].created_at
    own = content_stems(line.point.text)
    return (
        is_earlier
        and not line.before
        and any(len(own & content_stems(old.text)) >= _SAME_SUBJECT for old in reversal.before)
    )


def _is_duplicate(point: DigestPoint, other: DigestPoint) -> bool:
    """Return whether a point adds nothing to another, like a notice posted in two channels."""
    return point.status == other.status == "current" and repeats(point.text, other.text)
