"""The columns and the rows of each kind of `stacks export`."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from stack_pipeline.services.stack import cited_messages, stack_json
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.queries import export, stacks
from stack_pipeline.store.workspace import Workspace

_STACKS_AT_ONCE = 2000
_TEXT, _TEXTS, _TIME = "VARCHAR", "VARCHAR[]", "TIMESTAMPTZ"
_POINTS = (
    "STRUCT(kind VARCHAR, possible_kind VARCHAR, text VARCHAR, message_ids VARCHAR[], "
    "author VARCHAR, owner VARCHAR, due DATE, status VARCHAR, closed_by VARCHAR)[]"
)


@dataclass(frozen=True)
class ExportKind:
    rows: Callable[[Workspace], Iterator[Row]]
    names: str
    types: dict[str, str]  # of the columns that are not text

    @property
    def columns(self) -> dict[str, str]:
        return {name: self.types.get(name, _TEXT) for name in self.names.split()}


def _stacks(workspace: Workspace) -> Iterator[Row]:
    with workspace.database.read() as connection:
        ids = stacks.stack_ids(connection)
    for start in range(0, len(ids), _STACKS_AT_ONCE):
        with workspace.database.read() as connection:
            some = stacks.get_stacks(connection, ids[start : start + _STACKS_AT_ONCE]).values()
            cited = cited_messages(connection, some)
        yield from (stack_json(workspace, stack, cited) for stack in some)


def _episodes(workspace: Workspace) -> Iterator[Row]:
    for row in export.episode_rows(workspace.database):
        yield row | {"signals": json.loads(row["signals"] or "{}")}


def _atomic_units(workspace: Workspace) -> Iterator[Row]:
    for index, row in enumerate(export.atomic_unit_rows(workspace.database)):
        yield {"id": row["id"], "index": index} | row


_SPAN = {"started_at": _TIME, "ended_at": _TIME, "message_count": "BIGINT", "participants": _TEXTS}
EXPORTS = {
    "messages": ExportKind(
        lambda workspace: export.message_rows(workspace.database),
        "id created_at author content conversation_id conversation_name thread_id reply_to "
        "atomic_unit_id unit_id stack_id episode_id edited_at url is_bot author_id",
        {"created_at": _TIME, "edited_at": _TIME, "is_bot": "BOOLEAN"},
    ),
    "stacks": ExportKind(
        _stacks,
        "id title summary started_at ended_at message_count participants conversations keywords "
        "points muted written_by",
        _SPAN
        | {"conversations": _TEXTS, "keywords": _TEXTS, "points": _POINTS, "muted": "BOOLEAN"},
    ),
    "episodes": ExportKind(
        _episodes,
        "id conversation_id conversation_name started_at ended_at message_count participants "
        "title summary tags importance tone score signals reason",
        _SPAN | {"tags": _TEXTS, "importance": "DOUBLE", "score": "DOUBLE", "signals": "JSON"},
    ),
    "atomic-units": ExportKind(
        _atomic_units,
        "id index conversation_id conversation_name started_at ended_at message_ids rules authors "
        "text verdict reason",
        _SPAN | {"index": "BIGINT", "message_ids": _TEXTS, "rules": _TEXTS, "authors": _TEXTS},
    ),
}
