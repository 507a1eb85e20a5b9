"""Gives each message of a transcript the earlier message that it answers, or none."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from stack_pipeline.analysis.networks.features import Floats, Indexes
from stack_pipeline.analysis.networks.ranker import Networks
from stack_pipeline.analysis.networks.speakers import aliases
from stack_pipeline.analysis.networks.text_features import FeatureExtractor
from stack_pipeline.analysis.networks.window import Window
from stack_pipeline.analysis.units.feeds import feed_subjects, with_feeds_as_bots
from stack_pipeline.analysis.units.group_features import group_choices
from stack_pipeline.analysis.units.pair_features import pair_choices
from stack_pipeline.analysis.units.source_links import IN_THREAD
from stack_pipeline.core.records import Link, Message, Transcript

_STEP = 64  # messages decided in one window, which keeps the cost linear
_AHEAD = 20  # later messages that the last of them still sees
_BEHIND, _BEHIND_IF_SLOW, _SLOW_SECONDS = 80, 40, 6 * 3600
_RECALL = 300  # how far back a window looks for the last message of the people in it
# After a pause only a clear reply goes on with a unit, and after a day none does. The stack
# matcher then decides, with the whole new unit and every stack to go by.
_PAUSE_SECONDS, _CLEAR_REPLY = 3 * 3600, 0.75
_LONGEST_PAUSE_SECONDS = 24 * 3600
_JOINING_ODDS = 0.8  # that a unit needs against starting a new one

Units = dict[int, Hashable]


class Linker:
    def __init__(self, networks: Networks, extractor: FeatureExtractor) -> None:
        self._networks = networks
        self._extractor = extractor

    def link(self, transcript: Transcript) -> Iterator[Link]:
        """A link for each of the day's messages, in order."""
        # A message outside a thread does not answer a reply inside it.
        threaded = {key: link for key, link in transcript.fixed.items() if link.reason == IN_THREAD}
        unthreaded = [message for message in transcript.messages if message.key not in threaded]
        roots = {link.parent for link in threaded.values()}
        unit_of: Units = dict(transcript.unit_of.items())
        subjects = feed_subjects(transcript)
        known = {m.key: _known_link(m, transcript, m.key in subjects) for m in unthreaded}
        messages = with_feeds_as_bots(transcript.context, transcript.feed_posts)
        messages += with_feeds_as_bots(unthreaded, subjects)
        chosen = self._links(transcript, messages, known, roots, unit_of)
        for message in transcript.messages:
            link = threaded.get(message.key) or next(chosen)
            origin = link.key if link.parent is None else link.parent
            unit_of[link.key] = unit_of.setdefault(origin, origin)
            yield replace(link, feed_subject=subjects[link.key]) if link.key in subjects else link

    def _links(
        self,
        transcript: Transcript,
        messages: Sequence[Message],
        known: Mapping[int, Link | None],
        roots: set[int | None],
        unit_of: Units,
    ) -> Iterator[Link]:
        """A link for each of the last messages, which are those in `known`. The caller enters
        each in `unit_of` before it takes the next."""
        for start in range(len(messages) - len(known), len(messages), _STEP):
            due = messages[start : start + _STEP]
            if not all(known[message.key] for message in due):
                window = self._window(messages, start)
                options, chances = self._score_options(window, transcript, known, unit_of)
            for row, message in enumerate(due):
                if (link := known[message.key]) is None:
                    units = _likely_units(window, options[row], chances[row], unit_of)
                    link = _choose(window, row, units, chances[row, -1], message.key in roots)
                yield link

    def _window(self, messages: Sequence[Message], start: int) -> Window:
        new = messages[start : start + _STEP + _AHEAD]
        first = max(0, start - _BEHIND)
        while first < start - _BEHIND_IF_SLOW:
            if (new[0].created_at - messages[first].created_at).total_seconds() < _SLOW_SECONDS:
                break
            first += 1
        speakers = {message.author for message in new}
        called = {name for own in self._extractor.of_messages(new) for name in own.addressed}
        latest = {messages[at].author: at for at in range(max(0, start - _RECALL), start)}
        recalled = sorted(
            at
            for author, at in latest.items()
            if at < first and (author in speakers or aliases(author)[0] in called)
        )
        old = [*(messages[at] for at in recalled), *messages[first:start]]
        return Window([*old, *new], len(old), self._extractor)

    def _score_options(
        self,
        window: Window,
        transcript: Transcript,
        known: Mapping[int, Link | None],
        unit_of: Units,
    ) -> tuple[Indexes, Floats]:
        """The places of each new message's options, and their chances after both passes."""
        choices, options = pair_choices(window, transcript)
        chances = self._networks.pairs(choices)
        for row, message in enumerate(window.messages[window.start :]):
            if link := known[message.key]:
                stated = (choices.options[row] == link.parent) & choices.offered[row]
                chances[row] = [*stated, not stated.any()]
        units = [unit_of.get(m.key, m.key) for m in window.messages[: window.start]]
        choices, options = group_choices(window, choices, options, chances, units)
        return options, self._networks.groups(choices)


