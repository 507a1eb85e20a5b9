"""What the classifier is told of a message beside its vector: its form and its place."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stack_pipeline.core.records import Message
from stack_pipeline.models.transformer import Matrix
from stack_pipeline.text.language import ENGLISH, WORDS_TO_JUDGE
from stack_pipeline.text.parsing import MOST_PROSE_CHARACTERS, overall_language, parse

FEATURES = (
    *("opens", "position", "by_opener", "by_newcomer", "follows_own", "gap_before"),
    *("has_next", "next_is_own", "next_is_opener", "gap_after", "later", "later_people"),
    *("length", "sentences", "asks", "links", "code", "quotes", "mentions", "digits", "english"),
)
_PEOPLE_KEPT = 20
_URL = re.compile(r"https?://\S+")
_DIGIT = re.compile(r"\d")
_QUESTION_MARK = re.compile(r"\?(?:[ \n]|\Z)|[？؟]")
_GROUP_MENTIONS = ("all", "everyone", "channel", "here")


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


def in_english(messages: Sequence[Message]) -> list[bool]:
    """Whether each of a stack's messages is in English. A short one goes by them all."""
    texts = [parse(message.content) for message in messages]
    overall = overall_language(texts)
    if len(texts) == 1 and len(texts[0].prose_words) < WORDS_TO_JUDGE:
        overall = overall or ENGLISH  # "Deployed!" shows no language, and is worth reading.
    return [
        text.is_latin
        and (text.language if len(text.prose_words) >= WORDS_TO_JUDGE else overall) == ENGLISH
        for text in texts
    ]


def place_features(
    messages: Sequence[Message], english: Sequence[bool], history: History
) -> Matrix:
    """`FEATURES` for each message of a stack's day. The messages are added to `history`."""
    rows = []
    for at, message in enumerate(messages):
        author, time = message.author, message.created_at.timestamp()
        text = message.content[:MOST_PROSE_CHARACTERS]
        mentions = (one for s in parse(message.content).sentences for one in s.mentions)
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
            "asks": bool(_QUESTION_MARK.search(text)),
            "links": "http" in text,
            "code": "```" in text,
            "quotes": text.startswith(">") or "\n>" in text,
            "mentions": any(name not in _GROUP_MENTIONS for name, _ in mentions),
            "digits": bool(_DIGIT.search(_URL.sub("", text[:600]))),
            "english": english[at],
        }
        rows.append([row[name] for name in FEATURES])
        history.add(message)
    return np.array(rows, np.float32)


def _gap(seconds: float) -> float:
    return math.log1p(min(max(seconds, 0), 1e6) / 60) / 4
