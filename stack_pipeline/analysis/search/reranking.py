"""Has the transformer rank the likeliest few messages, where a query's words find little.

A passage's vector does not say which of its messages is meant, and the vectors of single words
find gibberish close to everything.
"""

from collections.abc import Sequence

from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.index import Embed
from stack_pipeline.analysis.search.ranking import Query, Ranked

WORDS_FAIL_BELOW = 0.5  # the most of the query that any passage has
LEAST_COSINE = 0.3
_LEAST_OF_BEST = 1 / 3  # of the query's words, beside the message that has most
_BY_SCORE, _IN_ALL = 3, 8
_READ_CHARACTERS = 120
_COSINE_WEIGHT = 15.0


def rerank_matches(query: Query, ranked: Sequence[Ranked], encode: Embed | None) -> list[Ranked]:
    """The messages that match, best first."""
    least = _LEAST_OF_BEST * max((one.match.coverage for one in ranked), default=0)
    worded = {one.message.key for one in ranked if one.match.coverage > least}
    matching = [one for one in ranked if one.message.key in worded or one.is_similar]
    coverage = max((one.match.passage_coverage for one in ranked), default=1)
    if (
        encode is None
        or coverage >= WORDS_FAIL_BELOW
        or not (asked := encode([query.text])[0]).any()
    ):
        return matching
    by_meaning = sorted(ranked, key=lambda one: -one.features["meaning"] - one.match.meaning)
    shortlist = [*{one.message.key: one for one in (*ranked[:_BY_SCORE], *by_meaning)}.values()]
    del shortlist[_IN_ALL:]
    cosines = encode(
        [matching_excerpt(one.message.content, query, _READ_CHARACTERS) for one in shortlist]
    )
    read = zip(shortlist, (cosines @ asked).tolist(), strict=True)
    near = {
        one.message.key: _COSINE_WEIGHT * (cosine - LEAST_COSINE / 2)
        for one, cosine in read
        if cosine >= LEAST_COSINE
    }
    kept = [one for one in ranked if one.message.key in worded or one.message.key in near]
    return sorted(kept, key=lambda one: -one.score - near.get(one.message.key, 0))
