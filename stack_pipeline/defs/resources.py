"""The assets' resources: the current run, and the workspace's database."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from stack_pipeline.defs import liveness
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.db.database import Connection, Database
from stack_pipeline.store.results.frames import asset_frame
from stack_pipeline.store.workspace import Workspace

# Our own runs carry this tag and do only what is pending. Any other run redoes the days it names.
LAUNCHER_TAG = "stacks/launcher"
WORKSPACE_TAG = "stacks/workspace"  # on a run that has taken its `liveness` lock there
LOCKED_TAG = "stacks/locked"  # the run that took it, as a re-execution gets a copy of all tags
RUN_TAG = "stacks/run"  # the id in `stacks status`, which the runs of one command share
_BACKFILL_TAG = "dagster/backfill"
_WAIT_FOR_OTHER_RUN_SECONDS = 3600


@dataclass
class Session:
    """What the steps of one Dagster run share."""

    workspace: Workspace
    start: Callable[[], Run]
    started: Run | None = None

    def run(self) -> Run:
        """Return the analysis. The first call waits for the writer's lock, which is then kept."""
        self.started = self.started or self.start()
        return self.started


class RunOptions(dg.Config):
    full: bool = Field(default=False, description="Analyse every day again.")
    max_cost: float | None = Field(default=None, ge=0, description="Stop before so many dollars.")


class RunResource(dg.ConfigurableResource[Session]):
    """Holds the workspace's writer lock, the loaded models and the run's record."""

    workspace: str
    options: RunOptions = RunOptions()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Session]:
        assert context.run and context.instance
        workspace, selection = Workspace(Path(self.workspace)), context.run.asset_selection
        stages = [name for name in STAGES if not selection or dg.AssetKey(name) in selection]
        name = _record_id(context.instance, context.run)

        def start() -> Run:
            held.enter_context(workspace.writing(_WAIT_FOR_OTHER_RUN_SECONDS))
            run = Run(workspace, run_id=name, stages=stages, **self.options.model_dump())
            held.callback(run.end)
            return run

        with ExitStack() as held:
            workspace.create()
            held.enter_context(liveness.holding(workspace, context.run.run_id))
            tags = {WORKSPACE_TAG: self.workspace, LOCKED_TAG: context.run.run_id}
            context.instance.add_run_tags(context.run.run_id, tags)
            yield Session(workspace, start)


def _record_id(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    """Return the run's id in `stacks status`. The runs of a backfill share that of the first."""
    if not (backfill := run.tags.get(_BACKFILL_TAG)):
        return run.run_id
    its_runs = dg.RunsFilter(tags={_BACKFILL_TAG: backfill})
    return instance.get_run_records(its_runs, limit=1, ascending=True)[0].dagster_run.run_id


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
        name, keys = context.asset_key.path[0], None
        if context.has_asset_partitions:
            keys = context.asset_partition_keys
        elif name == "archive" and context.has_partition_key:  # Its messages have days too.
            keys = [context.partition_key]
        days = None if keys is None else map(date.fromisoformat, keys)
        with self.duckdb.get_connection() as connection:
            frame = asset_frame(connection, name, days)
        return frame[context.definition_metadata.get("columns", frame.columns)]

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise TypeError("only the stages write to the workspace; use another IO manager")
