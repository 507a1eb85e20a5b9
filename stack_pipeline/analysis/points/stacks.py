"""The running summary of a stack: yesterday's summary and today's messages in, today's out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from stack_pipeline.analysis.points.classifying import classify
from stack_pipeline.analysis.points.headline import choose_headline, one_line
from stack_pipeline.analysis.points.notes import Notes, keywords, leading_words
from stack_pipeline.analysis.points.people import People, Utterance, language_of
from stack_pipeline.analysis.points.quoting import has_quotation
from stack_pipeline.analysis.points.salience import leading_stems, update_subject
from stack_pipeline.analysis.points.tracking import Tracker
from stack_pipeline.core.records import Encode, Point, StackDay, Summary
from stack_pipeline.core.settings.analysis import SummarySettings

_KEYWORDS = 6
_MOST_OF_A_KIND = 25
_TRIMMED_EVERY = 200  # messages, so that a huge day costs no more for each than a small one
_ENDINGS = ("decision", "outcome")


def summarise_stack(day: StackDay, encode: Encode, settings: SummarySettings) -> Summary:
    """The stack's summary after this day, from the one before and the day's messages alone."""
    before = day.previous or Summary("", "", "")
    notes = Notes.load(before.notes)
    people = People([*(m.author for m in reversed(day.messages)), *notes.history.people])
    spoken = [message for message in day.messages if not message.is_bot]
    today = {message.key for message in day.messages}

    classified = classify(spoken, encode(spoken), people, notes) if spoken else []
    tracker = Tracker(before.points, notes.asked, people)
    for number, one in enumerate(classified, start=1):
        link = day.links.get(one.message.key) if one.message.reply_to else None
        tracker.add_message(one, link.parent if link else None, is_opening=not tracker.points)
        if number % _TRIMMED_EVERY == 0:
            tracker.points = _trimmed(tracker.points, today)
    by_key = {one.message.key: one for one in classified}
    tracker.close_questions_taken_up_elsewhere(day.following, by_key)
    points = _trimmed(tracker.points, today)

    utterances = [Utterance(one.message, one.sentences) for one in classified]
    utterances = utterances or [people.utterance(message) for message in day.messages]
    subject = update_subject(notes.subject, utterances, classified)
    encodings = {one.message.key: one.encoding for one in classified}
    head = choose_headline(
        spoken or day.messages, utterances, encodings, subject, settings, before.title
    )
    notes.is_titled |= bool(before.written_by)
    if not notes.is_titled:
        if head.title != before.title:
            before = replace(before, title=head.title, summary=head.line)
        notes.is_titled = head.is_given
    notes.subject = leading_stems(subject)
    if head.lead and not points:
        first, sentence = head.lead
        points = [Point("key_point", sentence.text, (first.key,), first.author)]
    counts = Counter(notes.words)
    sentences = [sentence for one in utterances for sentence in one.sentences]
    counts.update([term.word for sentence in sentences for term in sentence.content])
    notes.words = leading_words(counts, people.stems, language_of(utterances))

    found = [point for point in points if point.keys[0] in today and point.status != "superseded"]
    endings = [point for point in found if point.likely_kind in _ENDINGS and len(point.keys) == 1]
    ending = max(reversed(endings), key=lambda point: point.likely_kind == "decision", default=None)
    news = max(found, key=lambda point: point.weight, default=None)
    limit = settings.summary_characters
    return Summary(
        title=before.title,
        summary=one_line(ending.text, limit) if ending else before.summary,
        news=one_line(news.text, limit) if news else head.line,
        keywords=keywords(notes.words, _KEYWORDS),
        points=tuple(points),
        importance=max((one.weight for one in classified if has_quotation(one)), default=0.0),
        notes=notes.dump(),
    )


def _trimmed(points: Sequence[Point], today: set[int]) -> list[Point]:
    """The first point, and so many of each kind: today's, then the current, then by weight."""
    if len(points) <= _MOST_OF_A_KIND:
        return list(points)

    def worth(point: Point) -> tuple[bool, bool, float]:
        return point.keys[0] in today, point.status == "current", point.weight

    room: Counter[str] = Counter()
    dropped = set()
    for point in sorted(points[:0:-1], key=worth, reverse=True):
        room[point.likely_kind] += 1
        if room[point.likely_kind] > _MOST_OF_A_KIND and not point.is_written:
            dropped.add(point)
    return [point for point in points if point not in dropped]
