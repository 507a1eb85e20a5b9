"""Gives each message of a talk the earlier message that it answers, or none."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from stack_pipeline.grouping.group_signals import group_question
from stack_pipeline.grouping.network import Floats, Indexes, Model
from stack_pipeline.grouping.pair_signals import REACH, pair_question
from stack_pipeline.grouping.traits import Reader
from stack_pipeline.grouping.window import Window
from stack_pipeline.records import Link, Message, Talk

_STEP = 80  # messages decided in one window, which keeps the cost linear
_AHEAD = 24  # later messages that the last of them still sees
_STALE_SECONDS, _STALE_REACH = 6 * 3600, 40  # a slow conversation needs less of its past
# After a pause only a clear reply goes on with a unit, and after a day none does. The stack
# matcher then decides, with the whole new unit and every stack to go by.
PAUSE_SECONDS, CLEAR_REPLY = 3 * 3600, 0.9
_LONGEST_PAUSE_SECONDS = 24 * 3600
JOIN_ODDS = 1.0


class Linker:
    def __init__(self, model: Model, reader: Reader) -> None:
        self._model = model
        self._reader = reader

    def link(self, talk: Talk) -> Iterator[Link]:
        messages = [*talk.context, *talk.messages]
        unit_of: dict[int, Hashable] = dict(talk.unit_of.items())
        for start in range(len(talk.context), len(messages), _STEP):
            due = messages[start : start + _STEP]
            settled = [_settled(message, talk) for message in due]
            if not all(settled):
                first = _first_in_view(messages, start)
                in_view = messages[first : start + _STEP + _AHEAD]
                window = Window(in_view, start - first, self._reader)
                options, chances = self._weigh(window, talk, unit_of)
            for row, link in enumerate(settled):
                link = link or _choose(window, row, options[row], chances[row], unit_of)
                root = link.key if link.parent is None else link.parent
                unit_of[link.key] = unit_of.setdefault(root, root)
                yield link

    def _weigh(
        self, window: Window, talk: Talk, unit_of: dict[int, Hashable]
    ) -> tuple[Indexes, Floats]:
        question, options = pair_question(window)
        chances = self._model.pairs(question)
        for row, message in enumerate(window.messages[window.start :]):
            if link := _settled(message, talk):
                stated = (question.options[row] == link.parent) & question.offered[row]
                chances[row] = [*stated, not stated.any()]
        units = [unit_of.get(m.key, m.key) for m in window.messages[: window.start]]
        question, options = group_question(window, question, options, chances, units)
        return options, self._model.groups(question)


def _settled(message: Message, talk: Talk) -> Link | None:
    if message.key not in talk.fixed and message.thread_title:
        return Link(message.key, None, "opens a titled thread")
    return talk.fixed.get(message.key)


def _first_in_view(messages: Sequence[Message], start: int) -> int:
    first, now = max(0, start - REACH), messages[start].created_at
    while first < start - _STALE_REACH:
        if (now - messages[first].created_at).total_seconds() < _STALE_SECONDS:
            break
        first += 1
    return first


def _choose(
    window: Window, row: int, options: Indexes, chances: Floats, unit_of: dict[int, Hashable]
) -> Link:
    """The likeliest unit, which may hold several of the options, and its likeliest message."""
    message = window.messages[window.start + row]
    *shares, opens = chances.tolist()
    total: dict[Hashable, float] = defaultdict(float)
    best: dict[Hashable, int] = {}
    for share, place in sorted(zip(shares, options.tolist(), strict=True), reverse=True):
        other = window.messages[place]
        if share > 0 and not other.thread_title:
            unit = unit_of.get(other.key, other.key)
            total[unit] += share
            best.setdefault(unit, place)
    ranked = sorted(((total[unit], place) for unit, place in best.items()), reverse=True)
    parent, reason = None, "answers no earlier message"
    confidence = 1 - sum(p for p, at in ranked if window.gap[row, at] < _LONGEST_PAUSE_SECONDS)
    if ranked and ranked[0][0] * JOIN_ODDS > opens:
        chance, place = ranked[0]
        gap = window.gap[row, place]
        if gap < PAUSE_SECONDS or (gap < _LONGEST_PAUSE_SECONDS and chance >= CLEAR_REPLY):
            parent, reason, confidence = (
                window.messages[place].key,
                _why(window, row, place),
                chance,
            )
            del ranked[0]
        else:
            reason = "begins a new exchange after a long pause"
    confidence = round(min(1.0, max(0.0, confidence)), 3)
    if not ranked:
        return Link(message.key, parent, reason, confidence)
    chance, place = ranked[0]
    return Link(
        message.key, parent, reason, confidence, window.messages[place].key, round(chance, 3)
    )


def _why(window: Window, row: int, parent: int) -> str:
    at = row, parent
    same_author = window.same_author[at]
    evidence = (
        (window.quotes[at], "quotes it"),
        (window.names[at], "names its author"),
        (window.named_by[at], "answers a message that names its author"),
        (same_author, "continues its author's own message"),
        (window.traits[parent].asks and not same_author, "follows its question"),
        (window.shared[at] > 0.3, "shares its words"),
        (window.meaning[at] > 0.4, "is close to it in meaning"),
        (window.distance[at] == 1, "comes right after it"),
    )
    reasons = [reason for holds, reason in evidence if holds]
    return " and ".join(reasons[:2]) or "fits the people and timing of that exchange"
