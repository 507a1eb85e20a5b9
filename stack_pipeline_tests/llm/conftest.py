import pytest

from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.claude_stand_in import StandIn
from stack_pipeline_tests.scribe import Scribe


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


@pytest.fixture
def writer(workspace, server):
    """A writer alone, on an OpenAI-compatible server, with the smallest context and no start."""
    server.answer = Scribe()
    chosen = {"provider": "openai", "base_url": f"{server.url}/v1", "model": "small"}
    workspace.change_settings({"engine": "local", "writer": chosen, "claude.retries": 0})
    workspace.save_settings()
    return workspace
