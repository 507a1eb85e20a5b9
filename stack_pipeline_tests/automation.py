"""Does in this process what Dagster's daemon does: ticks, and the runs that they ask for."""

from datetime import UTC, datetime

import dagster as dg

from stack_pipeline.defs.build import build_definitions
from stack_pipeline.defs.home import dagster_home
from stack_pipeline.defs.instance import open_instance
from stack_pipeline.store.workspace import Workspace

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
START, END = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"


class Daemon:
    """It loads the definitions anew for each tick, unless `definitions` is set."""

    def __init__(self, workspace):
        workspace.create()
        self.root, self.cursors, self.definitions = workspace.root, {}, None
        self._opened = open_instance(dagster_home(workspace))

    def __enter__(self):
        self.instance = self._opened.__enter__()
        return self

    def __exit__(self, *error):
        self._opened.__exit__(*error)

    def loaded(self):
        return self.definitions or build_definitions(Workspace(self.root))

    def tick(self, sensor):
        definitions, cursor = self.loaded(), self.cursors.get(sensor)
        context = dg.build_sensor_context(self.instance, cursor, definitions=definitions)
        result = definitions.resolve_sensor_def(sensor).evaluate_tick(context)
        self.cursors[sensor] = result.cursor
        return result

    def execute(self, request):
        return self.run(request.job_name or "fetch", request.tags, request.asset_selection)

    def run(self, job, tags=None, assets=None):
        return (
            self.loaded()
            .resolve_job_def(job)
            .execute_in_process(
                QUIET, self.instance, tags=tags, asset_selection=assets, raise_on_error=False
            )
        )

    def strike(self):
        """Tick the schedule, and do its run."""
        return self.execute(self.scheduled())

    def scheduled(self):
        definitions = self.loaded()
        context = dg.build_schedule_context(
            self.instance, datetime.now(UTC), repository_def=definitions.get_repository_def()
        )
        [request] = definitions.resolve_schedule_def("daily").evaluate_tick(context).run_requests
        return request

    def settle(self, sensor):
        """Tick a sensor and do its runs until it asks for none. Return their results."""
        results = []
        while requests := self.tick(sensor).run_requests:
            results += map(self.execute, requests)
            assert len(results) < 20
        return results


def named(results):
    """Each run's job, with its first and last day if it has any."""
    runs = [result.dagster_run for result in results]
    return [(run.job_name, *filter(None, map(run.tags.get, (START, END)))) for run in runs]
