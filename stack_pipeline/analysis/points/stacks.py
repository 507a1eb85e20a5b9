"""The running summary of a stack: yesterday's summary and today's messages in, today's out."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from stack_pipeline.analysis.points.headline import Headline, headline, one_line
from stack_pipeline.analysis.points.key_points import key_sentences
from stack_pipeline.analysis.points.lexicon import term
from stack_pipeline.analysis.points.notes import Notes, keywords, leading_words
from stack_pipeline.analysis.points.reversals import undoes
from stack_pipeline.analysis.points.salience import Said
from stack_pipeline.analysis.points.sentences import Names, sentences
from stack_pipeline.analysis.points.tracking import Tracker
from stack_pipeline.analysis.points.weighing import importance
from stack_pipeline.core.records import Point, StackDay, Summary
from stack_pipeline.core.settings.summaries import SummarySettings

_KEYWORDS = 6
_KEY_POINTS_A_DAY = 8
_KEY_POINTS_KEPT = 15


def summarise_stack(day: StackDay, settings: SummarySettings) -> Summary:
    """Only the day's messages are read, so a day costs the same however old the stack is."""
    before = day.previous or Summary("", "", "")
    notes = Notes.load(before.notes)
    people = Names([*(message.author for message in reversed(day.messages)), *notes.people])
    speakers = [message for message in day.messages if not message.is_bot] or day.messages
    said = [own for message in speakers if (own := sentences(message, people))]
    uses = Counter({term(word).stem: count for word, count in notes.words.items()})
    tracker = Tracker(before.points, notes.waiting, people)
    for own in said:
        if not (message := own[0].message).is_bot:
            link = day.links.get(message.key) if message.reply_to else None
            tracker.read(own, uses, link.parent if link else None)
        uses.update(chain.from_iterable(sentence.terms for sentence in own))
    today = {message.key: at for at, message in enumerate(day.messages)}
    tracker.overhear(day.following, today)

    head = None if notes.is_titled else headline(speakers, said, settings)
    if head and (head.is_settled or not before.title):
        before = replace(before, title=head.title, summary=head.line)
        notes.is_titled = head.is_settled
    found = [point for point in tracker.points if point.keys[0] in today]
    key_points = _key_points(said, uses, head, found, tracker.answers)
    decided = [p.text for p in found if p.kind == "decision" and p.status == "current"]
    news = [*decided[-1:], *(point.text for point in (*key_points, *found))]
    kinds = [point.kind for point in found]
    kinds += ["decision" for text in decided if undoes(text)]  # a reversal counts twice

    counts = Counter(chain.from_iterable(sentence.words for own in said for sentence in own))
    notes.words = leading_words(Counter(notes.words) + counts, people.stems)
    notes.people = people.authors
    limit = settings.summary_characters
    return Summary(
        title=before.title,
        summary=one_line(decided[-1], limit) if decided else before.summary,
        news=one_line(news[0], limit) if news else headline(speakers, said, settings).line,
        keywords=keywords(notes.words, _KEYWORDS),
        points=_in_order(before.points, [*tracker.points, *key_points], today),
        importance=importance(day.messages, counts, kinds),
        notes=notes.dump(),
    )


def _key_points(
    said: Said,
    uses: Mapping[str, int],
    head: Headline | None,
    found: Sequence[Point],
    answers: set[int],
) -> list[Point]:
    """The opening, then the best of the messages that no other point quotes."""
    cited = {point.keys[0] for point in found}
    quoted = [sentence for own in said if own[0].message.key in cited for sentence in own]
    chosen = []
    if head and head.lead and not any(head.quote in p.text or p.text in head.quote for p in found):
        chosen.append((head.lead, head.quote))
        quoted.append(head.lead)
    count = min(_KEY_POINTS_A_DAY, round(1.2 * math.log(len(said) + 1))) - len(chosen)
    if count > 0:
        chosen += key_sentences(said, uses, quoted, answers, count)
    return [Point("key_point", text, (s.message.key,), s.message.author) for s, text in chosen]


def _in_order(
    earlier: Sequence[Point], points: Sequence[Point], today: Mapping[int, int]
) -> tuple[Point, ...]:
    """In the order of their messages. Of too many key points, the first and the latest stay."""
    place = {point.keys[0]: at - len(earlier) for at, point in enumerate(earlier)} | dict(today)
    old = [point for point in earlier if point.kind == "key_point"]
    ordered = sorted([*old, *points], key=lambda point: place[point.keys[0]])
    key_points = [point for point in ordered if point.kind == "key_point"]
    dropped = key_points[1 : max(1, len(key_points) - _KEY_POINTS_KEPT + 1)]
    return tuple(point for point in ordered if point not in dropped)
