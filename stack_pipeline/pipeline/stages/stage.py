"""What a stage is: a function from a batch of days to rows, and what those rows depend on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.store.db.database import Row

if TYPE_CHECKING:
    from stack_pipeline.pipeline.batch import Batch


@dataclass(frozen=True)
class DayResult:
    day: date
    rows: dict[str, list[Row]]  # by table; the day is added to each row when it is written
    metadata: dict[str, Any] = field(default_factory=dict)  # shown in Dagster


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    upstream: str | None
    tables: tuple[str, ...]  # the first is the asset's own
    analyse: Callable[["Batch"], Iterator[DayResult]]  # one result for each day, in order
    # What changes its rows, apart from the messages and all that changes its upstream's.
    depends_on: Callable[[Settings], object]
    needs_previous_day: bool = True


def as_row(record: Any) -> Row:
    """A dataclass's fields. Unlike `asdict`, it copies nothing, which is ten times as fast."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def extent(messages: Sequence[Message]) -> Row:
    """When and by whom a day's part of a stack or episode was written."""
    return {
        "started_at": messages[0].created_at,
        "ended_at": messages[-1].created_at,
        "message_count": len(messages),
        "participants": list(dict.fromkeys(message.author for message in reversed(messages))),
    }
