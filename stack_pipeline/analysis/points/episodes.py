"""The summary of an episode: its title, one line, tags, importance and tone."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

from stack_pipeline.analysis.points.features import in_english
from stack_pipeline.analysis.points.headline import choose_headline
from stack_pipeline.analysis.points.notes import keywords, leading_words
from stack_pipeline.analysis.points.people import People
from stack_pipeline.analysis.points.salience import update_subject
from stack_pipeline.core.records import Encode, EpisodeSummary, Message
from stack_pipeline.core.settings.analysis import SummarySettings
from stack_pipeline.text.lexicon import term_of
from stack_pipeline.text.parsing import overall_language, parse
from stack_pipeline.text.words import word_set

_TAGS = 5
_OPENING_MESSAGES = 5  # that the title comes from
_WORDS_COUNTED = 180  # of each message
_WORDS_WEIGHED = 500
_HALF_IMPORTANT = 4.0
_SOCIAL_CHANNEL = re.compile(
    r"\b(?:random|off.?topic|social|water.?cooler|memes?|fun|banter|lounge|chit.?chat)\b", re.I
)
_SOCIAL = word_set(
    """lunch coffee beer beers pizza pub drinks birthday congrats congratulations lol lmao haha
    hahaha hehe rofl weather meme gif joke brb afk bye goodnight"""
)
_TONES = {
    "urgent": word_set(
        """urgent urgently asap emergency outage incident critical blocker immediately sev1 p0
        breach vulnerability терміново срочно urgente dringend"""
    ),
    "frustrated": word_set(
        """annoying annoyed frustrating frustrated ugh argh hate awful terrible ridiculous wtf damn
        sucks angry furious unacceptable useless stupid"""
    ),
    "playful": word_set("lol lmao haha hahaha hehe rofl joke kidding xd хаха ахаха jaja jajaja"),
    "positive": word_set(
        """thanks thank thx great awesome excellent perfect love lovely nice congrats glad happy
        congratulations amazing brilliant yay дякую спасибо gracias merci danke obrigado"""
    ),
}


def describe_episode(
    messages: Sequence[Message],
    previous: EpisodeSummary | None,
    encode: Encode,
    settings: SummarySettings,
) -> EpisodeSummary:
    """`messages` are one day's part. An episode that goes on past midnight keeps its title."""
    speakers = [message for message in messages if not message.is_bot] or messages
    people = People(message.author for message in messages)
    texts = [parse(message.content) for message in speakers]
    counts = Counter(chain.from_iterable(text.prose_words[:_WORDS_COUNTED] for text in texts))
    tags = keywords(leading_words(counts, people.stems, overall_language(texts)), _TAGS)
    weight = _importance(messages, counts)
    mood = _tone(speakers, counts)
    if previous and previous.tags:
        tags = tuple(dict.fromkeys((*previous.tags, *tags)))[:_TAGS]
        weight, mood = max((weight, mood), (previous.importance, previous.tone))
        return EpisodeSummary(previous.title, previous.summary, tags, weight, mood)
    first = speakers[:_OPENING_MESSAGES]
    opening = [people.utterance(message) for message in first]
    read = zip(first, encode(first), in_english(first), strict=True)
    encodings = {message.key: own for message, own, is_english in read if is_english}
    head = choose_headline(speakers, opening, encodings, update_subject({}, opening), settings)
    return EpisodeSummary(head.title, head.line, tags, weight, mood)


def _importance(messages: Sequence[Message], counts: Counter[str]) -> float:
    """From 0 to 1. It rises with size, people and urgent words, and falls with small talk."""
    people = [message for message in messages if not message.is_bot]
    if not people:
        return 0.0
    variety = sum(term_of(word).weight for word in islice(counts, _WORDS_WEIGHED))
    size = math.log1p(len(people)) * min(1.0, variety / min(40, 1.5 * math.sqrt(len(people)) + 3))
    score = 0.7 * size + 0.5 * math.log(len({message.author for message in people}))
    score += min(0.5, variety / 40) + (not _TONES["urgent"].isdisjoint(counts))
    score *= 1 - min(0.7, 2 * _uses(counts, _SOCIAL) / len(people))
    if all(_SOCIAL_CHANNEL.search(name) for name in {m.conversation_name for m in people}):
        score *= 0.25
    return round(score / (score + _HALF_IMPORTANT), 3)


def _tone(messages: Sequence[Message], counts: Counter[str]) -> str:
    """One of urgent, frustrated, playful, positive, inquiring or neutral."""
    signs = {name: float(_uses(counts, cues)) for name, cues in _TONES.items()}
    signs["urgent"] *= 3
    signs["frustrated"] *= 2
    signs["playful"] += sum("😂" in m.content or "🤣" in m.content for m in messages)
    signs["inquiring"] = sum("?" in message.content for message in messages) / 2
    name = max(signs, key=lambda name: signs[name])
    return name if signs[name] >= 0.2 * len(messages) else "neutral"


def _uses(counts: Counter[str], cues: frozenset[str]) -> int:
    return sum(counts[word] for word in counts.keys() & cues)
