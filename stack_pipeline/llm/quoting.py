"""Puts chat text in a prompt as data: always one quoted line, which cannot open or close a tag."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from stack_pipeline.core.formatting import full_day
from stack_pipeline.core.records import Message
from stack_pipeline.text.cleaning import shorten

_NAME_CHARACTERS = 80
_QUOTED_CHARACTERS, _REPEATED_CHARACTERS = 30, 80
_BACKGROUND_CHARACTERS = 400
# Markdown's, and Zulip's with the line that says whose it is. A > in code is a prompt.
_QUOTATION = re.compile(
    r"^(?P<whose>@[^\n]{1,300}(?:said|\)):\n{1,2})?"
    r"(?:(?P<fence>`{3,9})quote\n(?P<fenced>.*?)(?:^(?P=fence)$|\Z)|(?P<marked>(?:^>[^\n]*\n?)+))\n*"
    r"|(?P<code>```.*?(?:```|\Z))",
    re.DOTALL | re.MULTILINE,
)
# What JSON leaves raw, but a reader could take for a tag, a line break or nothing at all.
_STRUCTURAL = re.compile("[<\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def quote(text: str, limit: int | None = None) -> str:
    """Return the text as a JSON string, followed by a note if it was cut to `limit`."""
    kept = text[:limit]
    quoted = _STRUCTURAL.sub(_escaped, json.dumps(kept, ensure_ascii=False))
    return quoted if kept == text else f"{quoted} [{len(text) - len(kept)} characters cut]"


def quote_name(name: str) -> str:
    return quote(name, _NAME_CHARACTERS)


def message_line(label: object, message: Message, limit: int) -> str:
    """Return a line such as `12 "Ann": "Ship it"`. Replies cite the label, and never an id."""
    return (
        f"{label} {quote_name(message.author)}: {quote(shorten_quotations(message.content), limit)}"
    )


def transcript_lines(
    numbered: Mapping[int, Message],
    zone: ZoneInfo,
    limit: int | None = None,
    notes: Mapping[int, str] | None = None,
    headings: Mapping[int, Sequence[str]] | None = None,
) -> Iterator[str]:
    """Yield a line for each message, under a note on its day and place wherever those change.

    A message is whole unless there is a `limit`. By its number, `notes` follow it and `headings`
    come before it; any chat in those must be quoted already.
    """
    before: tuple[str, ...] = ("", "", "")
    for number, message in numbered.items():
        yield from headings.get(number, ()) if headings else ()
        day = message.created_at.astimezone(zone)
        place = (
            f"{day:%a} {full_day(day)}",
            f"in {quote_name(message.conversation_name)}",
            f"thread {quote_name(message.thread_title)}" if message.thread_title else "",
        )
        if place != before:
            changed = (
                now or "no thread" for now, old in zip(place, before, strict=True) if now != old
            )
            yield f"[{' '.join(changed)}]"
        before = place
        said = quote(own_text(message), limit)
        note = f" [{notes[number]}]" if notes and number in notes else ""
        yield f"{number} {quote_name(message.author)}: {said}{note}"


def own_text(message: Message) -> str:
    """Return the whole text, but only the start of another message that it repeats in a reply."""

    def start(found: re.Match[str]) -> str:
        return _cut_quotation(found, _REPEATED_CHARACTERS) if found["whose"] else found[0]

    return _QUOTATION.sub(start, message.content)


def start_of(message: Message) -> Message:
    """Return the message with only as much text as background needs."""
    return replace(message, content=shorten(own_text(message), _BACKGROUND_CHARACTERS))


def shorten_quotations(content: str) -> str:
    """Cut each quotation in a reply to its start, so that the author's own text has room."""
    if not _QUOTATION.sub(lambda found: found["code"] or "", content).strip():
        return content
    return _QUOTATION.sub(lambda found: _cut_quotation(found, _QUOTED_CHARACTERS), content)


def omission_note(count: int) -> str:
    return f"[{count} left out]"


def clean_model_text(written: str, limit: int) -> str:
    """Return a model's text as one short printable line, or "" if it has no letter or digit."""
    line = shorten(_CONTROL.sub(" ", written), limit)
    return line if any(map(str.isalnum, line)) else ""


def _cut_quotation(found: re.Match[str], limit: int) -> str:
    """Return the start of a quotation as one line. A match of code is left as it is."""
    quoted = found["fenced"] or found["marked"]
    return f"> {shorten(quoted.replace('>', ' '), limit)}\n" if quoted else found[0]


def _escaped(match: re.Match[str]) -> str:
    return "\\u003c" if match.group() == "<" else json.dumps(match.group())[1:-1]
