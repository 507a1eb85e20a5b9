"""Finds the files in the inbox that hold messages which are about to be forgotten."""

import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile, is_zipfile

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import spooled
from stack_pipeline.ingest.parsing.files import File, files_at, on_disk
from stack_pipeline.store.archive import forgetting as stored
from stack_pipeline.store.archive.forgetting import Subject
from stack_pipeline.store.workspace import Workspace

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")  # as JSON has them
_WORD = re.compile(r"[^\W_]+")
_MAX_WORDS = 8
_BLOCK, _OVERLAP = 1 << 20, 1 << 12

Openings = Collection[tuple[str, ...]]


class _Scan(NamedTuple):
    """What an import finds in one inbox entry. An archive's members lie under its path."""

    matching: list[Path]  # the files with messages that are to be forgotten
    chat: list[Path]
    skipped: list[Path]
    is_whole: bool  # Every record could be read as a message.


def files_holding(workspace: Workspace, subject: Subject, entries: list[Path]) -> dict[Path, bool]:
    """Map each file that holds the subject to whether it is safe to delete.

    A file is safe to delete if it holds only chat that an import can read. A folder's files are
    judged one by one, and an archive such as a zip counts as one file.

    Of a folder, only the files that hold it. An archive such as a zip counts as one file.
    """
    with workspace.database.read() as connection:
        texts = stored.distinctive_texts(connection, subject) if entries else []
    openings = {tuple(found[:_MAX_WORDS]) for found in map(_words, texts) if found}
    holding = {}
    for entry in entries:
        scan = _scan_entry(workspace, subject, entry)
        places = {place for source in scan.matching for place in (source, *source.parents)}
        chat = set(scan.chat)
        for file in filter(Path.is_file, sorted(entry.rglob("*")) if entry.is_dir() else [entry]):
            names = {file, file.with_suffix("") if file.suffix.lower() == ".gz" else file}
            names = {Path(on_disk(name).path) for name in names}
            if names & places or (not scan.is_whole and _contains_openings(file, openings)):
                holding[file] = bool(names & chat) or _is_zip_of_chat(file, scan)
    return holding


def _scan_entry(workspace: Workspace, subject: Subject, entry: Path) -> _Scan:
    try:
        with (
            spooled(workspace, [entry]) as (spool, report),
            workspace.database.read() as connection,
        ):
            parts = stored.parts_holding(connection, subject, spool.posts_file)
    except InputError:
        return _Scan([], [], [], is_whole=False)
    chat = [*map(Path, spool.sources)]
    return _Scan(
        [chat[n - 1] for n in parts], chat, [*map(Path, report.skipped_files)], not spool.set_aside
    )


def _is_zip_of_chat(file: Path, scan: _Scan) -> bool:
    """Check that a zip holds only chat and an export's own lists, and no photos or the like."""
    place = Path(on_disk(file).path)
    read = [one for one in scan.chat if place in one.parents]
    if not (read and is_zipfile(file)) or any(place in one.parents for one in scan.skipped):
        return False
    with ZipFile(file) as archive:
        members = [name for name in archive.namelist() if not name.endswith(("/", ".json"))]
    return len(members) == sum(one.suffix != ".json" for one in read)


def _contains_openings(path: Path, openings: Openings) -> bool:
    """Check whether a file holds the first words of one of the messages, in any quoting."""
    with ExitStack() as cleanup, suppress(InputError):
        return any(_file_contains(file, openings) for file in files_at(path, cleanup))
    return False


def _file_contains(file: File, openings: Openings) -> bool:
    lengths, tail = {len(opening) for opening in openings}, ""
    with suppress(InputError), file.text(errors="replace") as text:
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
