"""One spelling, for every format, of the parts that a message may have beside its own words."""

from collections.abc import Iterable, Sequence


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip("\n").split("\n"))


def forwarded(author: str, text: str) -> str:
    """Not a quotation, which summaries pass over: the words are often all that a post says."""
    gap = "\n" if "\n" in text else " "
    return text and f"Forwarded{f' from {author}' if author else ''}:{gap}{text}"


def listed(title: str, items: Iterable[str]) -> str:
    """A poll or a checklist."""
    return "\n".join([title, *(f"- {item}" for item in items)])


def table(rows: Sequence[Sequence[str]]) -> str:
    """In Markdown, with the first row as its header, and a blank line to end it."""
    cells = [[" ".join(cell.replace("|", r"\|").split()) for cell in row] for row in rows if row]
    if not cells:
        return ""
    width = max(map(len, cells))
    header = cells[0] + [""] * (width - len(cells[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * width, *cells[1:]))
