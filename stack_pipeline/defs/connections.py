"""An asset for each live connection, upstream of the archive."""

from collections.abc import Iterator

import dagster as dg

from stack_pipeline.defs.materializing import redacting_errors
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services.connections import list_connections

_CHECK = "is_up_to_date"


def connection_key(name: str) -> dg.AssetKey:
    return dg.AssetKey(["connections", name])


def connection_asset(name: str, service: str, group: str) -> dg.AssetsDefinition:
    key = connection_key(name)

    @dg.asset(
        key=key,
        description=f"What is new in {service.title()}. Materializing it syncs the connection.",
        group_name=group,
        kinds={service},
        check_specs=[dg.AssetCheckSpec(_CHECK, asset=key)],
    )
    def connection(run: dg.ResourceParam[Run]) -> Iterator[dg.MaterializeResult[None]]:
        from stack_pipeline.ingest.connectors.syncing import SyncReport, sync

        with redacting_errors(run):
            is_connected = name in run.workspace.settings.connections
            report = sync(run.workspace, name) if is_connected else SyncReport(name)
        # A warning, since a failed asset would keep the other sources from the digest.
        check = dg.AssetCheckResult(
            check_name=_CHECK,
            passed=not report.error,
            severity=dg.AssetCheckSeverity.WARN,
            description=report.error and "It is behind; `stacks connect` says why.",
        )
        yield dg.MaterializeResult(
            metadata=report.counts(),
            check_results=[check],
            # Any other version would make every day look stale. The archive's says which are.
            data_version=dg.DataVersion("INITIAL"),
        )

    return connection


def sync_new_connections(run: Run) -> None:
    """Sync the connections that have no asset, as they were made after the definitions loaded."""
    from stack_pipeline.ingest.connectors.syncing import sync

    for one in list_connections(run.workspace):
        if not one.tried_at or one.tried_at < run.record.started_at:
            sync(run.workspace, one.name)
