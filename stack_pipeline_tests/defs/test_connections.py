from datetime import UTC, datetime

import dagster as dg

from stack_pipeline.defs.build import build_definitions
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.ingest.connectors.stand_in import TOKEN
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import ZulipStandIn
from stack_pipeline_tests.ingest.exports import archived


def test_the_schedule_syncs_first_and_a_failing_source_stops_nothing(workspace, monkeypatch):
    def connect(name, stand_in):
        stand_in.say(f"We decided to read {name}", days_ago=5)
        own = stand_in.options | {"service": stand_in.service}
        workspace.change_settings({"engine": "rules", f"connections.{name}": own})
        workspace.save_settings()

    monkeypatch.setenv("CHAT_TOKEN", TOKEN)
    with SlackStandIn() as revoked, SlackStandIn() as slack, ZulipStandIn() as zulip:
        connect("revoked", revoked)
        connect("slack", slack)
        revoked.is_revoked = True
        definitions = build_definitions(workspace)
        connect("later", zulip)  # while the daemon runs
        context = dg.build_schedule_context(
            scheduled_execution_time=datetime.now(UTC),
            repository_def=definitions.get_repository_def(),
        )
        [request] = definitions.resolve_schedule_def("daily").evaluate_tick(context).run_requests
        job = definitions.resolve_job_def("analyse_and_digest")
        result = job.execute_in_process(tags=request.tags)

    parents = definitions.resolve_assets_def("archive").dependency_keys
    assert {key.to_user_string() for key in parents} == {"connections/revoked", "connections/slack"}
    failed = [one.asset_key.path for one in result.get_asset_check_evaluations() if not one.passed]
    assert failed == [["connections", "revoked"]] and len(revoked.requests) == 1
    assert len(archived(workspace)) == 2 and not make_plan(workspace).days
