import pytest

from stack_pipeline.services.delivery import posting, requesting
from stack_pipeline_tests.services.delivery.hook import Hook


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that were waited before each retry. None of them pass."""
    waited = []
    monkeypatch.setattr(requesting, "sleep", waited.append)
    monkeypatch.setattr(posting, "PAUSE_SECONDS", 0)
    return waited


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Hook() as server:
        monkeypatch.setenv("HOOK", server.url)
        yield server
