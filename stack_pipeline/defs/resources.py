"""What the assets are given: the workspace's database, and the run that they are part of."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

from stack_pipeline.ingest.importing import import_inbox
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.db.database import Connection, Database
from stack_pipeline.store.workspace import Workspace

# Our own runs carry this tag and do only what is pending. Any other run redoes the days it names.
LAUNCHER_TAG = "stacks/launcher"
WORKSPACE_TAG = "stacks/workspace"
_WAIT_FOR_OTHER_RUN_SECONDS = 3600


class QueuedDuckDB(DuckDBResource):
    """Read-only, and in the workspace's queue, so that it never makes a run or a page fail."""

    @contextmanager
    def get_connection(self) -> Iterator[Connection]:
        with Database(Path(self.database)).read() as connection:
            yield connection


def run_resource(root: Path) -> dg.ResourceDefinition:
    @dg.resource(description="Holds the workspace's writer lock and keeps the run's record.")
    def run(context: dg.InitResourceContext) -> Iterator[Run]:
        # Opened anew, as the settings may have changed since the definitions were loaded.
        workspace = Workspace(root)
        dagster_run = context.run
        selection = dagster_run and dagster_run.asset_selection
        names = {key.to_user_string() for key in selection} if selection else STAGES.keys()
        if dagster_run and context.instance:
            context.instance.add_run_tags(dagster_run.run_id, {WORKSPACE_TAG: str(root)})
        with workspace.writing(_WAIT_FOR_OTHER_RUN_SECONDS):
            if dagster_run and LAUNCHER_TAG in dagster_run.tags and context.log:
                context.log.info(f"Inbox: {import_inbox(workspace).describe()}")
            run_id = dagster_run.run_id if dagster_run else None
            with Run(workspace, run_id=run_id, stages=names & STAGES.keys()) as current:
                yield current

    return run