def _known_link(message: Message, transcript: Transcript, is_feed_post: bool) -> Link | None:
    """The message's link, if it takes no network to find it."""
    if message.key in transcript.fixed:
        return transcript.fixed[message.key]
    if message.thread_title:
        return Link(message.key, None, "opens a titled thread")
    return Link(message.key, None, "is a post of a feed") if is_feed_post else None


def _likely_units(
    window: Window, options: Indexes, chances: Floats, unit_of: Units
) -> list[tuple[float, int]]:
    """For each unit, the chance of all its options and the place of the likeliest; best first."""
    total: dict[Hashable, float] = defaultdict(float)
    best: dict[Hashable, int] = {}
    ranked = sorted(zip(chances[:-1].tolist(), options.tolist(), strict=True), reverse=True)
    for chance, place in ranked:
        other = window.messages[place]
        if chance > 0 and not other.thread_title:
            unit = unit_of.get(other.key, other.key)
            total[unit] += chance
            best.setdefault(unit, place)
    return sorted(((total[unit], place) for unit, place in best.items()), reverse=True)


def _choose(
    window: Window, row: int, units: list[tuple[float, int]], opens: float, is_root: bool
) -> Link:
    message = window.messages[window.start + row]
    parent, reason = None, "answers no earlier message"
    confidence = 1 - sum(p for p, at in units if window.gap[row, at] < _LONGEST_PAUSE_SECONDS)
    if units and units[0][0] > _JOINING_ODDS * opens:
        chance, place = units[0]
        gap = window.gap[row, place]
        is_clear = chance >= _CLEAR_REPLY and gap < _LONGEST_PAUSE_SECONDS
        if (is_clear and not message.is_bot) or (gap < _PAUSE_SECONDS and not is_root):
            parent, reason = window.messages[place].key, _explain_link(window, row, place)
            confidence, units = chance, units[1:]
        else:
            reason = "opens a thread" if is_root else "begins a new exchange after a long pause"
    key, confidence = message.key, round(min(1.0, max(0.0, confidence)), 3)
    if not units:
        return Link(key, parent, reason, confidence)
    chance, place = units[0]
    return Link(key, parent, reason, confidence, window.messages[place].key, round(chance, 3))


def _explain_link(window: Window, row: int, parent: int) -> str:
    at = row, parent
    same_author = window.same_author[at]
    evidence = (
        (window.quotes[at], "quotes it"),
        (window.names[at], "names its author"),
        (window.named_by[at], "answers a message that names its author"),
        (same_author, "continues its author's own message"),
        (window.texts[parent].asks and not same_author, "follows its question"),
        (window.shared[at] > 0.3, "shares its words"),
        (window.meaning[at] > 0.3, "is close to it in meaning"),
        (window.distance[at] == 1, "comes right after it"),
    )
    reasons = [reason for holds, reason in evidence if holds]
    return " and ".join(reasons[:2]) or "fits the people and timing of that exchange"
