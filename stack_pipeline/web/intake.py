"""Takes in messages and uploads. While the workspace is busy, they wait in its inbox."""

import json
import os
import re
import shutil
import weakref
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from uuid import uuid4

from fastapi import UploadFile

from stack_pipeline.core.errors import AmbiguousDatesError, BusyError, InputError
from stack_pipeline.core.private import make_tree_private
from stack_pipeline.core.scratch import scratch_folder
from stack_pipeline.ingest.formats.generic.nesting import with_visibility
from stack_pipeline.ingest.importing import import_paths, import_records
from stack_pipeline.ingest.parsing.files import files_at, on_disk
from stack_pipeline.ingest.parsing.times import read_date
from stack_pipeline.ingest.report import ImportReport
from stack_pipeline.store.workspace import Workspace

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\ud800-\udfff<>:"|?*]')
_NAME_BYTES = 180


@dataclass(frozen=True)
class UploadResult:
    report: ImportReport | None  # None while it waits in the inbox


class PendingUpload:
    """An upload that waits for the user to choose its date order, in files with no name."""

    def __init__(
        self, uploads: Sequence[UploadFile], timezone: str, error: AmbiguousDatesError
    ) -> None:
        self.files = [UploadFile(self._copy(one), filename=one.filename) for one in uploads]
        self.timezone, self.error = timezone, error

    def readings(self) -> dict[str, date | None]:
        """Return the ambiguous date as it reads in each order."""
        return {order: read_date(self.error.example, order) for order in ("dmy", "mdy")}

    def _copy(self, upload: UploadFile) -> BinaryIO:
        copy = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        upload.file.seek(0)
        shutil.copyfileobj(upload.file, copy)
        copy.seek(0)
        return copy


def parse_records(body: bytes) -> list[dict[str, Any]]:
    """Parse one record, a list of them, `{"messages": [...]}`, or JSON lines."""
    try:
        text = body.decode("utf-8-sig")
        try:
            value = json.loads(text, parse_constant=lambda _: None)
        except json.JSONDecodeError as error:
            if not error.msg.startswith("Extra data"):
                raise
            lines = filter(str.strip, text.split("\n"))
            value = [json.loads(line, parse_constant=lambda _: None) for line in lines]
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON or JSON lines in UTF-8: {error}") from None
    holder = value if isinstance(value, dict) and "messages" in value else {}
    if isinstance(value, dict):
        value = value.get("messages", [value])
    if not isinstance(value, list) or not all(isinstance(record, dict) for record in value):
        raise InputError("the body must be a record with named fields, or a list of them")
    return with_visibility(value, holder)


def import_or_queue_records(
    workspace: Workspace, records: Sequence[Mapping[str, Any]]
) -> ImportReport | None:
    """Import the records, or queue them in the inbox and return None if the workspace is busy.

    An import reads before it writes, so what is queued is known to be readable.
    """
    try:
        return import_records(workspace, records)
    except BusyError:
        with _scratch(workspace) as folder:
            file = folder / "messages.jsonl"
            with file.open("w", encoding="utf-8") as lines:
                lines.writelines(json.dumps(record) + "\n" for record in records)
                lines.flush()
                os.fsync(lines.fileno())  # The sender is about to be told that we have them.
            _queue(workspace, file)
        return None


def import_or_queue_files(
    workspace: Workspace, uploads: Sequence[UploadFile], timezone: str = "", date_order: str = ""
) -> ImportReport | None:
    """Import the files of one upload as one folder, or queue them and return None."""
    changes_zone = timezone not in ("", workspace.settings.timezone)
    if changes_zone:
        workspace.change_settings({"timezone": timezone})
    with _scratch(workspace) as scratch:
        folder = scratch / "upload"
        saved = [_save(upload, folder) for upload in uploads]

        def as_uploaded(text: str) -> str:
            return text.replace(f"{folder}{os.sep}", "").replace(f"{scratch}{os.sep}", "")

        try:
            paths = saved if len(saved) == 1 else [folder]
            report = import_paths(workspace, paths, date_order or None)
            skipped = report.skipped_files + (_ignored_files(folder, saved) if saved[1:] else [])
            return replace(report, skipped_files=list(map(as_uploaded, skipped)))
        except AmbiguousDatesError as error:
            raise AmbiguousDatesError(as_uploaded(error.source), error.example) from None
        except InputError as error:
            raise InputError(as_uploaded(str(error))) from None
        except BusyError:
            if changes_zone or date_order:  # The inbox would lose these choices.
                raise
            _queue(workspace, folder)
            return None


def _ignored_files(folder: Path, saved: Sequence[Path]) -> list[str]:
    """Return the uploaded files that an import silently skips as a folder's attachments."""
    with ExitStack() as cleanup:
        found = [file.path for file in files_at(folder, cleanup)]
    opened = {place for path in found for place in (path, *path.parents)}
    chosen = (on_disk(file).path for file in saved)
    return [str(path) for path in chosen if path not in opened and path.suffix.lower() != ".gz"]


def _save(upload: UploadFile, folder: Path) -> Path:
    # The name matters, as some formats have their channel or date there. Its folders do not.
    name = _NOT_IN_A_NAME.sub("_", re.split(r"[/\\]", upload.filename or "")[-1])
    name = name.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(". ") or "export"
    file = folder / name
    if file.exists():
        file = folder / uuid4().hex / name
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy)
    return file


def _scratch(workspace: Workspace) -> AbstractContextManager[Path]:
    # On the inbox's own disk, so that queueing is one rename. Imports skip names with a dot.
    workspace.create()
    return scratch_folder(workspace.inbox)


def _queue(workspace: Workspace, entry: Path) -> None:
    # The inbox is read in order of name, and an edit must follow its original.
    arrival = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid4().hex[:6]}"
    make_tree_private(entry).rename(workspace.inbox / f"{arrival}-{entry.name}")
