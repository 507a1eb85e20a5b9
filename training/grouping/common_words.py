"""The everyday words of chat, each with its rarity."""

import math
from collections import Counter
from collections.abc import Sequence

from benchmarks.corpora import Row
from stack_pipeline.analysis.networks.speakers import aliases
from stack_pipeline.text.parsing import parse
from stack_pipeline.text.words import STOP_WORDS

FEWEST_AUTHORS = 8  # in each corpus, so that a word is nobody's own
RAREST_SHARE = 2e-6
COMMONEST_SHARE = 0.04


def common_words(corpora: Sequence[Sequence[Row]]) -> dict[str, float]:
    """Words that many people use in every corpus. One community's jargon stays rare."""
    shares = [_shares(rows) for rows in corpora]
    span = math.log(COMMONEST_SHARE / RAREST_SHARE)
    rarity = {
        word: math.log(COMMONEST_SHARE / min(share[word] for share in shares)) / span
        for word in set.intersection(*map(set, shares))
    }
    rarity |= {word: min(rarity.get(word, 1), 0.3) for word in STOP_WORDS}
    return {word: round(min(0.9, max(0.03, rarity[word])), 2) for word in sorted(rarity)}


def _shares(rows: Sequence[Row]) -> dict[str, float]:
    present = {(row["conversation_name"], name) for row in rows for name in aliases(row["author"])}
    uses = [
        (word, row["author"])
        for row in rows
        for word in parse(row["content"]).prose_words
        if (row["conversation_name"], word) not in present  # there it may well be a name
    ]
    counts = Counter(word for word, _ in uses)
    authors = Counter(word for word, _ in set(uses))
    return {
        word: count / len(uses)
        for word, count in counts.items()
        if authors[word] >= FEWEST_AUTHORS and word.replace("'", "").isalpha()
    }
