from datetime import timedelta

from stack_pipeline.defs.build import build_definitions
from stack_pipeline.ingest.connectors.connecting import check_new_token, save_connection
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services import daily
from stack_pipeline_tests.automation import Daemon, named
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.ingest.connectors.stand_in import TOKEN
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import ZulipStandIn
from stack_pipeline_tests.ingest.exports import archived


def connect(workspace, name, stand_in):
    stand_in.say(f"We decided to read {name}", days_ago=1)
    own = stand_in.options | {"service": stand_in.service}
    workspace.change_settings({"engine": "rules", f"connections.{name}": own})
    workspace.save_settings()


def test_the_schedule_syncs_first_and_a_failing_source_stops_nothing(workspace, monkeypatch):
    monkeypatch.setenv("CHAT_TOKEN", TOKEN)
    with SlackStandIn() as revoked, SlackStandIn() as slack, ZulipStandIn() as zulip:
        connect(workspace, "revoked", revoked)
        connect(workspace, "slack", slack)
        revoked.is_revoked = True
        with Daemon(workspace) as daemon:
            daemon.definitions = build_definitions(workspace)
            connect(workspace, "later", zulip)  # while the daemon runs
            result = daemon.strike()
            assert [job for job, *_ in named(daemon.settle("morning"))] == ["analyse", "deliver"]

    parents = daemon.definitions.resolve_assets_def("archive").dependency_keys
    assert {key.to_user_string() for key in parents} == {"connections/revoked", "connections/slack"}
    failed = [one.asset_key.path for one in result.get_asset_check_evaluations() if not one.passed]
    assert failed == [["connections", "revoked"]] and len(revoked.requests) == 1
    assert len(archived(workspace)) == 2 and not make_plan(workspace).days


def test_a_sync_that_failed_is_tried_again_alone_and_then_posted(workspace, monkeypatch, hook):
    monkeypatch.setenv("CHAT_TOKEN", TOKEN)
    monkeypatch.setenv("HOOK", hook.url)
    workspace.change_settings({"recipients.news": {"service": "webhook", "secret_env": "HOOK"}})
    with SlackStandIn() as down, SlackStandIn() as quiet, Daemon(workspace) as daemon:
        connect(workspace, "down", down)
        workspace.change_settings({"connections.quiet": quiet.options | {"service": "slack"}})
        workspace.save_settings()
        down.is_revoked = True
        assert len(daemon.settle("morning")) == 3 and not hook.posts
        asked = len(quiet.requests)
        with monkeypatch.context() as patch:
            patch.setattr(daily, "_FIRST_RETRY", timedelta(0))
            daemon.execute(*daemon.tick("morning").run_requests)
        assert named(daemon.settle("morning")) == [("deliver",)]  # Nothing came to analyse.
        down.is_revoked = False
        save_connection(workspace, "down", check_new_token(workspace, "down", TOKEN))
        assert len(daemon.settle("morning")) == 3
    assert len(quiet.requests) == asked and "read down" in hook.text
