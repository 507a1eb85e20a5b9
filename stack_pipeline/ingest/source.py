"""The input of a format's reader (`Source`) and its result (`Export`)."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from stack_pipeline.core.post import Items, Place
from stack_pipeline.ingest.parsing.files import File, on_disk
from stack_pipeline.ingest.parsing.json_stream import find

T = TypeVar("T")


class NearbyFiles:
    """The files around a file, where an export keeps its lists of people and channels."""

    def __init__(self, files: Sequence[File]) -> None:
        self._files = {file.path: file for file in files}
        self.is_alone = len(files) == 1
        self._loaded: dict[object, Any] = {}

    def __contains__(self, path: PurePosixPath) -> bool:
        """Whether the file is a part of the import."""
        return path in self._files

    def file(self, path: PurePosixPath) -> File | None:
        """Return the file at a path, or None.

        It need not be part of the import, as one channel's folder may be imported by itself.
        """
        if path not in self._files and os.path.isfile(path):  # noqa: PTH113 (it may be too long)
            return on_disk(Path(path))
        return self._files.get(path)

    def json(self, path: PurePosixPath) -> Any:
        """Return the first JSON value of a file, or None if there is no such file."""
        file = self.file(path)
        return next(find(file), None) if file else None

    def matching(self, folder: PurePosixPath, pattern: str) -> list[File]:
        """List the imported files whose path below the folder matches a regular expression."""
        whole = re.compile(f"{re.escape(str(folder).rstrip('/'))}/(?:{pattern})")
        return [file for file in self._files.values() if whole.fullmatch(str(file))]

    def once(self, load: Callable[["NearbyFiles", PurePosixPath], T], folder: PurePosixPath) -> T:
        """Return `load(self, folder)`, which is called only once for each folder."""
        if (load, folder) not in self._loaded:
            self._loaded[load, folder] = load(self, folder)
        loaded: T = self._loaded[load, folder]
        return loaded


@dataclass(frozen=True, slots=True)
class Source:
    file: File
    head: str  # its first 65,536 characters
    outline: Any  # of a JSON file: its first value, with each list cut to its first element
    neighbours: NearbyFiles
    date_order: str | None
    zone: tzinfo


@dataclass(frozen=True, slots=True)
class Export:
    items: Items  # lazy: nothing is read until every file has been recognised
    # A pattern for the files that came with it and are not chat, whatever they look like.
    companions: str = ""
    folder: PurePosixPath | None = None  # where their paths start, if not beside the file
    may_be_renamed: bool = False  # only the file's name says which conversation this is
    refusal: str = ""  # of a format that is known and cannot be read: why, and what to do
    cause_of_blanks: str = ""  # if most of its messages have no text: why, and what to do


def mentioned_channel(conversation_id: str, name: str) -> Place:
    """Return a place that hides the name of a channel that is not known to be public.

    The place has an id of its own, so the channel's messages stay unstated and may yet be public.
    """
    return Place(f"{conversation_id}#mentioned", is_private=True, name=name)
