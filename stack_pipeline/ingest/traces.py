"""Finds the files in the inbox that hold messages which are about to be forgotten."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import spooled
from stack_pipeline.ingest.parsing.files import File, files_at, on_disk
from stack_pipeline.store.archive import forgetting as stored
from stack_pipeline.store.archive.forgetting import Subject
from stack_pipeline.store.workspace import Workspace

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")  # as JSON has them
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 8
_BLOCK, _OVERLAP = 1 << 20, 1 << 12

Openings = Collection[tuple[str, ...]]


def files_holding(workspace: Workspace, subject: Subject, entries: list[Path]) -> Iterator[Path]:
    """Of a folder, only the files that hold it. An archive such as a zip counts as one file."""
    with workspace.database.read() as connection:
        texts = stored.telling_texts(connection, subject) if entries else []
    openings = {tuple(found[:_MOST_WORDS]) for found in map(_words, texts) if found}
    for entry in entries:
        sources, is_all_read = _sources_holding(workspace, subject, entry)
        places = {place for source in sources for place in (source, *source.parents)}
        for file in sorted(entry.rglob("*")) if entry.is_dir() else [entry]:
            names = {file, file.with_suffix("") if file.suffix.lower() == ".gz" else file}
            is_source = any(Path(on_disk(name).path) in places for name in names)
            if file.is_file() and (is_source or (not is_all_read and _repeats(file, openings))):
                yield file


def _sources_holding(
    workspace: Workspace, subject: Subject, entry: Path
) -> tuple[list[Path], bool]:
    """The files whose messages are meant, and whether every record could be read as one."""
    try:
        with spooled(workspace, entry) as spool, workspace.database.read() as connection:
            parts = stored.parts_holding(connection, subject, spool.posts_file)
            return [Path(spool.sources[part - 1]) for part in parts], not spool.set_aside
    except InputError:
        return [], False


def _repeats(path: Path, openings: Openings) -> bool:
    """Whether the opening words of one of the messages stand in it, however they are quoted."""
    with ExitStack() as cleanup, suppress(InputError):
        return any(_says(file, openings) for file in files_at(path, cleanup))
    return False


def _says(file: File, openings: Openings) -> bool:
    lengths, tail = {len(opening) for opening in openings}, ""
    with suppress(InputError), file.text() as text:
        while lengths and (block := text.read(_BLOCK)):
            found = _words(tail + block)
            runs = (zip(*(found[n:] for n in range(size)), strict=False) for size in lengths)
            if any(run in openings for of_size in runs for run in of_size):
                return True
            tail = block[-_OVERLAP:]
    return False


def _words(text: str) -> list[str]:
    plain = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", text)
    return _WORD.findall(plain.lower())
