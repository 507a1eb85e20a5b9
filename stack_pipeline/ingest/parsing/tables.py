"""Reads CSV and TSV files with any separator, and with titles above the header."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.parsing.files import File

SURPLUS = "surplus cells"
_HEADER_WITHIN_LINES = 30


@dataclass(frozen=True)
class Table:
    file: File
    header: Sequence[str]
    header_line: int
    separator: str
    padded: bool  # with a space after each separator

    def rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield the place and the cells, by column name, of each row that is not blank."""
        header = list(self.header)
        # Of two columns with one name, as a join gives them, the first counts.
        names = [
            f"{name} ({n + 1})" if name in header[:n] else name for n, name in enumerate(header)
        ]
        for line, cells in self._cells(self._is_quoted):
            if "".join(cells).strip() and cells != header:
                row = dict(zip(names, cells, strict=False))
                if "".join(surplus := cells[len(names) :]).strip():
                    row[SURPLUS] = self.separator.join(surplus)
                yield f"line {line}", row

    @cached_property
    def _is_quoted(self) -> bool:
        """Whether quotation marks enclose cells. In a TSV from most tools they are plain text."""
        if self.separator == "\t":
            try:
                deque(self._cells(is_quoted=True), maxlen=0)
            except InputError:
                return False
        return True

    def _cells(self, is_quoted: bool) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(limits.MESSAGE_CHARACTERS)
        reader = csv.reader(
            islice(self.file.lines(), self.header_line, None),
            delimiter=self.separator,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
            strict=True,
        )
        line = self.header_line + 1
        try:
            for cells in reader:
                yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise self.file.too_long() from None
            raise self.file.error(
                f"not valid CSV at line {line}: a quote is out of place or never closed ({error})"
            ) from None


def find_table(file: File, head: str, is_header: Callable[[tuple[str, ...]], bool]) -> Table | None:
    """Return the table whose header `is_header` accepts, or None if `head` has no such line."""
    for number, line in enumerate(head.split("\n")[:_HEADER_WITHIN_LINES], start=1):
        for separator in ",;\t|":
            with suppress(csv.Error):
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if is_header(tuple(header)):
                    return Table(file, header, number, separator, f"{separator} " in line)
    return None
