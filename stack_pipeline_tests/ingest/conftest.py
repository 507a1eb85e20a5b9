import io
import json
from datetime import datetime
from functools import partial
from pathlib import PurePosixPath
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from stack_pipeline.ingest import detection
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.renaming import RenameDetector
from stack_pipeline.ingest.staging import Spool
from stack_pipeline_tests.ingest.exports import archived, as_bytes, with_empty_archive, write


@pytest.fixture
def parse(tmp_path):
    """As `read`, but quick: it stops before the database, and gives the posts in file order."""

    def run(files, zone="UTC", date_order=None):
        opened = [
            File(PurePosixPath(tmp_path, name), partial(io.BytesIO, as_bytes(content)))
            for name, content in files.items()
        ]
        renames = RenameDetector(ZoneInfo(zone), lambda first, last: {})
        with Spool(tmp_path, ZoneInfo(zone)) as spool:
            for file, export in detection.exports(opened, date_order, ZoneInfo(zone)):
                if export and export.may_be_renamed:
                    spool.add(str(file), renames.apply(export.items))
                elif export:
                    spool.add(str(file), export.items)
        rows = map(json.loads, spool.posts_file.read_bytes().splitlines())
        return [
            SimpleNamespace(**row | {"created_at": datetime.fromisoformat(row["created_at"])})
            for row in rows
        ]

    return run


@pytest.fixture
def read(workspace, tmp_path):
    """Writes files into a folder, imports it, and gives the archive's messages."""
    with_empty_archive(workspace)

    def run(files, zone="UTC", date_order=None):
        workspace.change_settings({"timezone": zone})
        run.report = import_paths(workspace, [write(tmp_path / "export", files)], date_order)
        return archived(workspace)

    return run
