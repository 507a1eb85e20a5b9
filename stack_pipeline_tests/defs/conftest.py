import dagster as dg
import pytest

from stack_pipeline.defs.home import dagster_home
from stack_pipeline.ingest.importing import import_records
from stack_pipeline_tests.chat import record


@pytest.fixture
def imported(workspace):
    """Messages on 2, 3 and 22 March, with nothing analysed. Text and names say "okapi"."""
    workspace.change_settings({"engine": "rules"})
    names = {"author": "Okapi Jones", "conversation_name": "okapi-keepers"}
    text = "We decided to move the okapi to the north paddock"
    import_records(workspace, [record(f"m{n}", n * 86_400, text, **names) for n in (0, 1, 20)])
    return workspace


@pytest.fixture
def instance(imported):
    with dg.DagsterInstance.from_config(str(dagster_home(imported))) as opened:
        yield opened
