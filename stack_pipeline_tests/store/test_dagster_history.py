import sqlite3
from contextlib import closing

import dagster as dg

from stack_pipeline.defs.home import dagster_home
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.chat import record


@dg.asset
def summaries():
    """As the first release described a day."""
    titles = dg.MetadataValue.json(["All about quixotry"])
    return dg.MaterializeResult(metadata={"stacks summarised": 3, "top titles": titles})


@dg.asset(deps=[summaries])
def failing():
    raise ValueError(f"cannot read {'QUIXOTRY'.lower()}")


@dg.asset
def refusing():
    raise dg.Failure(f"the server said {'QUIXOTRY'.lower()}")


def holding(home):
    return [file for file in home.rglob("*.*") if b"quixotry" in file.read_bytes()]


def test_old_text_leaves_dagsters_history_while_it_is_in_use(workspace):
    import_records(workspace, [record("a", 0)])
    home = dagster_home(workspace)
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with (
        dg.DagsterInstance.from_config(str(home)) as instance,
        closing(sqlite3.connect(home / "history/runs/index.db")) as daemon,
    ):
        assert daemon.execute("SELECT count(*) FROM event_logs").fetchall() == [(0,)]
        run = dg.materialize(
            [summaries, failing, refusing],
            instance=instance,
            run_config=quiet,
            raise_on_error=False,
        )
        events = len(instance.all_logs(run.run_id))
        assert holding(home)

        forget(workspace, find_subject(workspace, message="a")[0])

        assert holding(home) == []
        assert daemon.execute("SELECT count(*) FROM asset_keys").fetchall() == [(3,)]
        assert len(instance.all_logs(run.run_id)) == events
        latest = instance.get_latest_materialization_event(summaries.key).asset_materialization
        assert latest.metadata["stacks summarised"].value == 3
        assert dg.materialize([summaries], instance=instance, run_config=quiet).success
