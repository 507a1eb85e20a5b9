"""The folder of a workspace's Dagster instance."""

from pathlib import Path

from stack_pipeline.core.files import replace_text
from stack_pipeline.store.workspace import Workspace

_DAGSTER_YAML = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1
# Capturing a run's output would take the terminal away from the progress bar.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


def dagster_home(workspace: Workspace) -> Path:
    settings = workspace.dagster_home / "dagster.yaml"
    if not settings.exists():
        replace_text(settings, _DAGSTER_YAML)
    return workspace.dagster_home
