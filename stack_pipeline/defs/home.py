"""The folder of a workspace's Dagster instance."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import yaml
from platformdirs import user_state_path

from stack_pipeline.core.files import replace_text
from stack_pipeline.core.ids import digest
from stack_pipeline.store.workspace import Workspace

# Both are on unless the settings say otherwise: usage reports, and a form that mails the makers.
_REPORTING = ("telemetry", "nux")
_SETTINGS = """\
# Each sensor, schedule and backfill has its own queue, so that none holds up the digest.
concurrency:
  runs:
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - {key: dagster/sensor_name, value: {applyLimitPerUniqueValue: true}, limit: 1}
      - {key: dagster/schedule_name, value: {applyLimitPerUniqueValue: true}, limit: 1}
      - {key: dagster/backfill, value: {applyLimitPerUniqueValue: true}, limit: 1}
retention:
  sensor:
    purge_after_days: {skipped: 1}
"""
_SINGLE_QUEUE = "concurrency:\n  runs:\n    max_concurrent_runs: 1\n"  # as earlier releases wrote
_COMPUTE_LOGS = """\
# Capturing a run's output would take the terminal away from the progress bar.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


def dagster_home(workspace: Workspace) -> Path:
    """Write any missing Dagster settings, and return the path to use as its home."""
    settings = workspace.dagster_home / "dagster.yaml"
    if not settings.exists():
        replace_text(settings, _SETTINGS + _COMPUTE_LOGS)
    _upgrade_queue(settings)
    _turn_reporting_off(settings)
    return _url_safe_path(workspace.dagster_home)


def _upgrade_queue(path: Path) -> None:
    """Replace the single queue of earlier releases, unless the user has changed that part."""
    text = path.read_text(encoding="utf-8", errors="replace")
    settings = (_parsed(text) if _SINGLE_QUEUE in text else None) or {}
    is_untouched = settings.get("concurrency") == {"runs": {"max_concurrent_runs": 1}}
    if is_untouched and "retention" not in settings:
        replace_text(path, text.replace(_SINGLE_QUEUE, _SETTINGS))


def _turn_reporting_off(path: Path) -> None:
    """Disable each kind of reporting that the file does not mention. The user's choices stay."""
    text = path.read_text(encoding="utf-8", errors="replace")
    settings = _parsed(text)
    if settings is None:
        return  # Dagster refuses the file, and says why.
    off = {name: {"enabled": False} for name in _REPORTING if not settings.get(name)}
    if off:
        longer = f"{text.rstrip()}\n{yaml.safe_dump(off)}".lstrip("\n")  # This keeps the comments.
        fits = off.keys().isdisjoint(settings) and _parsed(longer) == settings | off
        replace_text(path, longer if fits else yaml.safe_dump(settings | off, sort_keys=False))


def _parsed(text: str) -> dict[str, object] | None:
    try:
        settings = yaml.safe_load(text) or {}
    except yaml.YAMLError:
        return None
    return settings if isinstance(settings, dict) else None


def _url_safe_path(home: Path) -> Path:
    """Return the path, or a link to it if it holds an escape such as `%20`.

    Dagster puts the path in a URL without quoting it.
    """
    if unquote(str(home)) == str(home):
        return home
    link = (
        user_state_path("stacks", appauthor=False, ensure_exists=True) / f"dagster-{digest(home)}"
    )
    with suppress(FileExistsError):
        link.symlink_to(home, target_is_directory=True)
    return link
