import pytest

from stack_pipeline.ingest.connectors import client
from stack_pipeline_tests.ingest.connectors.discord_stand_in import DiscordStandIn
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.ingest.connectors.stand_in import TOKEN
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import ZulipStandIn
from stack_pipeline_tests.ingest.exports import with_empty_archive

STAND_INS = {one.service: one for one in (SlackStandIn, DiscordStandIn, ZulipStandIn)}


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the client asked for. None is taken."""
    asked = []
    monkeypatch.setattr(client, "sleep", asked.append)
    return asked


@pytest.fixture(params=STAND_INS)
def service(request, workspace, monkeypatch, waits):
    """Each stand-in in turn, which the workspace is connected to under the name `chat`."""
    monkeypatch.setenv("CHAT_TOKEN", TOKEN)
    with STAND_INS[request.param]() as stand_in:
        workspace.change_settings(
            {"connections.chat": stand_in.options | {"service": request.param}}
        )
        with_empty_archive(workspace).save_settings()
        yield stand_in
