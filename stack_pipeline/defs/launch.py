"""Starts a run from the command line or the web app."""

from collections.abc import Callable

from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.results.runs import RunRecord
from stack_pipeline.store.workspace import Workspace


def launch_run(
    workspace: Workspace,
    full: bool = False,
    max_cost: float | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    run_id: str | None = None,
) -> RunRecord:
    """Analyse what is pending, or everything. It raises if the run fails."""
    with workspace.writing(), Run(workspace, run_id=run_id, full=full, max_cost=max_cost) as run:
        if run.plan.days:
            run.work_ahead()
            # Importing Dagster takes longer than all the rest of a run with nothing new.
            from stack_pipeline.defs.in_process import execute

            run.on_progress = on_progress
            execute(run)
    return run.record
