import dagster as dg

from stack_pipeline.defs.home import dagster_home
from stack_pipeline.defs.instance import open_instance


def test_a_command_and_the_daemon_see_each_others_events(workspace):
    workspace.create()
    home = dagster_home(workspace)
    with open_instance(home) as ours, dg.DagsterInstance.from_config(str(home)) as daemons:
        for number, (writer, reader) in enumerate([(ours, daemons), (daemons, ours)] * 2):
            writer.report_runless_asset_event(dg.AssetMaterialization("a", str(number)))
            latest = reader.get_latest_materialization_event(dg.AssetKey("a"))
            assert latest.asset_materialization.description == str(number)
