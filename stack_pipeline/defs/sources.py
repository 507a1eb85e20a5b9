"""The assets that bring chat in: one for each live connection, and the archive.

They have no partitions, as the days of what they fetch are known only afterwards.
"""

from collections.abc import Container, Iterator

import dagster as dg

from stack_pipeline.core.formatting import counted
from stack_pipeline.defs.jobs import FETCH, MORNING, SCHEDULED_TAG
from stack_pipeline.defs.redaction import redacting_errors
from stack_pipeline.defs.resources import LAUNCHER_TAG, Session
from stack_pipeline.defs.specs import GROUP, table_metadata
from stack_pipeline.ingest.importing import failed_files, import_inbox
from stack_pipeline.ingest.report import ImportReport
from stack_pipeline.services import daily
from stack_pipeline.store.archive import set_aside
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

_SYNC_CHECK, _INBOX_CHECK = "is_up_to_date", "no_file_was_refused"
# Any new version would make every day look stale. The ledger says which days are.
_SAME_VERSION = dg.DataVersion("INITIAL")
_SEE_FAILED = "could not be imported. See inbox/failed for the cause"


def source_assets(workspace: Workspace) -> list[dg.AssetsDefinition]:
    known = workspace.settings.connections
    connections = [_connection_asset(name, own.service) for name, own in known.items()]

    @dg.asset(
        deps=connections,
        check_specs=[dg.AssetCheckSpec(_INBOX_CHECK, asset="archive")],
        io_manager_key="frames",
        group_name=GROUP,
        kinds={"duckdb"},
        metadata=table_metadata(workspace, ["archive"])["archive"],
    )
    def archive(
        context: dg.AssetExecutionContext, run: dg.ResourceParam[Session]
    ) -> Iterator[dg.MaterializeResult[None]]:
        """The imported messages. Materializing it imports what waits in the inbox."""
        launcher, report = context.run.tags.get(LAUNCHER_TAG), ImportReport()
        with redacting_errors(run):
            if launcher == MORNING and context.job_name == FETCH:
                report = _end_daily_fetch(context, run.run().workspace, known)
            # Our own analysis has named its days already, so it must import no others.
            elif launcher is None or context.job_name == FETCH:
                report = import_inbox(run.run().workspace)
            result = _archive_result(run.workspace, report)
        yield result
        if report.failures:  # Their names and causes may quote the chat.
            raise dg.Failure(f"{counted(len(report.failures), 'file')} {_SEE_FAILED}.")

    return [*connections, archive]


def connection_key(name: str) -> dg.AssetKey:
    return dg.AssetKey(["connections", name])


def _archive_result(workspace: Workspace, report: ImportReport) -> dg.MaterializeResult[None]:
    with workspace.database.read() as connection:
        messages = sum(day.message_count for day in ledger.archive_days(connection))
        unusable = set_aside.count(connection)
    refused = len(failed_files(workspace))
    advice = f"{counted(refused, 'file')} {_SEE_FAILED}, and empty that folder afterwards."
    check = dg.AssetCheckResult(
        check_name=_INBOX_CHECK,
        passed=not refused,
        description=advice if refused else None,
        metadata={"refused files": refused},
    )
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": messages,
            "from inbox": report.new,
            "unread": report.unread,
            "set aside": unusable,
        },
        check_results=[check],
        data_version=_SAME_VERSION,
    )


def _connection_asset(name: str, service: str) -> dg.AssetsDefinition:
    key = connection_key(name)

    @dg.asset(
        key=key,
        description=f"What is new in {service.title()}. Materializing it syncs the connection.",
        group_name=GROUP,
        kinds={service},
        check_specs=[dg.AssetCheckSpec(_SYNC_CHECK, asset=key)],
    )
    def connection(run: dg.ResourceParam[Session]) -> Iterator[dg.MaterializeResult[None]]:
        from stack_pipeline.ingest.connectors.syncing import SyncReport, sync

        with redacting_errors(run):
            workspace = run.run().workspace
            is_connected = name in workspace.settings.connections
            report = sync(workspace, name) if is_connected else SyncReport(name)
        # A warning, since a failed asset would keep the other sources from the digest.
        check = dg.AssetCheckResult(
            check_name=_SYNC_CHECK,
            passed=not report.error,
            severity=dg.AssetCheckSeverity.WARN,
            description=report.error and "It is behind; `stacks connect` says why.",
        )
        yield dg.MaterializeResult(
            metadata=report.counts(), check_results=[check], data_version=_SAME_VERSION
        )

    return connection


def _end_daily_fetch(
    context: dg.AssetExecutionContext, workspace: Workspace, known: Container[str]
) -> ImportReport:
    """Import the inbox, and let the daily run go on even if that fails.

    It also syncs the connections that are not `known`: made since, they have no asset yet.
    """
    from stack_pipeline.ingest.connectors.syncing import sync

    if SCHEDULED_TAG in context.run.tags:
        [record] = context.instance.get_run_records(dg.RunsFilter(run_ids=[context.run.run_id]))
        daily.begin(workspace, record.create_timestamp)
    for name in workspace.settings.connections:
        if name not in known:
            sync(workspace, name)
    try:
        return import_inbox(workspace)
    finally:
        daily.note_fetched(workspace)
