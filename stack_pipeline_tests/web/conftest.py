import shutil

import pytest

from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse
from stack_pipeline_tests.web.serving import CHAT, client_of


@pytest.fixture(scope="session")
def threads_once(tmp_path_factory, sealed_environment):
    shared = Workspace(tmp_path_factory.mktemp("threads") / "workspace")
    shared.change_settings({"engine": "rules"})
    analyse(shared, CHAT)
    return shared


@pytest.fixture
def threads(threads_once, workspace):
    """`CHAT`, analysed. It is all threads, so its stacks do not depend on any model."""
    shutil.copytree(threads_once.root, workspace.root)
    return Workspace(workspace.root)


@pytest.fixture
def client(threads):
    with client_of(threads) as client:
        yield client


@pytest.fixture
def empty_client(workspace):
    with client_of(workspace) as client:
        yield client
