"""The assets' resources: the current run, and the workspace's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.db.database import Connection, Database
from stack_pipeline.store.results import analysis
from stack_pipeline.store.workspace import Workspace

# Our own runs carry this tag and do only what is pending. Any other run redoes the days it names.
LAUNCHER_TAG = "stacks/launcher"
WORKSPACE_TAG = "stacks/workspace"  # on a run that holds this workspace's lock, or waits for it
RUN_TAG = "stacks/run"  # the id in `stacks status`, which the runs of one command share
_WAIT_FOR_OTHER_RUN_SECONDS = 3600


class RunOptions(dg.Config):
    full: bool = Field(default=False, description="Analyse every day again.")
    max_cost: float | None = Field(default=None, ge=0, description="Stop before so many dollars.")


class RunResource(dg.ConfigurableResource[Run]):
    """Holds the workspace's writer lock, the loaded models and the run's record."""

    workspace: str
    options: RunOptions = RunOptions()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Run]:
        assert context.run and context.instance
        workspace, selection = Workspace(Path(self.workspace)), context.run.asset_selection
        stages = [name for name in STAGES if not selection or dg.AssetKey(name) in selection]
        context.instance.add_run_tags(context.run.run_id, {WORKSPACE_TAG: self.workspace})
        with workspace.writing(_WAIT_FOR_OTHER_RUN_SECONDS):
            options = self.options.model_dump()
            run = Run(workspace, run_id=context.run.run_id, stages=stages, **options)
            try:
                yield run
            finally:
                run.end()


class QueuedDuckDB(DuckDBResource):
    """A read-only connection that waits in the workspace's queue, so that it fails no writer."""

    @contextmanager
    def get_connection(self) -> Iterator[Connection]:
        with self._queued.read() as connection:
            yield connection

    @cached_property
    def _queued(self) -> Database:
        return Database(Path(self.database))


class Frames(dg.ConfigurableIOManager):
    """Hands an asset's partitions to a downstream asset as a data frame."""

    duckdb: dg.ResourceDependency[DuckDBResource]

    def load_input(self, context: dg.InputContext) -> object:
        keys = context.asset_partition_keys if context.has_asset_partitions else None
        days = None if keys is None else map(date.fromisoformat, keys)
        with self.duckdb.get_connection() as connection:
            frame = analysis.asset_frame(connection, context.asset_key.path[0], days)
        return frame[context.definition_metadata.get("columns", frame.columns)]

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise TypeError("only the stages write to the workspace; use another IO manager")
