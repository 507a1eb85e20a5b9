"""What the assets are given: the run that they are part of, and the workspace's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.storage.db_io_manager import DbIOManager, DbTypeHandler
from dagster_duckdb import DuckDBIOManager, DuckDBResource
from dagster_duckdb.io_manager import DuckDbClient
from pydantic import Field

from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.db.database import Connection, Database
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
    """Read-only, and in the workspace's queue, so that it never makes a run or a page fail."""

    @contextmanager
    def get_connection(self) -> Iterator[Connection]:
        with Database(Path(self.database)).read() as connection:
            yield connection


class Frames(DuckDBIOManager):
    """Hands an asset's partitions to a downstream asset as a data frame, through that queue."""

    @staticmethod
    def type_handlers() -> list[DbTypeHandler[Any]]:
        return [_FrameHandler()]

    def create_io_manager(self, context: dg.InitResourceContext) -> DbIOManager:
        class QueuedClient(DuckDbClient):
            connect: Any = staticmethod(lambda *_: Database(Path(self.database)).read())

        # With no database named, a table is looked up in the one that is attached.
        return DbIOManager(
            db_client=QueuedClient(),
            type_handlers=self.type_handlers(),
            database="",
            schema="assets",
        )


class _FrameHandler(DbTypeHandler[Any]):
    @property
    def supported_types(self) -> list[type]:
        from pandas import DataFrame

        return [DataFrame]

    def load_input(self, context: dg.InputContext, table_slice: Any, connection: Connection) -> Any:
        return connection.execute(DuckDbClient.get_select_statement(table_slice)).df()

    def handle_output(self, *_: Any, **__: Any) -> None:
        raise TypeError("only the stages write to the workspace; use another IO manager")
