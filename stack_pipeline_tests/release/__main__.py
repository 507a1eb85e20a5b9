"""Stores a workspace of the present format: `python -m stack_pipeline_tests.release`."""

from stack_pipeline.store.db.schema import MIGRATIONS
from stack_pipeline_tests.release.workspaces import FOLDER, pack

pack(FOLDER / f"{len(MIGRATIONS)}.zip", FOLDER.parents[1] / "data" / "sample.jsonl")
