"""Rates how likely a member who was away is to need each message of a period."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import numpy as np

from stack_pipeline.analysis.digest.logistic import Features, log_odds, logit
from stack_pipeline.analysis.digest.threads import Thread, Turn
from stack_pipeline.models.encoder import POINT_WIDTH, unpack_vector
from stack_pipeline.models.transformer import WIDTH, Matrix
from stack_pipeline.text.words import word_set

_CHANCES = ("outcome", "notable", "essential", "completes")
_I = word_set("i i'm i've my")
_MEETING_LINK = re.compile(r"zoom\.us/|meet\.google\.|meet\.jit\.si|teams\.microsoft\.|webex\.com/")
_REMINDER = re.compile(
    r"\b(?:reminder|join us|starting (?:now|soon|shortly)|in (?:\d+|an|one) ?(?:min|hour|hr)\w*"
    r"|(?:today|tonight|tomorrow)(?: at|,| from)? \(?\d)",
    re.IGNORECASE,
)
ADVERT = re.compile(
    r"\b(?:hiring|job (?:ad|post|open|opportunit)\w*|vacanc\w+|postdoc\w*|webinar|discount"
    r"|promo code|check out (?:my|our)|(?:my|our) (?:new |latest )?(?:blog|podcast|newsletter))\b",
    re.IGNORECASE,
)
_A_DAY = timedelta(days=1)  # A reminder may be of tomorrow.
_STRONG = 0.3  # a message's weight
_LATER = 20  # messages
_REACTIONS = 0.5  # Set by judgement, as the chats that the ranker is fitted to have none.


def rank(threads: Sequence[Thread], with_meaning: bool = True) -> dict[Turn, float]:
    """Return, for each message of the period, the log odds that it tells one of ten main facts.

    Without `with_meaning`, the sentence vectors are another model's, and are not read.
    """
    rows = dict(ranking_features(threads, with_meaning))
    return {
        turn: score + _REACTIONS * math.log1p(turn.message.reactions)
        for turn, score in zip(rows, log_odds("ranker", rows.values()), strict=True)
    }


def ranking_features(
    threads: Sequence[Thread], with_meaning: bool = True
) -> Iterator[tuple[Turn, Features]]:
    """Yield each message of the period with what the ranker is told of it."""
    everything = [turn for thread in threads for turn in thread.turns]
    posts = Counter(turn.message.author for turn in everything)
    last_day = max((turn.day for turn in everything), default=date.min)
    for thread in (thread for thread in threads if thread.turns):
        turns, opener = thread.turns, thread.turns[0].message.author
        weights = [turn.classified.weight for turn in turns]
        vectors = np.array([_vector(turn, with_meaning) for turn in turns])
        of_the_stack: Features = {
            "stack_vector": np.average(vectors, 0, np.add(weights, 0.05)),
            "opener_posts": math.log(posts[opener]),
        }
        for at, turn in enumerate(turns):
            place: Features = {
                "vector": vectors[at],
                "by_opener": turn.message.author == opener,
                "later_strong": math.log1p(sum(w > _STRONG for w in weights[at + 1 :][:_LATER])),
            }
            if turn.placed.is_covered:
                yield turn, {**of_the_stack, **place, **_own_features(turn, last_day)}


def is_routine(turn: Turn, as_of: date) -> bool:
    """Return whether it is an advert, or a call to a meeting that is over."""
    is_call = _REMINDER.search(turn.prose) or _MEETING_LINK.search(turn.prose)
    is_past = bool(is_call) and all(day < as_of for day in (turn.day + _A_DAY, *turn.dates))
    return is_past or bool(ADVERT.search(turn.prose))


def _own_features(turn: Turn, last_day: date) -> Features:
    own, text = turn.classified, turn.prose
    is_ahead = any(day > last_day for day in turn.dates)
    return {
        **{name: logit(own.chances[name]) for name in _CHANCES},
        "is_english": own.is_english,
        "size": math.log1p(turn.size),
        "has_headline": turn.has_headline,
        "asks": turn.asks,
        "says_i": not _I.isdisjoint(turn.words),
        "names_later_day": is_ahead,
        "is_past_reminder": not is_ahead and bool(_REMINDER.search(text)),
        "has_meeting_link": not is_ahead and bool(_MEETING_LINK.search(text)),
        "is_advert": bool(ADVERT.search(text)),
    }


def _vector(turn: Turn, with_meaning: bool) -> Matrix:
    """Return its point vector and its sentence vector, with zeros for one that it lacks."""
    encoding = turn.classified.encoding
    point = np.frombuffer(encoding.point_vector or bytes(POINT_WIDTH), np.int8)
    is_read = with_meaning and encoding.sentence_vector
    meaning = unpack_vector(encoding.sentence_vector) if is_read else np.zeros(WIDTH, np.float32)
    # Scaled so that the ranker's one penalty on weights suits both.
    return np.hstack([point * np.float32(0.35 / 127), 2.2 * meaning])
