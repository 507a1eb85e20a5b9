"""An upgrade makes every day pending. With the Claude engine, only the user may pay for that."""

import pytest

from stack_pipeline.core.settings import claude
from stack_pipeline.definitions import definitions_for
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.automation import Daemon, named
from stack_pipeline_tests.chat import analyse, sample_records
from stack_pipeline_tests.release.workspaces import FOLDER, unpack
from stack_pipeline_tests.scribe import Scribe
from stack_pipeline_tests.web.serving import client_of


@pytest.fixture
def upgraded(workspace, server):
    unpack(FOLDER / "6.zip", workspace.root)
    workspace.save_settings()
    yield Workspace(workspace.root)
    assert not server.requests


def test_new_prompts_alone_make_it_a_run_that_replaces_results(workspace, server, monkeypatch):
    server.answer = Scribe()
    analyse(workspace, sample_records()[:5])
    assert not make_plan(workspace).days
    monkeypatch.setattr(claude, "PROMPT_VERSION", claude.PROMPT_VERSION + 1)
    assert make_plan(workspace).replaces_results


def test_the_command_and_the_api_ask_first(upgraded, stacks):
    refused = stacks("run")
    assert refused.status == 2 and "$" in refused.err and "--yes" in refused.err
    with client_of(upgraded) as client:
        assert "mode=full" in client.post("/api/discussions/analyze").text
        assert client.get("/api/discussions/analyze/status").json()["status"] == "completed"


def test_dagster_does_not_start_it(upgraded):
    defs = definitions_for(upgraded.root)
    with Daemon(upgraded) as daemon:
        assert "costs money" in daemon.tick("inbox").skip_message
        daemon.strike()
        assert named(daemon.settle("morning")) == [("deliver",)]
    day = str(max(make_plan(upgraded).days))
    job = defs.resolve_job_def("analyse")
    result = job.execute_in_process(partition_key=day, raise_on_error=False)
    assert "costs money" in result.get_step_failure_events()[0].step_failure_data.error.message
