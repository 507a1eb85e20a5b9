"""What a stage is: a function from a batch of days to rows, and what those rows depend on."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.store.db.database import Row

if TYPE_CHECKING:
    from stack_pipeline.pipeline.batch import Batch

_PACKAGE = Path(__file__).parents[2]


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
    analyse: Callable[..., Iterator[DayResult]]  # takes a batch, and yields its days in order
    # What changes its rows, apart from the messages, its own module and its upstream.
    depends_on: Callable[[Settings], object]
    code: tuple[str, ...]  # files and folders of the package, weights included
    is_shared: bool = False  # whether `analyse` keeps to `Batch.own`, so that it can use a pool
    # Done once before a batch is shared out. It returns further arguments for `analyse`.
    prepare: Callable[["Batch"], tuple[object, ...]] = lambda batch: ()

    @cached_property
    def code_version(self) -> str:
        """A hash of the stage's code and weights."""
        roots = [Path(inspect.getfile(self.analyse)), *(_PACKAGE / name for name in self.code)]
        found = (sorted(root.rglob("[!.]*.*")) if root.is_dir() else [root] for root in roots)
        files = (file for files in found for file in files if "__pycache__" not in file.parts)
        return digest(*(blake2b(file.read_bytes()).hexdigest() for file in files))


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
