import pytest

from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.claude_stand_in import StandIn


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with StandIn() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def workspace(tmp_path):
    """Claude is chosen in memory only, so a command still finds a new workspace."""
    chosen = Workspace(tmp_path / "workspace")
    chosen.change_settings({"engine": "claude"})
    return chosen
