import shutil

import pytest

from stack_pipeline.services import corrections
from stack_pipeline.services.decide.turns import decide
from stack_pipeline.services.delivery import posting
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse
from stack_pipeline_tests.claude_stand_in import StandIn, junk
from stack_pipeline_tests.sharing.tangled import CHAT


@pytest.fixture(scope="session")
def tangled_once(tmp_path_factory, sealed_environment, ready_made_databases):
    root = tmp_path_factory.mktemp("tangled") / "workspace"
    workspace = Workspace(root)
    analyse(workspace, CHAT)
    rows = {row["id"]: row for row in EXPORTS["messages"].rows(workspace)}
    stack = {id: row["stack_id"] for id, row in rows.items()}
    if list(stack.values()).count(stack["plan1"]) > 1:  # One stack is to be wholly private.
        corrections.move(workspace, rows["plan1"]["unit_id"], None)
    for private, public in (("deal1", "office1"), ("pay1", "vans1")):
        if stack[private] != stack[public]:
            corrections.merge(workspace, stack[private], stack[public])
    corrections.rename(workspace, stack["vans1"], "Vans and the payrise")
    decide(workspace, "Should we move the office to Leeds?", "ann", kind="question")
    decide(workspace, "I would move the office in June.", "ann", kind="approach")
    return workspace


@pytest.fixture
def tangled(tangled_once, workspace, monkeypatch):
    """`CHAT`, analysed, with private and public messages in the same stacks."""
    monkeypatch.setattr(posting, "PAUSE_SECONDS", 0)
    shutil.copytree(tangled_once.root, workspace.root)
    return Workspace(workspace.root)


@pytest.fixture
def model(monkeypatch):
    with StandIn(junk) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in
