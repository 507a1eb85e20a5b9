"""Reads JSON and JSON lines one record at a time.

Streaming parsers refuse what exports hold: lone surrogates, raw control characters, Telegram's
`\x0c`. So this walks the outer brackets, and leaves each record to the standard decoder.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.parsing.files import File

EACH = "*"
_BLOCK = 1 << 18
_MARGIN = 64  # An error or a number this near the end of a block may only be cut off.
_OUTLINE_DEPTH = 5
_DECODER = json.JSONDecoder(strict=False)
_TOKEN = re.compile(r"[^\s\ufeff]")
_ESCAPE = re.compile(r"\\(?:\\|x([0-9A-Fa-f]{2}))")


def find(file: File, *path: str) -> Iterator[Any]:
    """Yield the values at a path of keys, where EACH stands for every element of a list."""
    return (value for _, value in find_numbered(file, *path))


def find_numbered(file: File, *path: str) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Yield what `find` does, each with the indexes of the top value and the lists above it."""
    with file.text() as text:
        cursor = _Cursor(file, text)
        count = 0
        while cursor.peek():
            yield from cursor.find(path, (count,))
            count += 1


def outline(file: File, *path: str) -> Any:
    """Return the file's first value, with each list off `path` cut to its first element."""
    with file.text() as text:
        cursor = _Cursor(file, text)
        if cursor.peek() == "[":
            return next(([cursor.skim(depth=0)] for _ in cursor.elements()), [])
        return cursor.outline(path, depth=0)


class _Cursor:
    def __init__(self, file: File, text: IO[str]) -> None:
        self._file = file
        self._text = text
        self._buffer = ""
        self._at = 0
        self._lines_before = 0

    def peek(self) -> str:
        while not (token := _TOKEN.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_more():
                return ""
        self._at = token.start()
        return token.group()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                self._recover(error)
                continue
            except RecursionError:
                raise self._too_deep() from None
            except ValueError:
                raise self._invalid("a number is too long", self._at) from None
            length = end - self._at
            if len(self._buffer) - end > _MARGIN or not self._read_more():
                break
        return self._advance(value, length)

    def elements(self, closer: str = "]") -> Iterator[int]:
        """Yield the index before each element of a list. The caller must read the element."""
        self._at += 1
        index = 0
        while self.peek() != closer:
            yield index
            index += 1
            if self.peek() != closer:
                self._expect(",")
        self._at += 1

    def members(self) -> Iterator[str]:
        for _ in self.elements("}"):
            if self.peek() != '"':
                raise self._invalid("expecting a name in double quotes", self._at)
            name = self.value()
            self._expect(":")
            yield name

    def find(
        self, path: Sequence[str], indexes: tuple[int, ...]
    ) -> Iterator[tuple[tuple[int, ...], Any]]:
        if not path:
            yield indexes, self.value()
        elif path[0] == EACH and self.peek() == "[":
            for index in self.elements():
                yield from self.find(path[1:], (*indexes, index))
        elif self.peek() == "{":
            for name in self.members():
                if name == path[0]:
                    yield from self.find(path[1:], indexes)
                else:
                    self.outline((), depth=0)
        else:
            self.value()

    def outline(self, path: Sequence[str] | None, depth: int) -> Any:
        opener = self.peek()
        if opener == "{" and depth < _OUTLINE_DEPTH:
            return {
                name: self.outline(path[1:] if path and path[0] == name else None, depth + 1)
                for name in self.members()
            }
        if opener != "[":
            return self.value()
        if path and path[0] == EACH:
            return [self.outline(path[1:], depth + 1) for _ in self.elements()]
        first: list[Any] = []
        for _ in self.elements():
            element = self.skim(depth + 1)
            first = first or [element]
        return first

    def skim(self, depth: int) -> Any:
        """Return the next element, or only its outline if it does not fit in the buffer."""
        if self.peek() == "{" and depth < _OUTLINE_DEPTH:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError):
                return self.outline(None, depth)
            return self._advance(value, end - self._at)
        return self.value()

    def _advance(self, value: Any, length: int) -> Any:
        start, self._at = self._at, self._at + length
        if length > 2 * limits.NESTING:
            brackets = sum(self._buffer.count(bracket, start, self._at) for bracket in "[{")
            if brackets > limits.NESTING and _is_too_deep(value):
                raise self._too_deep()
        return value

    def _recover(self, error: json.JSONDecodeError) -> None:
        ran_out = error.pos > len(self._buffer) - _MARGIN or error.msg.startswith("Unterminated")
        if ran_out and self._read_more():
            return
        if error.msg.startswith("Invalid \\escape"):
            rest = self._buffer[self._at :]
            repaired = _ESCAPE.sub(lambda m: f"\\u00{m[1]}" if m[1] else m[0], rest)
            if repaired != rest:
                self._buffer = self._buffer[: self._at] + repaired
                return
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise self._invalid(cause[0].lower() + cause[1:], error.pos) from None

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._at
        if held > limits.RECORD_CHARACTERS:
            raise self._file.error(
                f"a record is over the limit of {limits.RECORD_CHARACTERS:,} characters"
            )
        more = self._text.read(max(_BLOCK, held))
        if more:
            self._lines_before += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _expect(self, token: str) -> None:
        if self.peek() != token:
            raise self._invalid(f"expecting '{token}'", self._at)
        self._at += 1

    def _invalid(self, cause: str, position: int) -> InputError:
        line = self._lines_before + self._buffer.count("\n", 0, position) + 1
        if not _TOKEN.search(self._buffer, position) or cause.startswith("unterminated"):
            cause = "it ends too early, so the file is probably truncated"
        return self._file.error(f"not valid JSON at line {line}: {cause}")

    def _too_deep(self) -> InputError:
        return self._file.error(f"JSON nested deeper than the limit of {limits.NESTING} levels")


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [c for group in children if isinstance(group, Iterable) for c in group]
        level = [child for child in level if isinstance(child, dict | list)]
    return bool(level)
