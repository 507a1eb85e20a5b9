"""The running summary of a stack: yesterday's summary and today's messages in, today's out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from stack_pipeline.analysis.points.headline import headline, one_line
from stack_pipeline.analysis.points.lexicon import term
from stack_pipeline.analysis.points.notes import Notes, keywords, leading_words
from stack_pipeline.analysis.points.quoting import quotation
from stack_pipeline.analysis.points.reading import encode, read
from stack_pipeline.analysis.points.salience import carried, subject_of
from stack_pipeline.analysis.points.sentences import Names, sentences
from stack_pipeline.analysis.points.tracking import Tracker
from stack_pipeline.core.records import Message, Point, StackDay, Summary
from stack_pipeline.core.settings.summaries import SummarySettings
from stack_pipeline.models.encoder import Encoding

_STACKS_AT_ONCE = 200
_KEYWORDS = 6
_MOST_OF_A_KIND = 25
_TRIMMED_EVERY = 200  # messages, so that a huge day costs no more for each than a small one
_ENDINGS = ("decision", "outcome")


def summarise_stacks(days: Sequence[StackDay], settings: SummarySettings) -> list[Summary]:
    """Only the day's messages are read, so a day costs the same however old its stack is."""
    summaries = []
    for start in range(0, len(days), _STACKS_AT_ONCE):
        part = days[start : start + _STACKS_AT_ONCE]
        encoded = encode([_spoken(day) for day in part])
        summaries += [_summary(day, own, settings) for day, own in zip(part, encoded, strict=True)]
    return summaries


def _spoken(day: StackDay) -> list[Message]:
    return [message for message in day.messages if not message.is_bot]


def _summary(
    day: StackDay, encoded: Sequence[Encoding | None], settings: SummarySettings
) -> Summary:
    before = day.previous or Summary("", "", "")
    notes = Notes.load(before.notes)
    names = Names([*(message.author for message in reversed(day.messages)), *notes.history.people])
    spoken, today = _spoken(day), {message.key for message in day.messages}

    readings = read(spoken, encoded, names, notes) if spoken else []
    tracker = Tracker(before.points, notes.asked, names)
    for number, reading in enumerate(readings, start=1):
        link = day.links.get(reading.message.key) if reading.message.reply_to else None
        tracker.read(reading, link.parent if link else None, is_opening=not tracker.points)
        if number % _TRIMMED_EVERY == 0:
            tracker.points = _trimmed(tracker.points, today)
    tracker.overhear(day.following, {reading.message.key: reading for reading in readings})
    points = _trimmed(tracker.points, today)

    own = [r.sentences for r in readings] or [sentences(m, names) for m in day.messages]
    said, speakers = [one for one in own if one], spoken or day.messages
    subject = subject_of(said, readings, notes.subject)
    head = headline(speakers, said, subject, settings, before.title)
    if not notes.is_titled:
        if head.title != before.title:
            before = replace(before, title=head.title, summary=head.line)
        notes.is_titled = head.is_given
    notes.subject = carried(subject)
    if head.lead and not points:
        first = head.lead.message
        points = [Point("key_point", head.lead.text, (first.key,), first.author)]
    counts = Counter(
        word for one in chain(*said) for word in one.words if term(word).stem in one.terms
    )
    notes.words = leading_words(Counter(notes.words) + counts, names.stems)

    found = [point for point in points if point.keys[0] in today and point.status != "superseded"]
    endings = [point for point in found if point.kind in _ENDINGS and len(point.keys) == 1]
    ending = max(reversed(endings), key=lambda point: point.kind == "decision", default=None)
    news = max(found, key=lambda point: point.weight, default=None)
    limit = settings.summary_characters
    return Summary(
        title=before.title,
        summary=one_line(ending.text, limit) if ending else before.summary,
        news=one_line(news.text, limit) if news else head.line,
        keywords=keywords(notes.words, _KEYWORDS),
        points=tuple(points),
        importance=max((r.weight for r in readings if quotation(r)), default=0.0),
        notes=notes.dump(),
    )


def _trimmed(points: Sequence[Point], today: set[int]) -> list[Point]:
    """The opening, and of each kind today's before the older, the standing, then the weightiest."""

    def worth(point: Point) -> tuple[bool, bool, float]:
        return point.keys[0] in today, point.status == "current", point.weight

    room: Counter[str] = Counter()
    dropped = set()
    for point in sorted(points[:0:-1], key=worth, reverse=True):
        room[point.kind] += 1
        if room[point.kind] > _MOST_OF_A_KIND:
            dropped.add(point)
    return [point for point in points if point not in dropped]
