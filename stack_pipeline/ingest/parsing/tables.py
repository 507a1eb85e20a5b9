"""Reads CSV and TSV files with any separator, and with titles above the header."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest import limits
from stack_pipeline.ingest.parsing.fields import plain_name
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.times import date_parts, infer_date_order

SURPLUS = "surplus cells"
MISALIGNED = "more cells than the header has"  # why a row with `SURPLUS` is set aside
_HEADER_WITHIN_LINES = 30


@dataclass(frozen=True)
class Table:
    file: File
    header: Sequence[str]
    header_line: int
    separator: str
    padded: bool  # with a space after each separator
    columns: Sequence[str] = ()  # what its rows call the columns, if not as the header does

    def rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield the place and the cells, by column name, of each row that is not blank."""
        header, own = list(self.header), self.columns or self.header
        # Of two columns with one name, as a join gives them, the first counts.
        names = [f"{name} ({n + 1})" if name in own[:n] else name for n, name in enumerate(own)]
        for line, cells in self._cells(self._is_quoted):
            if "".join(cells).strip() and cells != header:
                row = dict(zip(names, cells, strict=False))
                if "".join(surplus := cells[len(names) :]).strip():
                    row[SURPLUS] = self.separator.join(surplus)
                yield f"line {line}", row

    def date_order(
        self, column: str, chosen: str | None, in_sequence: bool = False
    ) -> Callable[[], str]:
        """Return a function for `parse_time`, which infers the order of a column's dates once."""

        @cache
        def infer() -> str:
            dates = filter(None, (date_parts(row.get(column)) for _, row in self.rows()))
            return infer_date_order(dates, self.file, chosen, in_sequence=in_sequence)

        return infer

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


def find_columns(
    file: File, head: str, required: Sequence[str], optional: Sequence[str]
) -> Table | None:
    """Return the table that has the required columns, whose rows use the names given here.

    Case, spaces and punctuation in the header do not count.
    """
    wanted = set(map(plain_name, required))
    if not (table := find_table(file, head, lambda names: wanted <= set(map(plain_name, names)))):
        return None
    known = {plain_name(name): name for name in (*required, *optional)}
    return replace(table, columns=[known.get(plain_name(name), name) for name in table.header])
