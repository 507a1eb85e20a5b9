"""What a stage is: a function from a batch of days to rows, and what those rows depend on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.store.db.database import Row

if TYPE_CHECKING:
    from stack_pipeline.pipeline.batch import Batch


@dataclass(frozen=True)
class DayResult:
    day: date
    rows: dict[str, list[Row]]  # by table; the day is added to each row when it is written
    counts: dict[str, int]  # shown in Dagster, which must hold no text from the chat


@dataclass(frozen=True)
class Stage:
    name: str
    upstream: str | None
    tables: tuple[str, ...]
    # It takes a batch, and yields its days' results in order, or else parts for `combine`.
    analyse: Callable[..., Iterator[Any]]
    # Raise it when a change of code gives other rows. The stage and all after it are then pending.
    version: int
    depends_on: Callable[[Settings], object]  # the settings and weights that change its rows
    # Whether it needs the batch's texts encoded first.
    uses_encodings: Callable[[Settings], bool] = lambda settings: False
    is_sharded: bool = False  # whether `analyse` keeps to `Batch.own`, so that it can use a pool
    # Which of its functions asks a language model, on the days that one writes.
    asks_writer: Literal["analyse", "combine"] | None = None
    # Done once before a batch is sharded. It returns further arguments for `analyse`.
    prepare: Callable[["Batch"], tuple[object, ...]] = lambda batch: ()
    # For work that cannot be sharded: it makes the results from the parts of all shards.
    combine: Callable[["Batch", Iterator[Any]], Iterator[DayResult]] = lambda batch, parts: parts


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
