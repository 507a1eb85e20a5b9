"""Asks Kingfisher's rule set, which knows some hundreds of services' tokens, about one word."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from stack_pipeline.text.masking.values import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_CONTEXT = 60  # Some rules want the service's name before the token.
_PIECE = 4096  # Some rules take more than linear time.
# The rules are made for code, and miss a token that a sentence's punctuation follows.
_PUNCTUATION = re.compile(r"[()<>\[\]{},*?!|&]|(?<![.:_~])[.:_~]++(?=[\s)*]|$)")
_REST = re.compile(r"[\w-]{0,4096}", re.ASCII)
# These take the user's name or a placeholder too; commands.py finds the value alone.
_LEFT_OUT = ("betterleaks.curl-", "betterleaks.generic-credential-uri")


def find(text: str, start: int, end: int) -> Iterator[Span]:
    """The tokens in the word `text[start:end]`."""
    for first in range(start, end, _PIECE):
        offset = max(0, first - _CONTEXT)
        # One byte for each character keeps the offsets.
        piece = text[offset : min(end, first + 2 * _PIECE)].encode("ascii", "replace").decode()
        piece = _PUNCTUATION.sub(lambda marks: " " * len(marks[0]), piece.replace("\0", " "))
        for finding in _scanner().scan(piece + "\n"):
            place = finding.location
            if finding.visible and not finding.rule_id.startswith(_LEFT_OUT):
                rest = _REST.match(piece, min(place["end_offset"], len(piece)))
                if rest and offset + rest.end() > start:
                    yield offset + place["start_offset"], offset + rest.end()


@cache
def _scanner() -> "Scanner":
    """Only the library's Validator and Revoker use the network.

    Compiling the rules takes seconds, so it keeps the result in the user's cache folder.
    """
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(), base64=False)
