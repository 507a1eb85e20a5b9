import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline_tests.automation import Daemon
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.services.delivery.hook import Hook


@pytest.fixture
def imported(workspace):
    """Messages on 2, 3 and 22 March, with nothing analysed. Text and names say "okapi"."""
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    names = {"author": "Okapi Jones", "conversation_name": "okapi-keepers"}
    text = "We decided to move the okapi to the north paddock"
    import_records(workspace, [record(f"m{n}", n * 86_400, text, **names) for n in (0, 1, 20)])
    return workspace


@pytest.fixture
def daemon(imported):
    with Daemon(imported) as opened:
        yield opened


@pytest.fixture
def hook():
    with Hook() as server:
        yield server
