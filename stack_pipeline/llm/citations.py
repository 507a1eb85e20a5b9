"""Numbers the messages that research finds, and lays them out under their stacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.records import Message
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import omission_note, own_text, quote, quote_name
from stack_pipeline.text.cleaning import shorten, with_link_labels

WHOLE_CHARACTERS = 2500  # of a message that is read or kept; a longer one is always an excerpt
_MATCH_CHARACTERS = 200
_TITLE_CHARACTERS = 120
_FRAME_TOKENS = 8  # for a line's number, and a note on the gap before it


@dataclass(frozen=True)
class Reference:
    message: Message
    note: str = ""  # written by Stacks, never taken from chat


@dataclass(frozen=True, eq=False)
class Outline:
    """What a prompt says of a stack, so that the model can tell what it has not seen."""

    id: str
    title: str
    conversation: str
    first: date
    last: date
    places: Mapping[int, int]  # of each of its messages in time order, by key


@dataclass(frozen=True)
class Finding:
    message: Message
    stack: Outline
    query: Query  # that led to it
    limit: int  # the characters to show
    note: str = ""  # as in a `Reference`

    @cached_property
    def excerpt(self) -> str:
        """All of the text if it fits, or else the part around the query, without addresses."""
        if len(text := own_text(self.message)) <= self.limit:
            return text
        line = " ".join(with_link_labels(text).split())
        match = matching_excerpt(line, self.query, _MATCH_CHARACTERS).strip("…")
        start = min(line.find(match) - self.limit // 4, len(line) - self.limit)
        start = line.rfind(" ", 0, max(0, start)) + 1
        return shorten(f"…{line[start:]}" if start else line, self.limit)


class NumberedMessages:
    """The messages shown in one piece of research. A message or stack keeps its first number."""

    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self.numbers: dict[int, int] = {}  # by key
        self.findings: dict[int, Finding] = {}  # by number
        self._excerpts: dict[int, dict[str, None]] = defaultdict(dict)  # all that were shown
        self.stacks: dict[str, Outline] = {}  # by handle, such as "s3"
        self._handles: dict[str, str] = {}

    def fit(self, findings: Iterable[Finding], room: int) -> list[Finding]:
        """Return the first findings that fit `room` tokens, with each message's longest part."""
        chosen: dict[int, Finding] = {}
        headed: set[str] = set()
        for one in findings:
            rival = chosen.get(one.message.key)
            if rival and len(rival.excerpt) >= len(one.excerpt):
                continue
            tokens = self._tokens(one) - (self._tokens(rival) if rival else 0)
            if one.stack.id not in headed:
                tokens += token_upper_bound(self._heading(one.stack)) + _FRAME_TOKENS
            if tokens <= room:
                room -= tokens
                chosen[one.message.key] = one
                headed.add(one.stack.id)
            elif chosen:
                break
        return list(chosen.values())

    def show(self, findings: Iterable[Finding]) -> str:
        """Number the findings, and return them under their stacks' headings in time order."""
        by_stack: dict[str, list[Finding]] = defaultdict(list)
        for one in sorted(findings, key=_time):
            by_stack[one.stack.id].append(one)
        return "\n".join(line for own in by_stack.values() for line in self._stack_lines(own))

    def whole(self, number: int) -> Finding:
        """Return a numbered message with all of its text, unless that is very long."""
        return replace(self.findings[number], limit=WHOLE_CHARACTERS)

    def listed(self, stacks: Iterable[Outline]) -> str:
        """Return the stacks that have been shown as their handles, such as "s1 s4"."""
        return " ".join(filter(None, dict.fromkeys(self._handles.get(s.id) for s in stacks)))

    def citable(self) -> dict[int, Message]:
        """Return the messages by number. A very long one has only the parts that were shown."""
        return {
            number: one.message
            if len(own_text(one.message)) <= WHOLE_CHARACTERS
            else replace(one.message, content="\n".join(self._excerpts[number]))
            for number, one in self.findings.items()
        }

    def context_of(self, cited: Iterable[Message]) -> Iterator[Message]:
        """Yield the first and the last shown before each in its stack, as they name its subject."""
        shown = sorted(self.findings.values(), key=_time)
        for one in (self.findings[self.numbers[message.key]] for message in cited):
            before = [f.message for f in shown if f.stack is one.stack and _time(f) < _time(one)]
            yield from before[:1] + before[-1:]

    def _stack_lines(self, findings: Sequence[Finding]) -> Iterator[str]:
        stack, expected = findings[0].stack, 0
        handle = self._handles.setdefault(stack.id, f"s{len(self._handles) + 1}")
        self.stacks[handle] = stack
        yield f"[Stack {handle} {self._heading(stack)}]"
        for one in findings:
            number = self.numbers.setdefault(one.message.key, len(self.numbers) + 1)
            self.findings[number], self._excerpts[number][one.excerpt] = one, None
            if (place := stack.places.get(one.message.key, expected)) > expected:
                yield omission_note(place - expected)
            expected = place + 1
            yield f"{number} {self._line(one)}"
        if expected < len(stack.places):
            yield omission_note(len(stack.places) - expected)

    def _heading(self, stack: Outline) -> str:
        days = f"{stack.first} to {stack.last}" if stack.first < stack.last else stack.last
        return (
            f"{quote(stack.title, _TITLE_CHARACTERS)} in {quote_name(stack.conversation)}, "
            f"{days}, {counted(len(stack.places), 'message')}"
        )

    def _line(self, one: Finding) -> str:
        message, elsewhere = one.message, one.message.conversation_name != one.stack.conversation
        when = f"{message.created_at.astimezone(self._zone):%Y-%m-%d}"
        where = f" in {quote_name(message.conversation_name)}" * elsewhere
        is_part = one.excerpt != own_text(message)
        notes = "".join(f" [{note}]" for note in ("excerpt" * is_part, one.note) if note)
        return f"{quote_name(message.author)} [{when}{where}]: {quote(one.excerpt)}{notes}"

    def _tokens(self, one: Finding) -> int:
        return token_upper_bound(self._line(one)) + _FRAME_TOKENS


def _time(one: Finding) -> tuple[datetime, int]:
    return one.message.created_at, one.stack.places.get(one.message.key, 0)
