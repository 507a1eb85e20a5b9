"""Loads the file in which a user has merged their own assets with ours."""

import logging
import runpy
import sys
from contextlib import chdir
from pathlib import Path

import dagster as dg

from stack_pipeline.core.errors import InputError
from stack_pipeline.defs.build import build_definitions
from stack_pipeline.defs.resources import RunResource
from stack_pipeline.store.workspace import Workspace

_RUNNING = dg.DefaultSensorStatus.RUNNING


def load_user_file(workspace: Workspace, file: Path) -> dg.Definitions:
    """Run the file in its own folder, and return its `defs`. Raise `InputError` if it is unfit."""
    if not file.is_file():
        raise InputError(f"{file}: there is no such file")
    sys.path.append(str(file.parent))  # for the modules beside it
    try:
        with chdir(file.parent):
            found = runpy.run_path(str(file)).get("defs")
            found = found() if callable(found) else found  # as `@dg.definitions` makes it
        if isinstance(found, dg.Definitions):
            found = _with_automation(found)
            dg.Definitions.validate_loadable(found)
    except (Exception, SystemExit) as error:
        raise InputError(f"{file}: {type(error).__name__}: {error}") from error
    ours = (found.resources or {}).get("run") if isinstance(found, dg.Definitions) else None
    if not (isinstance(found, dg.Definitions) and isinstance(ours, RunResource)):
        raise InputError(f"{file}: it must set `defs` to your assets merged with definitions_for()")
    if ours.workspace != str(workspace.root):
        raise InputError(f"{file}: it is for the workspace {ours.workspace}, not {workspace.root}")
    return found


def definitions_with_user_assets(workspace: Workspace) -> dg.Definitions:
    """Return those of the user's file. If it fails, ours go on alone, so the digest still comes."""
    if not (file := workspace.settings.definitions_file):
        return build_definitions(workspace)
    try:
        return load_user_file(workspace, workspace.root / file)
    except InputError as error:
        problem = f"Your assets are left out. {error}"
        logging.getLogger(__name__).warning(problem)

    @dg.sensor(minimum_interval_seconds=60, default_status=_RUNNING)
    def your_assets() -> None:
        """Fails for as long as the file of your own assets cannot be loaded."""
        raise dg.Failure(problem)

    return dg.Definitions.merge(build_definitions(workspace), dg.Definitions(sensors=[your_assets]))


def _with_automation(merged: dg.Definitions) -> dg.Definitions:
    """Add a sensor for automation conditions, unless there is one. Dagster's own starts stopped."""
    kind = dg.AutomationConditionSensorDefinition
    if any(isinstance(sensor, kind) for sensor in merged.sensors or ()):
        return merged
    sensor = kind("your_assets", target=dg.AssetSelection.all(), default_status=_RUNNING)
    return dg.Definitions.merge(merged, dg.Definitions(sensors=[sensor]))
