"""What the encoder is told of a message: its own words, and its place in its stack."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stack_pipeline.analysis.points.sentences import readable, spans
from stack_pipeline.core.records import Message
from stack_pipeline.models.embedding.language import mostly_latin
from stack_pipeline.models.encoder import Floats, Vocabulary
from stack_pipeline.text.words import STOP_WORDS, words

FEATURES = (
    *("opens", "position", "by_opener", "by_newcomer", "follows_own", "gap_before"),
    *("has_next", "next_is_own", "next_is_opener", "gap_after", "later", "later_people"),
    *("length", "sentences", "asks", "links", "code", "quotes", "mentions", "digits", "english"),
)
_PEOPLE_KEPT = 20
_WORDS_TO_JUDGE = 5
_URL = re.compile(r"https?://\S*/([a-z]{3,12})/[^\s/]*(?!\S)|https?://\S+")
_MENTION = re.compile(r"(?<!\w)@(?!(?:all|everyone|channel|here)\b)[\w.-]+(?: [A-Z][a-z]+\b)?")
_ATTACHMENT = re.compile(r"\[attachment[^\]]{0,200}\]")
_QUOTED_LINE = re.compile(r"^>", re.MULTILINE)
_SHARED_WITH_OTHER_LANGUAGES = "a all also am an as do he i in is me my no of ok on so to was will"
_ENGLISH = STOP_WORDS.difference(_SHARED_WITH_OTHER_LANGUAGES.split())


@dataclass(slots=True)
class History:
    """What a message's place needs of its stack's earlier messages."""

    count: int = 0
    opener: str = ""
    people: list[str] = field(default_factory=list)  # the most recent first
    last_time: float = 0.0

    def add(self, message: Message) -> None:
        self.opener = self.opener if self.count else message.author
        self.count += 1
        self.people = list(dict.fromkeys([message.author, *self.people]))[:_PEOPLE_KEPT]
        self.last_time = message.created_at.timestamp()


def sentence_texts(content: str) -> list[str]:
    """Each of the message's sentences, with plain words for its links, files and mentions."""
    texts = (readable(content[start:end]) for start, end in spans(content))
    return [
        _MENTION.sub("@", _ATTACHMENT.sub("attachment", _URL.sub(r"link \1", text)))
        for text in texts
    ]


def in_english(texts: Sequence[str], vocabulary: Vocabulary) -> list[bool]:
    """For each of a stack's messages. One that is too short to tell goes by them all."""
    found = [[word for word in words(text[:600]) if not word.isdigit()] for text in texts]
    is_usual = _is_english([word for own in found[:40] for word in own[:20]], vocabulary)
    return [
        mostly_latin(text)
        and (_is_english(own, vocabulary) if len(own) >= _WORDS_TO_JUDGE else is_usual)
        for text, own in zip(texts, found, strict=True)
    ]


def _is_english(found: Sequence[str], vocabulary: Vocabulary) -> bool:
    """It has English function words, or, where it is terse, words that the vocabulary has whole."""
    if 12 * sum(word in _ENGLISH for word in found) >= len(found):
        return True
    long = [word for word in found if len(word) > 3]
    whole = sum(word.isascii() and len(vocabulary.pieces(word)) == 1 for word in long)
    return 2 * whole >= len(long) > 0


def place_features(
    messages: Sequence[Message], english: Sequence[bool], history: History
) -> Floats:
    """`FEATURES` for each message of a stack's day. The messages are added to `history`."""
    rows = []
    for at, message in enumerate(messages):
        author, text, time = message.author, message.content[:6000], message.created_at.timestamp()
        later = messages[at + 1 : at + 21]
        opener = history.opener if history.count else author
        row = {
            "opens": not history.count,
            "position": math.log1p(min(history.count, 50)) / 2,
            "by_opener": author == opener,
            "by_newcomer": author not in history.people,
            "follows_own": history.people[:1] == [author],
            "gap_before": _gap(time - history.last_time) if history.count else 0,
            "has_next": bool(later),
            "next_is_own": bool(later) and later[0].author == author,
            "next_is_opener": bool(later) and later[0].author == opener != author,
            "gap_after": _gap(later[0].created_at.timestamp() - time) if later else 0,
            "later": math.log1p(len(later)) / 2,
            "later_people": math.log1p(len({other.author for other in later} - {author})),
            "length": math.log1p(len(text)) / 2 - 2,
            "sentences": math.log1p(sum(map(text.count, (". ", "\n", "。")))) / 2,
            "asks": any(mark in text for mark in ("? ", "?\n", "？", "؟")) or text.endswith("?"),
            "links": "http" in text,
            "code": "```" in text,
            "quotes": bool(_QUOTED_LINE.search(text)),
            "mentions": bool(_MENTION.search(text)),
            "digits": any(map(str.isdigit, _URL.sub("", text[:600]))),
            "english": english[at],
        }
        rows.append([row[name] for name in FEATURES])
        history.add(message)
    return np.array(rows, np.float32)


def _gap(seconds: float) -> float:
    return math.log1p(min(max(seconds, 0), 1e6) / 60) / 4
