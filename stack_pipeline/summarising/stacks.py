"""The running account of a stack: yesterday's account and today's messages in, today's out."""

import math
from collections.abc import Sequence
from dataclasses import replace

from stack_pipeline.records import Point, StackDay, Summary
from stack_pipeline.settings.summaries import SummarySettings
from stack_pipeline.summarising.headline import headline, one_line
from stack_pipeline.summarising.key_points import key_sentences
from stack_pipeline.summarising.notes import Notes
from stack_pipeline.summarising.reversals import undoes
from stack_pipeline.summarising.sentences import People, Sentence, sentences
from stack_pipeline.summarising.tracking import Tracker
from stack_pipeline.summarising.weighing import count_words, importance

_KEYWORDS = 6
_KEY_POINTS_A_DAY = 8
_KEY_POINTS_KEPT = 15


def summarise_stack(day: StackDay, *rest: SummarySettings) -> Summary:
    settings = rest[-1]
    before = day.previous or Summary("", "", "")
    notes = Notes.load(before.notes)
    people = People([*(message.author for message in reversed(day.messages)), *notes.people])
    notes.people = people.authors
    speakers = [message for message in day.messages if not message.is_bot] or day.messages
    said = [own for message in speakers if (own := sentences(message, people))]
    tracker = Tracker(before.points, notes.waiting, people)
    for own in said:
        if not (message := own[0].message).is_bot:
            link = day.links.get(message.key) if message.reply_to else None
            tracker.read(own, notes.vocabulary.uses, link.parent if link else None)
        notes.vocabulary.add(own)

    today = {message.key: at for at, message in enumerate(day.messages)}
    found = [point for point in tracker.points if point.keys[0] in today]
    cited = {point.keys[0] for point in found}
    quoted = [sentence for own in said if own[0].message.key in cited for sentence in own]
    fresh: list[Point] = []
    if not notes.is_titled:
        head = headline(speakers, said, settings)
        if head.is_settled or not before.title:
            before = replace(before, title=head.title, summary=head.line)
            notes.is_titled = head.is_settled
        if head.lead and not any(_overlap(head.quote, point.text) for point in found):
            fresh.append(_key_point(head.lead, head.quote))
            quoted.append(head.lead)
    count = min(_KEY_POINTS_A_DAY, round(1.2 * math.log(len(said) + 1))) - len(fresh)
    chosen = key_sentences(said, notes.vocabulary.uses, quoted, tracker.answers, count)
    fresh += [_key_point(sentence, text) for sentence, text in chosen]

    decided = [p for p in found if p.kind == "decision" and p.status == "current"]
    news = [point.text for point in (*decided[-1:], *fresh, *found)]
    kinds = [point.kind for point in found]
    kinds += ["decision" for point in decided if undoes(point.text)]  # a reversal counts twice
    limit = settings.summary_characters
    return Summary(
        title=before.title,
        summary=one_line(decided[-1].text, limit) if decided else before.summary,
        news=one_line(news[0], limit) if news else headline(speakers, said, settings).line,
        keywords=notes.vocabulary.keywords(_KEYWORDS),
        points=_in_order(before.points, [*tracker.points, *fresh], today),
        importance=importance(day.messages, count_words(speakers), kinds),
        notes=notes.dump(),
    )


def _key_point(sentence: Sentence, text: str) -> Point:
    return Point("key_point", text, (sentence.message.key,), sentence.message.author)


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one


def _in_order(
    earlier: Sequence[Point], points: Sequence[Point], today: dict[int, int]
) -> tuple[Point, ...]:
    """In the order of their messages. Of too many key points, the first and the latest stay."""
    place = {point.keys[0]: at - len(earlier) for at, point in enumerate(earlier)} | today
    old = [point for point in earlier if point.kind == "key_point"]
    ordered = sorted([*old, *points], key=lambda point: place[point.keys[0]])
    key_points = [point for point in ordered if point.kind == "key_point"]
    dropped = key_points[1 : max(1, len(key_points) - _KEY_POINTS_KEPT + 1)]
    return tuple(point for point in ordered if point not in dropped)
