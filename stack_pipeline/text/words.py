"""Splits text into words, in any script."""

import re
from functools import lru_cache

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but
    by can can't could did didn't do does doesn't doing don't down each even for from get got had
    has have having he her here him his how i i'd i'll i'm i've if in into is isn't it it's its
    just let's like me more most much my no not now of off oh ok okay on once one only or other our
    out over really same she should so some still such than that that's the their them then there
    there's these they they're this those through to too up us very was we we'll we're we've well
    were what what's when where which while who why will with won't would yeah yes yet you you're
    your""".split()  # noqa: SIM905
)

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out combining marks, which would cut Indic, Hebrew and Arabic words apart.
_LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]"
_WORD = re.compile(rf"{_LETTER}+(?:'{_LETTER}+)?")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")


@lru_cache(maxsize=20_000)
def words(text: str) -> tuple[str, ...]:
    """The text's words in lower case. Scripts without spaces give pairs of characters."""
    text = text.lower()
    if not text.isascii():
        text = _UNSPACED_RUN.sub(_spaced_pairs, text.replace("’", "'"))
        if _UNSPACED_RUN.search(text):
            return tuple(re.findall(f"[{_UNSPACED}]+|{_WORD.pattern}", text))
    return tuple(_WORD.findall(text))


def _spaced_pairs(run: re.Match[str]) -> str:
    characters = run.group()
    pairs = (characters[i : i + 2] for i in range(max(1, len(characters) - 1)))
    return f" {' '.join(pairs)} "
