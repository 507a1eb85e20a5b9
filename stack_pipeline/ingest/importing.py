"""Brings exports into a workspace: read everything first, then change the archive at once."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Item
from stack_pipeline.core.private import make_tree_private
from stack_pipeline.core.scratch import scratch_folder
from stack_pipeline.ingest import detection
from stack_pipeline.ingest.formats.generic import records as generic
from stack_pipeline.ingest.parsing.files import files_at
from stack_pipeline.ingest.parsing.times import DATE_ORDERS
from stack_pipeline.ingest.renaming import Renamings
from stack_pipeline.ingest.staging import Spool
from stack_pipeline.store.archive import identity as archive
from stack_pipeline.store.archive import places, set_aside
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.merge import merging, twins
from stack_pipeline.store.workspace import Workspace

SETTLE_SECONDS = 1.0  # An inbox entry that changes within this time is still being copied.
_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp", ".filepart", ".swp", "~")
_NOT_WAITING = ("imported", "failed", "thumbs.db", "desktop.ini")
_QUEUED = re.compile(r"\d{8}T\d{12}-[0-9a-f]{6}-(messages\.jsonl|upload)")  # by the web app


@dataclass(slots=True)
class ImportReport:
    new: int = 0
    known: int = 0
    edited: int = 0
    deleted: int = 0
    restored: int = 0  # after a sync had taken them for deleted
    moved: int = 0  # to another channel, thread or date
    set_aside: int = 0
    forgotten: int = 0  # skipped, because the user had them forgotten
    skipped_files: list[str] = field(default_factory=list)  # in a folder or zip, and not chat
    failures: list[str] = field(default_factory=list)  # of inbox entries, one line each

    def __add__(self, other: "ImportReport") -> "ImportReport":
        return ImportReport(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def describe(self) -> str:
        rest = {
            "already known": self.known,
            "edited": self.edited,
            "deleted": self.deleted,
            "restored": self.restored,
            "moved": self.moved,
            "skipped as forgotten": self.forgotten,
            "set aside (see `stacks set-aside`)": self.set_aside,
            "not imported (see inbox/failed)": len(self.failures),
        }
        counts = [f"{number:,} {what}" for what, number in rest.items() if number]
        return ", ".join([f"{self.new:,} new message{'s' * (self.new != 1)}", *counts]) + "."


def import_paths(
    workspace: Workspace, paths: Sequence[Path], date_order: str | None = None
) -> ImportReport:
    """Import files, folders and archives. If one is refused, none is imported."""
    if not paths:
        return ImportReport()
    with spooled(workspace, paths, date_order) as (spool, skipped):
        return _store_in_turn(workspace, spool) + ImportReport(skipped_files=skipped)


def import_records(workspace: Workspace, records: Sequence[Mapping[str, Any]]) -> ImportReport:
    """Import generic records that are already in memory."""
    if not records:
        return ImportReport()
    numbered = [(f"record {number}", record) for number, record in enumerate(records, start=1)]
    with _spool(workspace) as spool:
        with spool:
            spool.add("records", generic.read(lambda: numbered, "records", None))
        if not spool.posts:
            raise InputError(f"no message could be read; {spool.last_reason}")
        return _store_in_turn(workspace, spool)


def import_items(
    workspace: Workspace,
    source: str,
    items: Sequence[Item],
    also: Callable[[Connection], None],
) -> ImportReport:
    """Import what a connector fetched. `also` writes in the same transaction."""
    with _spool(workspace) as spool:
        with spool:
            spool.add(source, iter(items))
        return _store(workspace, spool, also, is_live=True)


def inbox_files(workspace: Workspace) -> list[Path]:
    """The files and folders that wait in the inbox, by name."""
    entries = sorted(workspace.inbox.iterdir()) if workspace.inbox.is_dir() else []
    # Firefox makes an empty file under the final name, beside the one that it is filling.
    unfinished = {entry.stem for entry in entries if entry.name.lower().endswith(_UNFINISHED)}
    return [
        entry
        for entry in entries
        if not entry.name.startswith((".", "~$"))
        and not entry.name.lower().endswith(_UNFINISHED)
        and entry.name.lower() not in _NOT_WAITING
        and entry.name not in unfinished
    ]


def import_inbox(workspace: Workspace, date_order: str | None = None) -> ImportReport:
    """Import each waiting entry by itself, and move it to `imported` or `failed`."""
    report = ImportReport()
    if not inbox_files(workspace):
        return report
    with workspace.writing():
        states = {entry: _state(entry) for entry in inbox_files(workspace)}
        newest = max((changed for state in states.values() for *_, changed in state), default=0)
        time.sleep(min(max(newest + SETTLE_SECONDS - time.time(), 0), SETTLE_SECONDS))
        for entry, state in states.items():
            if state and _state(entry) == state:
                report += _consume(workspace, entry, state, date_order)
    return report


@contextmanager
def spooled(
    workspace: Workspace, paths: Sequence[Path], date_order: str | None = None
) -> Iterator[tuple[Spool, list[str]]]:
    """All the chat at the paths, and the names of the files that are not chat."""
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"--date-order must be one of {', '.join(DATE_ORDERS)}")

    def stored(first: datetime, last: datetime) -> dict[str, archive.Known]:
        with workspace.database.read() as connection:
            return archive.named_by_files(connection, first, last)

    renamings = Renamings(workspace.settings.zone, stored)
    with _spool(workspace) as spool:
        with spool:
            skipped = [name for path in paths for name in _read(path, spool, renamings, date_order)]
        if any(one.startswith(twins.TELEGRAM) for one in spool.conversations):
            with workspace.database.read() as connection:
                homes = twins.homes(connection, spool.posts_file)
            if homes:
                spool.rehome(homes)
        yield spool, skipped


def _consume(
    workspace: Workspace, entry: Path, state: object, date_order: str | None
) -> ImportReport:
    try:
        if not (entry.is_file() or entry.is_dir()):  # Reading a pipe would wait for ever.
            raise InputError(f"{entry}: neither a file nor a folder, nor a link to one")
        with spooled(workspace, [entry], date_order) as (spool, skipped):
            if _state(entry) != state:
                return ImportReport()
            report = _store(workspace, spool) + ImportReport(skipped_files=skipped)
    except InputError as error:
        if _state(entry) != state:
            return ImportReport()
        moved = _move(entry, workspace.inbox / "failed")
        cause_file(moved).touch(0o600)
        cause_file(moved).write_text(f"{error}\n", encoding="utf-8", errors="replace")
        return ImportReport(failures=[str(error)])
    if _QUEUED.fullmatch(entry.name):  # Our own copy, which would only outlive its messages.
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    elif _state(entry) == state:
        _move(entry, workspace.inbox / "imported")
    return report


def _read(path: Path, spool: Spool, renamings: Renamings, date_order: str | None) -> list[str]:
    posts, unusable = spool.posts, spool.set_aside
    skipped, refusals = [], []
    with ExitStack() as cleanup:
        files = files_at(path, cleanup)
        for file, export in detection.exports(files, date_order, spool.zone):
            if export is None or export.refusal:
                skipped.append(str(file))
                refusals += [file.error(export.refusal)] if export else []
            elif export.may_be_renamed:
                spool.add(str(file), renamings.followed(export.items))
            else:
                spool.add(str(file), export.items)
        if spool.posts > posts:
            return skipped
        if refusals:
            raise refusals[0]
        if spool.set_aside > unusable:
            raise InputError(f"{path}: no message could be read; {spool.last_reason}")
        raise detection.nothing_read(path, files)


@contextmanager
def _spool(workspace: Workspace) -> Iterator[Spool]:
    with scratch_folder() as folder:
        yield Spool(folder, workspace.settings.zone)


def _store_in_turn(workspace: Workspace, spool: Spool) -> ImportReport:
    """What had to queue came first, so it goes in first and cannot have the last word."""
    with workspace.writing():
        for entry in inbox_files(workspace):
            if _QUEUED.fullmatch(entry.name):
                _consume(workspace, entry, _state(entry), None)
        return _store(workspace, spool)


def _store(
    workspace: Workspace,
    spool: Spool,
    also: Callable[[Connection], None] | None = None,
    is_live: bool = False,
) -> ImportReport:
    with workspace.writing():
        workspace.save_settings()
        with workspace.database.write() as connection:
            # The setting may have changed since the spool's days were worked out.
            archive.apply_timezone(connection, spool.zone)
            outcomes = merging.merge(connection, spool.posts_file, is_live)
            if spool.set_aside:
                set_aside.add(connection, spool.set_aside_file)
            places.note(connection, spool.places, is_live)
            if also:
                also(connection)
    return ImportReport(
        new=outcomes["new"],
        known=outcomes["known"],
        edited=outcomes["edited"],
        deleted=outcomes["deleted"],
        restored=outcomes["restored"],
        moved=outcomes["moved"],
        set_aside=spool.set_aside + outcomes["orphaned"] + outcomes["postponed"],
        forgotten=outcomes["forgotten"],
    )


def _state(entry: Path) -> list[tuple[Path, int, float]]:
    """What changes while an entry is being copied. Empty if it has gone."""
    try:
        paths = [entry, *sorted(entry.rglob("*"))] if entry.is_dir() else [entry]
        stats = [(path, os.lstat(path)) for path in paths]
    except FileNotFoundError:
        return []
    return [(path, stat.st_size, stat.st_mtime) for path, stat in stats]


def _move(entry: Path, folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    names = (f"{entry.stem} ({n}){entry.suffix}" if n > 1 else entry.name for n in count(1))
    targets = (folder / name for name in names)
    free = (t for t in targets if not (os.path.lexists(t) or cause_file(t).exists()))
    return make_tree_private(entry.rename(next(free)))


def cause_file(entry: Path) -> Path:
    """Where it says why an entry of `inbox/failed` was not imported."""
    return entry.with_name(f"{entry.name}.error.txt")
