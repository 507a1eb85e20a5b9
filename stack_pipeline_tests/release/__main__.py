"""Pins the present state as a release: `python -m stack_pipeline_tests.release`."""

import os
import tempfile
from pathlib import Path

from stack_pipeline.store.db.schema import MIGRATIONS
from stack_pipeline_tests.release.names import offered
from stack_pipeline_tests.release.workspaces import FOLDER, pack, unpack

os.environ["LOGNAME"] = "reader"
pack(FOLDER / f"{len(MIGRATIONS)}.zip", FOLDER.parents[1] / "data" / "sample.jsonl")
with tempfile.TemporaryDirectory() as scratch:
    unpack(FOLDER / "6.zip", scratch)
    names = offered(Path(scratch))
(FOLDER / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))
