import pytest
from dagster._core.instance.config import dagster_instance_config

from stack_pipeline.core.files import replace_text
from stack_pipeline.defs.home import dagster_home
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import SAMPLE, record, write_lines


def test_a_path_that_looks_like_a_url_is_only_a_path(stacks, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    root = Workspace(tmp_path / "odd" / "my%20chat 100% #[a]*").root
    chat = write_lines(tmp_path / "chat.jsonl", [record("a", 0)])
    assert stacks("run", chat, "--engine", "rules", "--json", root=root).json["days"] == 1
    assert (root / "dagster/history/runs.db").exists()
    assert list(root.parent.iterdir()) == [root]


@pytest.mark.parametrize(
    "own",
    [
        "",
        "# mine\nrun_retries:\n  enabled: true",
        "{run_retries: {enabled: true}}",
        "telemetry:\nrun_retries:\n  enabled: true\n",
    ],
)
def test_telemetry_is_off_in_settings_that_do_not_mention_it(workspace, own):
    workspace.create()
    replace_text(workspace.dagster_home / "dagster.yaml", own)
    settings, _ = dagster_instance_config(str(dagster_home(workspace)))
    assert settings["telemetry"] == settings["nux"] == {"enabled": False}
    assert ("run_retries" in settings) == bool(own)
    assert ("# mine" in (workspace.dagster_home / "dagster.yaml").read_text()) == ("# mine" in own)


@pytest.mark.parametrize("own", ["telemetry: {enabled: true}\nnux: {enabled: true}", "a: [", "- a"])
def test_the_owners_choice_and_a_broken_file_are_left_alone(workspace, own):
    workspace.create()
    replace_text(workspace.dagster_home / "dagster.yaml", own)
    assert (dagster_home(workspace) / "dagster.yaml").read_text() == own


@pytest.mark.parametrize(("limit", "is_upgraded"), [(1, True), (3, False)])
def test_the_single_queue_of_a_release_is_replaced_unless_changed(workspace, limit, is_upgraded):
    workspace.create()
    released = (
        f"telemetry:\n  enabled: false\nconcurrency:\n  runs:\n    max_concurrent_runs: {limit}\n"
    )
    replace_text(workspace.dagster_home / "dagster.yaml", released + "# mine\n")
    settings, _ = dagster_instance_config(str(dagster_home(workspace)))
    assert settings["concurrency"]["runs"]["max_concurrent_runs"] == (-1 if is_upgraded else limit)
    assert "# mine" in (workspace.dagster_home / "dagster.yaml").read_text()


def test_dagster_dev_in_a_checkout_has_telemetry_off():
    """With no DAGSTER_HOME, Dagster takes its settings from the current folder."""
    settings, _ = dagster_instance_config(str(SAMPLE.parents[1]))
    assert settings["telemetry"] == settings["nux"] == {"enabled": False}
