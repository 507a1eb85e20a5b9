"""What a query wants letter for letter, and which parts of a text match a query."""

import re
from collections.abc import Iterator

from stack_pipeline.analysis.search.terms import is_form_of, query_words
from stack_pipeline.text.words import words

Span = tuple[int, int]

_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_PART = re.compile(r"(?:(?<!\S)[.#])?\w(?:[\w.:/@#=?&%+-]*\w)?(?:\+\+|#)?", re.ASCII)
_MARK_OF_IDENTIFIER = re.compile(r"[0-9_+]|\w[.:/@]+\w|[a-z][A-Z]|^\.|#$")
_LONG_NUMBER = re.compile(r"#([0-9]{3,})")  # a link to the bug has the number without the sign
_TOKEN = re.compile(r"[^\s!-/:-@\[-`{-~¡¿«»\u2010-\u2027\u3000-\u303f！，？\U0001f000-\U0001faff]+")


def literal_patterns(query: str) -> list[str]:
    """A pattern for each quoted phrase, or for each identifier if the query is little else.

    They are for text in lower case, in Python or DuckDB. The first group is the literal itself.
    """
    literals = [phrase for phrase in _QUOTED.findall(query) if phrase.strip()]
    if not literals:
        found = [part for part in _PART.findall(query) if _MARK_OF_IDENTIFIER.search(part)]
        literals = found if len(query.split()) <= len(found) + 1 else []
    return [_pattern(_LONG_NUMBER.sub(r"\1", one.strip().lower())) for one in literals]


def matching_spans(text: str, query: str) -> list[Span]:
    """Where the text has the query's literals, or forms of its other words; in order, apart."""
    spans, rest = [], query
    for pattern in literal_patterns(query):
        spans += [found.span(1) for found in re.finditer(pattern, text, re.IGNORECASE)]
        rest = re.sub(pattern, " ", rest, flags=re.IGNORECASE)
    merged: list[Span] = []
    for start, end in sorted([*spans, *_word_spans(text, rest)]):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _pattern(literal: str) -> str:
    """It may go on in letters, as a plural does, but 4012 is not the start of 40120."""
    before = "(?:^|[^0-9a-z])" if literal[0].isascii() and literal[0].isalnum() else ""
    after = "(?:$|[^0-9a-z])" if literal[-1].isdigit() else ""
    return before + "(" + r"\s+".join(map(re.escape, literal.split())) + ")" + after


def _word_spans(text: str, query: str) -> Iterator[Span]:
    wanted = query_words(query)
    for token in _TOKEN.finditer(text):
        if any(is_form_of(token[0], word) for word in wanted):
            yield token.span()
        elif len(words(token[0])) > 1:  # a script without spaces
            for word in wanted:
                for found in re.finditer(re.escape(word.text), token[0], re.IGNORECASE):
                    yield token.start() + found.start(), token.start() + found.end()
