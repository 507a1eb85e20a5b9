"""Finds tokens and private keys by their shape, with our own rules and Kingfisher's catalog."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from stack_pipeline.text.masking.values import Span, is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# What the catalog lacks, or finds only at one exact length or beside a second key.
_SHAPES = re.compile(
    r"""(?x) (?<![A-Za-z0-9]) (?:
      sk-(?:ant|proj|svcacct|admin)-[\w-]{20,}+                            # Anthropic, OpenAI
    | (?:AIza|GOCSPX-|1//0)[\w-]{24,}+ | ya29\.[\w-]{20,}+(?>(?:\.[\w-]++)*)  # Google
    | (?:AKIA|ASIA)[A-Z0-9]{16}\b                                          # AWS
    | (?:gh[pousr]|github_pat)_\w{20,}+                                    # GitHub
    | (?:xox[a-z]|xapp)-\d[\w-]{16,}+                                      # Slack
    | [MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}+                             # Discord
    | (?:sy[tr]|m[acp][tr])_[\w-]{24,}+                                    # Matrix
    | key-[0-9a-f]{32}\b                                                   # Mailgun
    | [sr]k_test_\w{20,}+                                                  # Stripe's test mode
    | eyJ[\w-]{8,2000}+\.[\w-]{8,}+(?>(?:\.[\w-]++)*)                      # JSON web tokens
    ) | (?<!\d) \d{6,12}:A[\w-]{32,}+                                      # Telegram
    """,
    re.ASCII,
)
# A block that was cut short is masked as far as it looks like a key.
_PRIVATE_KEY = re.compile(
    r"""(?x) BEGIN[A-Z0-9 ]{0,30}\ PRIVATE\ KEY(?:\ BLOCK)?\ ?[-–—]{1,5} (?>(?:[\s>`]|\\[nr])*)
    (?: (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}+ (?>(?:[\s>]|\\[nr])*) ){0,4}
    ( [A-Za-z0-9+/=]{16,}+ (?> (?: (?>(?:[\s>]|\\[nr])+) [A-Za-z0-9+/=]{16,}+ )* )
      (?: (?: (?>(?:[\s>]|\\[nr])+) [A-Za-z0-9+/=]++ ){1,2}
        (?=(?>(?:[\s>]|\\[nr])*)[-–—]{1,5}\ ?END) )? )
    """
)
_AWS_SECRET = re.compile(r"(?<![\w/+.-])[A-Za-z0-9/+]{40}(?![\w/+=-])", re.ASCII)

_SHORTEST = 16
_LETTERS = (string.ascii_letters + string.digits + "_-+").encode()
_AS_RUNS = bytes(ord("a" if byte in _LETTERS else " ") for byte in range(256))
_RUN = re.compile(b"a" * _SHORTEST + b"a*")
_HASH = re.compile(r"(?:[a-z]+-)?[0-9a-f]{40,}|[0-9a-f-]+|[0-9A-F-]+")
_WORD_END = re.compile(r"[!-~]*")

_CONTEXT = 60  # Some rules want the service's name before the token.
_PIECE = 4096  # Some rules take more than linear time.
# The rules are made for code, and miss a token that a sentence's punctuation follows.
_PUNCTUATION = re.compile(r"[()<>\[\]{},*?!|&]|(?<![.:_~])[.:_~]++(?=[\s)*]|$)")
_REST = re.compile(r"[\w-]{0,4096}", re.ASCII)
# These take the user's name or a placeholder too; commands.py finds the value alone.
_LEFT_OUT = ("betterleaks.curl-", "betterleaks.generic-credential-uri")


def find(text: str, lower: str, known: list[Span]) -> Iterator[Span]:
    """Yield the secrets' spans. `known` are sorted spans that need not be checked again."""
    if "PRIVATE KEY" in text:
        yield from (match.span(1) for match in _PRIVATE_KEY.finditer(text))
    has_aws_id = "AKIA" in text or "ASIA" in text
    # An AWS secret key has no prefix, so it counts only where the text speaks of one.
    if has_aws_id or "aws" in lower:
        yield from (match.span() for match in _AWS_SECRET.finditer(text) if _may_be_token(match[0]))
    runs = text.encode("ascii", "replace").translate(_AS_RUNS)
    suspects = [
        run.span() for run in _RUN.finditer(runs) if _may_be_token(text[run.start() : run.end()])
    ]
    if not suspects and not has_aws_id:
        return
    shapes = [match.span() for match in _SHAPES.finditer(text) if _is_generated(match[0])]
    yield from shapes
    asked = 0
    for start, end in suspects:
        if end > asked and not (_covers(known, start, end) or _covers(shapes, start, end)):
            word = _WORD_END.match(text, end)
            asked = word.end() if word else end
            yield from _find_with_catalog(text, start, asked)


def _may_be_token(run: str) -> bool:
    return not _HASH.fullmatch(run) and is_random(run)


def _is_generated(token: str) -> bool:
    return token.startswith(("AKIA", "ASIA")) or is_random(token)


def _covers(spans: list[Span], start: int, end: int) -> bool:
    index = bisect_right(spans, start, key=lambda span: span[0])
    return index > 0 and spans[index - 1][1] >= end


def _find_with_catalog(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the spans of the tokens that the catalog knows in the word `text[start:end]`."""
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
    """Return the scanner, which is offline: only the Validator and Revoker use the network.

    Compiling the rules takes seconds, so the library caches them in the user's cache folder.
    """
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(), base64=False)
