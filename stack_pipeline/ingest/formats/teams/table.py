"""Reads the browser extension's CSV, by turning each row into a message of its JSON."""

import json
import re
from contextlib import suppress
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Items, SetAside
from stack_pipeline.ingest.formats.teams import extension
from stack_pipeline.ingest.formats.teams.directory import Directory
from stack_pipeline.ingest.parsing.json_stream import outline
from stack_pipeline.ingest.parsing.tables import MISALIGNED, SURPLUS, Table, find_columns
from stack_pipeline.ingest.source import Export, Source

_COLUMNS = ("id", "author", "timestamp", "text", "system", "reactions_json", "attachments_json")
_CONVERTED = ("is_own", "message_type", "reply_to", "reactions_json", "attachments_json")
_OTHER_COLUMNS = (
    "edited",
    "deleted",
    "subject",
    "importance",
    "mentions",
    "forwarded",
    "reactions",
)
_FORMULA_GUARD = re.compile(r"^'(?=[=+@\t\n-])")
# What stands in for the text of a message that has only attachments.
_SUMMARY = re.compile(r"\[(link|image|video|audio|file)(\]|: )(.*\])?")
_NAMED = re.compile(r"([^\n]{1,100}?):(?: |$)(.*)", re.DOTALL)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d", re.IGNORECASE)  # what a spreadsheet leaves of an id


def recognise(source: Source) -> Export | None:
    table = find_columns(source.file, source.head, _COLUMNS, _OTHER_COLUMNS + _CONVERTED)
    if not table:
        return None
    directory = Directory.of(source.neighbours)
    # The JSON of the same export has the chat's id, even if it is not being imported.
    if twin := source.neighbours.file(source.file.path.with_suffix(".json")):
        with suppress(InputError):
            extension.add_to_directory(twin, outline(twin), directory)
    items = _read(table, directory, source.date_order)
    return Export(items, extension.companions_of(source.file))


def _read(table: Table, directory: Directory, date_order: str | None) -> Items:
    messages = []
    for place, row in table.rows():
        if SURPLUS in row:
            yield SetAside(place, MISALIGNED, row, row["author"])
        else:
            messages.append((place, _message(row)))
    title, order = extension.title_of(table.file), table.date_order("timestamp", date_order)
    yield from extension.read(messages, "", title, directory, order)


def _message(row: dict[str, str]) -> dict[str, Any]:
    cells = {name: _FORMULA_GUARD.sub("", cell) for name, cell in row.items()}
    words, attachments = cells.get("text", ""), _list(cells.get("attachments_json", ""))
    if "subject" not in cells:  # The first versions, which lack that column, escape line feeds.
        words = words.replace("\\n", "\n")
    sender, original = _name_and_words(cells.get("forwarded", ""))
    quoted, quotation = _name_and_words(cells.get("reply_to", ""))
    own_id = cells.get("id", "").strip()
    return {
        **{name: cell for name, cell in cells.items() if name not in _CONVERTED},
        "id": "" if _ROUNDED.fullmatch(own_id) else own_id.removesuffix(".0"),
        "text": "" if attachments and _SUMMARY.fullmatch(words) else words,
        "attachments": attachments,
        "reactions": _list(cells.get("reactions_json", "")),
        "forwarded": {"originalAuthor": sender, "originalText": original},
        "replyTo": {"author": quoted, "text": quotation},
    }


def _name_and_words(cell: str) -> tuple[str, str]:
    """Split `Name: words`. The extension leaves out a name that it does not know."""
    return (found[1], found[2]) if (found := _NAMED.fullmatch(cell)) else ("", cell)


def _list(cell: str) -> list[Any]:
    """Return the list in a cell of JSON. Anything else is one element that is not understood."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(cell), list):
            return value
    return [cell] if extension.is_set(cell) else []
