"""CSV and TSV files as spreadsheets save them: any separator, with titles above the header."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from stack_pipeline.sources import limits
from stack_pipeline.sources.files import File

SURPLUS = "surplus cells"
_HEADER_WITHIN_LINES = 30


@dataclass(frozen=True, slots=True)
class Table:
    file: File
    header: Sequence[str]
    header_line: int
    separator: str
    padded: bool  # with a space after each separator

    def rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row that is not blank, by column name, after its place in the file."""
        csv.field_size_limit(limits.MESSAGE_CHARACTERS)
        lines = islice(self.file.lines(), self.header_line, None)
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True
        )
        line = self.header_line + 1
        try:
            for cells in reader:
                if "".join(cells).strip() and cells != self.header:
                    row = dict(zip(self.header, cells, strict=False))
                    if "".join(surplus := cells[len(self.header) :]).strip():
                        row[SURPLUS] = self.separator.join(surplus)
                    yield f"line {line}", row
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise self.file.too_long() from None
            raise self.file.error(
                f"not valid CSV at line {line}: a quote is out of place or never closed ({error})"
            ) from None


def find_table(file: File, head: str, is_header: Callable[[Sequence[str]], bool]) -> Table | None:
    for number, line in enumerate(head.split("\n")[:_HEADER_WITHIN_LINES], start=1):
        for separator in ",;\t|":
            with suppress(csv.Error):
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if is_header(header):
                    return Table(file, header, number, separator, f"{separator} " in line)
    return None
