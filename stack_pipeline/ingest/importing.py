"""Imports exports into a workspace. It reads everything first, then writes one transaction."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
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
from stack_pipeline.ingest.parsing.html import NestingError
from stack_pipeline.ingest.parsing.times import DATE_ORDERS
from stack_pipeline.ingest.renaming import RenameDetector
from stack_pipeline.ingest.report import ImportReport
from stack_pipeline.ingest.staging import Spool
from stack_pipeline.ingest.unread import Tally
from stack_pipeline.store.archive import identity as archive
from stack_pipeline.store.archive import places, set_aside
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.merge import merging
from stack_pipeline.store.merge.joining.joining import save_joins
from stack_pipeline.store.workspace import Workspace

SETTLE_SECONDS = 1.0  # An inbox entry that changes within this time is still being copied.
_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp", ".filepart", ".swp", "~")
_IGNORED_NAMES = ("imported", "failed", "thumbs.db", "desktop.ini")
_QUEUED = re.compile(r"\d{8}T\d{12}-[0-9a-f]{6}-(messages\.jsonl|upload)")  # by the web app


def import_paths(
    workspace: Workspace,
    paths: Sequence[Path],
    date_order: str | None = None,
    encoding: str | None = None,
) -> ImportReport:
    """Import files, folders and archives. If one is refused, none is imported."""
    if not paths:
        return ImportReport()
    with spooled(workspace, paths, date_order, encoding) as (spool, report):
        return _store_after_queue(workspace, spool) + report


def import_records(workspace: Workspace, records: Sequence[Mapping[str, Any]]) -> ImportReport:
    """Import generic records that are already in memory."""
    if not records:
        return ImportReport()
    numbered = [(f"record {number}", record) for number, record in enumerate(records, start=1)]
    with _spool(workspace) as spool:
        with spool:
            tally = spool.add("records", generic.read(lambda: numbered, "records", None))
        if not spool.posts:
            raise InputError(f"no message could be read; {spool.last_reason}")
        if tally.refusal:
            raise InputError(tally.refusal)
        return _store_after_queue(workspace, spool) + ImportReport.of_unread([tally])


def import_items(
    workspace: Workspace,
    source: str,
    items: Sequence[Item],
    also: Callable[[Connection], None],
) -> ImportReport:
    """Import what a connector fetched. `also` is called in the same transaction."""
    with _spool(workspace) as spool:
        with spool:
            tally = spool.add(source, iter(items))
        # A sync goes on from its cursor, so it keeps even a batch that is mostly blank.
        return _store(workspace, spool, also, is_live=True) + ImportReport.of_unread(
            [replace(tally, blank=0)]
        )


def inbox_files(workspace: Workspace) -> list[Path]:
    """List the files and folders that wait in the inbox, sorted by name."""
    entries = sorted(workspace.inbox.iterdir()) if workspace.inbox.is_dir() else []
    # Firefox makes an empty file under the final name, beside the one that it is filling.
    unfinished = {entry.stem for entry in entries if entry.name.lower().endswith(_UNFINISHED)}
    return [
        entry
        for entry in entries
        if not entry.name.startswith((".", "~$"))
        and not entry.name.lower().endswith(_UNFINISHED)
        and entry.name.lower() not in _IGNORED_NAMES
        and entry.name not in unfinished
    ]


def failed_files(workspace: Workspace) -> list[Path]:
    """List the entries of the inbox that were refused, and that the user has not removed since."""
    return [one for one in (workspace.inbox / "failed").glob("*") if cause_file(one).exists()]


def import_inbox(
    workspace: Workspace, date_order: str | None = None, encoding: str | None = None
) -> ImportReport:
    """Import each waiting entry by itself, and move it to `imported` or `failed`."""
    report = ImportReport()
    if not inbox_files(workspace):
        return report
    _check_options(date_order, encoding)
    with workspace.writing():
        states = {entry: _snapshot(entry) for entry in inbox_files(workspace)}
        newest = max((changed for state in states.values() for *_, changed in state), default=0)
        time.sleep(min(max(newest + SETTLE_SECONDS - time.time(), 0), SETTLE_SECONDS))
        for entry, state in states.items():
            if state and _snapshot(entry) == state:
                report += _import_entry(workspace, entry, state, date_order, encoding)
    return report


@contextmanager
def spooled(
    workspace: Workspace,
    paths: Sequence[Path],
    date_order: str | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[Spool, ImportReport]]:
    """Read the chat at the paths into a spool. The report has only its remarks on the files."""
    _check_options(date_order, encoding)

    def stored(first: datetime, last: datetime) -> dict[str, archive.KnownConversation]:
        with workspace.database.read() as connection:
            return archive.named_by_files(connection, first, last)

    renames = RenameDetector(workspace.settings.zone, stored)
    with _spool(workspace) as spool:
        with spool:
            reports = [_read_path(path, spool, renames, date_order, encoding) for path in paths]
        report = sum(reports, ImportReport())
        if mostly_blank := {one.file for one in report.unread_in if one.refusal}:
            spool.drop_blanks(mostly_blank)
        yield spool, report


def _check_options(date_order: str | None, encoding: str | None) -> None:
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"--date-order must be one of {', '.join(DATE_ORDERS)}")
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(f"--encoding takes a name such as cp1252, not {encoding!r}") from None


def _import_entry(
    workspace: Workspace,
    entry: Path,
    state: object,
    date_order: str | None = None,
    encoding: str | None = None,
) -> ImportReport:
    """Import one inbox entry and move it away. An entry that is still changing is left alone."""
    try:
        if not (entry.is_file() or entry.is_dir()):  # Reading a pipe would wait for ever.
            raise InputError(f"{entry}: neither a file nor a folder, nor a link to one")
        with spooled(workspace, [entry], date_order, encoding) as (spool, report):
            if _snapshot(entry) != state:
                return ImportReport()
            report += _store(workspace, spool)
    except InputError as error:
        if _snapshot(entry) != state:
            return ImportReport()
        moved = _move(entry, workspace.inbox / "failed")
        cause_file(moved).touch(0o600)
        cause_file(moved).write_text(f"{error}\n", encoding="utf-8", errors="replace")
        return ImportReport(failures=[str(error)])
    if _QUEUED.fullmatch(entry.name):  # Our own copy, which would only outlive its messages.
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    elif _snapshot(entry) == state:
        _move(entry, workspace.inbox / "imported")
    return report


def _read_path(
    path: Path, spool: Spool, renames: RenameDetector, date_order: str | None, encoding: str | None
) -> ImportReport:
    """Add the chat at one path to the spool. Raise if it has no message, or mostly blank ones."""
    posts, unusable = spool.posts, spool.set_aside
    report, refusals, tallies = ImportReport(), [], []
    with ExitStack() as cleanup:
        files = files_at(path, cleanup, encoding)
        for file, export in detection.exports(files, date_order, spool.zone):
            if export is None or export.refusal:
                report.skipped_files.append(str(file))
                refusals += [file.error(export.refusal)] if export else []
                continue
            items = renames.apply(export.items) if export.may_be_renamed else export.items
            code_page = None if file.encoding.startswith("utf") else file.encoding
            if code_page and not encoding:
                report.guessed_encodings.append(f"{file.path.name} as {code_page}")
            try:
                tally = spool.add(str(file), items, code_page)
            except NestingError as error:
                raise file.error(str(error)) from None
            tallies.append(replace(tally, likely_cause=export.cause_of_blanks))
        if (whole := sum(tallies, Tally())).refusal:
            most = f" (most are in {Path(whole.file).name})" * (len(tallies) > 1)
            raise InputError(f"{path}: {whole.refusal}{most}")
        if spool.posts > posts:
            return report + ImportReport.of_unread(tallies)
        if refusals:
            raise refusals[0]
        if spool.set_aside > unusable:
            raise InputError(f"{path}: no message could be read; {spool.last_reason}")
        raise detection.no_messages_error(path, files)


@contextmanager
def _spool(workspace: Workspace) -> Iterator[Spool]:
    with scratch_folder() as folder:
        yield Spool(folder, workspace.settings.zone)


def _store_after_queue(workspace: Workspace, spool: Spool) -> ImportReport:
    """Import what the web app queued, then the spool, so that the later one wins."""
    with workspace.writing():
        for entry in inbox_files(workspace):
            if _QUEUED.fullmatch(entry.name):
                _import_entry(workspace, entry, _snapshot(entry))
        return _store(workspace, spool)


def _store(
    workspace: Workspace,
    spool: Spool,
    also: Callable[[Connection], None] | None = None,
    is_live: bool = False,
) -> ImportReport:
    """Merge the spool into the archive in one transaction, and count the outcomes."""
    with workspace.writing():
        workspace.save_settings()
        with workspace.database.write() as connection:
            # The setting may have changed since the spool's days were worked out.
            archive.apply_timezone(connection, spool.zone)
            outcomes, joined = merging.merge(connection, spool.posts_file, is_live)
            if spool.set_aside:
                set_aside.add(connection, spool.set_aside_file)
            places.save_privacy(connection, spool.places, is_live)
            save_joins(connection, joined)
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
        joined=joined.remarks,
    )


def _snapshot(entry: Path) -> list[tuple[Path, int, float]]:
    """Return the sizes and times of an entry's files. The list is empty if it has gone."""
    try:
        paths = [entry, *sorted(entry.rglob("*"))] if entry.is_dir() else [entry]
        stats = [(path, os.lstat(path)) for path in paths]
    except FileNotFoundError:
        return []
    return [(path, stat.st_size, stat.st_mtime) for path, stat in stats]


def _move(entry: Path, folder: Path) -> Path:
    """Move an entry into a folder under a free name, and return its new path."""
    folder.mkdir(mode=0o700, exist_ok=True)
    names = (f"{entry.stem} ({n}){entry.suffix}" if n > 1 else entry.name for n in count(1))
    targets = (folder / name for name in names)
    free = (t for t in targets if not (os.path.lexists(t) or cause_file(t).exists()))
    return make_tree_private(entry.rename(next(free)))


def cause_file(entry: Path) -> Path:
    """Return the path of the file that says why an entry of `inbox/failed` failed."""
    return entry.with_name(f"{entry.name}.error.txt")
