"""The folder of a workspace's Dagster instance."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from platformdirs import user_state_path

from stack_pipeline.core.files import replace_text
from stack_pipeline.core.ids import digest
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
    """The path to give Dagster as its home. The first call writes its settings."""
    settings = workspace.dagster_home / "dagster.yaml"
    if not settings.exists():
        replace_text(settings, _DAGSTER_YAML)
    return _fit_for_a_url(workspace.dagster_home)


def _fit_for_a_url(home: Path) -> Path:
    """Dagster puts the path in a URL as it is, where `%20` means a space. A link avoids that."""
    if unquote(str(home)) == str(home):
        return home
    link = (
        user_state_path("stacks", appauthor=False, ensure_exists=True) / f"dagster-{digest(home)}"
    )
    with suppress(FileExistsError):
        link.symlink_to(home, target_is_directory=True)
    return link
