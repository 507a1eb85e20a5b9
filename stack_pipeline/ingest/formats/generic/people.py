"""Names the authors of records by a table of users that the export keeps beside them."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.formats.generic.names import LISTED, fields_of, name_in
from stack_pipeline.ingest.parsing.fields import at, elements, label
from stack_pipeline.ingest.source import NearbyFiles

People = dict[str, str]  # names by id

TABLES = ("users", "members", "authors", "people", "participants")
_IDS = ("id", "user_id", "userId", "uid")


def people_in(table: Any) -> People:
    """Read a table that maps ids to people, or that lists people with their ids."""
    if isinstance(table, dict):
        rows = list(table.items())
    else:
        rows = [
            (next(filter(None, (label(p, key) for key in _IDS)), ""), p) for p in elements(table)
        ]
    return {own_id: name for own_id, one in rows if own_id and (name := name_in(one))}


def tables_of(holder: Any) -> People:
    return {key: name for table in TABLES for key, name in people_in(at(holder, table)).items()}


def people_beside(neighbours: NearbyFiles, folder: PurePosixPath) -> People:
    """Read the tables in a folder that have a file to themselves, such as users.json."""
    people: People = {}
    paths = (folder / f"{name}.json" for name in TABLES)
    for path in (path for path in paths if path in neighbours):
        with suppress(InputError):  # If it is no upload, its own reading reports that.
            table = neighbours.json(path)
            people |= tables_of(table) or people_in(table)
    return people


def with_listed_author(record: Any, people: People) -> Any:
    """Add what the table says of the record's author, under the key LISTED."""
    if not isinstance(record, dict) or not (people or "uid" in record):
        return record
    fields = fields_of(record)
    author = fields.get("author")
    ids = (label(fields.get("author_id")), label(author, "id"), label(author))
    own_id = next((one for one in ids if one in people), "")
    if not (own_id or author) and (people or "id" in fields):  # Else it may be the message's id.
        own_id = label(record, "uid")
    if not own_id:
        return record
    listed = {"id": own_id, "name": people.get(own_id, own_id), "answers": record.get("ref")}
    return record | {LISTED: listed}
