import pytest

from stack_pipeline_tests.claude_stand_in import StandIn


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with StandIn() as stand_in:
        monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def workspace(tmp_path):
    from stack_pipeline.workspace import Workspace

    return Workspace(tmp_path / "workspace")
