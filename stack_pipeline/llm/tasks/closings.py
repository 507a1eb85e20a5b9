"""The model says whether a new point reverses, finishes or answers one of another stack.

Shared words only put a pair forward. Nothing but the verdict passes from one stack to the other.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stack_pipeline.core.ids import point_id
from stack_pipeline.core.records import CAN_CLOSE, Message, Point
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import quote, transcript_lines
from stack_pipeline.store.queries.point_statuses import CLOSING_WINDOW

_FEWEST_SHARED_STEMS = 2
_CANDIDATES = 2  # for each new point
_MESSAGE_CHARACTERS = 600
_CASES_PER_REQUEST = 40


class Closes(CaseAnswer):
    reason: str


TASK = Task(
    "closings",
    """Each case shows an earlier point from a group chat and a later one, each with its messages.
Answer only for a case in which the later one surely closes the earlier, with a reason of a few
words. It closes a decision only by cancelling or changing that very one, so that both cannot hold:
carrying it out, repeating it or deciding something similar does not. It closes an action by
reporting that very work as done, and an open_question by answering that very question.""",
    Answers[Closes],
    job="writing",
)


class DatedPoint(NamedTuple):
    day: date
    stack_id: str
    subject: Sequence[str]  # the stems of its distinctive words
    point: Point


def likely_pairs(
    new: Sequence[DatedPoint], earlier: Sequence[DatedPoint]
) -> Iterator[tuple[DatedPoint, DatedPoint]]:
    """Yield each new point with the open points of other stacks that share most words with it."""
    for one in new:
        stems = set(one.subject)
        shared = [
            (len(stems.intersection(old.subject)), old)
            for old in earlier
            if old.point.likely_kind in CAN_CLOSE.get(one.point.kind, ())
            and old.stack_id != one.stack_id
            and one.day - old.day <= CLOSING_WINDOW[old.point.likely_kind]
        ]
        shared.sort(key=lambda pair: (pair[0], pair[1].day, pair[1].point.keys), reverse=True)
        yield from ((one, old) for n, old in shared[:_CANDIDATES] if n >= _FEWEST_SHARED_STEMS)


def confirm_closings(
    judge: Judge, pairs: Sequence[tuple[Point, Point]], messages: Mapping[int, Message]
) -> dict[Point, Point]:
    """Map each new point that closes its earlier one to itself with that noted.

    A pair is skipped unless `messages` has all that it cites.
    """
    zone = judge.gateway.settings.zone
    pairs = [
        (new, old)
        for new, old in pairs
        if messages.keys() >= {*new.keys, *old.keys}
        and messages[old.keys[0]].created_at < messages[new.keys[0]].created_at
    ]
    cases = [
        Case(
            "\n".join(
                [*_lines("Earlier", old, messages, zone), *_lines("Later", new, messages, zone)]
            ),
            40,
            4,
        )
        for new, old in pairs
    ]
    answers = judge.answer(TASK, cases, _CASES_PER_REQUEST)
    return {
        new: replace(new, closes=old.likely_kind, closes_id=point_id(old.keys[0], old.text))
        for (new, old), answer in reversed(list(zip(pairs, answers, strict=True)))
        if answer and not isinstance(answer, Failure)
    }


def _lines(name: str, point: Point, messages: Mapping[int, Message], zone: ZoneInfo) -> list[str]:
    # A quotation is not masked, and its message says the same.
    heading = f"{name} {point.likely_kind}: {quote(point.text) if point.is_written else ''}"
    cited = sorted((messages[key] for key in point.keys), key=lambda one: one.created_at)
    return [heading, *transcript_lines(dict(enumerate(cited, 1)), zone, _MESSAGE_CHARACTERS)]
