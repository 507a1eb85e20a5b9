"""Finds the secrets that people paste into chat, and masks them. It never uses the network."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from stack_pipeline.core.ids import digest
from stack_pipeline.text.cleaning import replace_spans
from stack_pipeline.text.masking import commands, labels, tokens
from stack_pipeline.text.masking.values import MASK, Span

__all__ = ["MASK", "find_secrets", "mask_secrets", "rules_version"]

_ROUNDS = 5
_LIBRARIES = ("kingfisher-secret-scanner", "stopwordsiso")


def find_secrets(text: str) -> list[Span]:
    """Return the start and end of each secret's value, sorted and disjoint."""
    spans: list[Span] = []
    # A mask can bring a name and another value together, so the masked text is read again.
    for _ in range(_ROUNDS):
        found = _find_once(replace_spans(text, spans, MASK) if spans else text)
        if not found:
            return spans
        spans = _merge_spans(spans + _original_spans(found, spans))
    return [(0, len(text))]  # Only deliberately crafted text needs more rounds.


def mask_secrets(text: str) -> str:
    """Return the text with MASK in place of each secret. No secret is found in the result."""
    spans = find_secrets(text)
    return replace_spans(text, spans, MASK) if spans else text


@cache
def rules_version() -> str:
    """Return a hash that changes with our rules and with the libraries' rules and word lists."""
    from importlib.metadata import version

    sources = sorted(Path(__file__).parent.glob("*.py"))
    parts = [*(path.read_text(encoding="utf-8") for path in sources), *map(version, _LIBRARIES)]
    return digest(*parts)


def _find_once(text: str) -> list[Span]:
    lower = text.replace("İ", "i").lower()  # the one letter that grows in lower case
    found = [*commands.find(text, lower), *labels.find(text, lower)]
    found += tokens.find(text, lower, known=_merge_spans(found) if found else [])
    return [span for span in found if not _is_in_a_mask(text, *span)]


def _is_in_a_mask(text: str, start: int, end: int) -> bool:
    return MASK in text[max(0, end - len(MASK)) : start + len(MASK)]


def _merge_spans(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _original_spans(found: list[Span], masked: list[Span]) -> list[Span]:
    """Map spans of the masked text to the original. A part of a mask counts as all of it."""
    starts, shifts = [], [0]
    for start, end in masked:
        starts.append(start - shifts[-1])
        shifts.append(shifts[-1] + end - start - len(MASK))
    originals = []
    for start, end in found:
        before = bisect_right(starts, start - len(MASK))
        begun = bisect_left(starts, end)
        start += shifts[before]
        if before < len(masked):
            start = min(start, masked[before][0])
        end += shifts[begun]
        originals.append((start, max(end, masked[begun - 1][1]) if begun else end))
    return originals
