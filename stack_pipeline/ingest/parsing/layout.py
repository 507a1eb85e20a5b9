"""Formats quotations, forwards, lists and tables in the same way for every app."""

from collections.abc import Iterable, Sequence


def format_quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip("\n").split("\n"))


def format_forward(author: str, text: str) -> str:
    """Label a forwarded text. It is not made a quotation, because summaries skip those."""
    gap = "\n" if "\n" in text else " "
    return text and f"Forwarded{f' from {author}' if author else ''}:{gap}{text}"


def format_list(title: str, items: Iterable[str]) -> str:
    """Format a poll or a checklist as its title and a line for each item."""
    return "\n".join([title, *(f"- {item}" for item in items)])


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Format rows as a Markdown table whose header is the first row."""
    cells = [[" ".join(cell.replace("|", r"\|").split()) for cell in row] for row in rows if row]
    if not cells:
        return ""
    width = max(map(len, cells))
    header = cells[0] + [""] * (width - len(cells[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * width, *cells[1:]))
