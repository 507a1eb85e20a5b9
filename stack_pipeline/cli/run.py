"""`stacks run`."""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from uuid import UUID, uuid4

import typer

from stack_pipeline.cli.importing import DateOrderOption, EncodingOption
from stack_pipeline.cli.options import (
    EngineOption,
    FullOption,
    JsonOption,
    TimezoneOption,
    WorkspaceOption,
    YesOption,
    open_workspace,
)
from stack_pipeline.cli.output import confirm, say, say_json, warn
from stack_pipeline.cli.progress import progress_shown
from stack_pipeline.cli.status import describe_fallbacks, describe_preview, describe_run
from stack_pipeline.core.errors import StacksError

if TYPE_CHECKING:
    from stack_pipeline.ingest.report import ImportReport
    from stack_pipeline.store.results.runs import RunRecord
    from stack_pipeline.store.workspace import Workspace


def run_command(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Exports: files, folders or zips.")
    ] = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    encoding: EncodingOption = None,
    engine: EngineOption = None,
    full: FullOption = False,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Stop before a model costs more.")
    ] = None,
    yes: YesOption = False,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Wait so long for another run to end.")
    ] = 0,
    run_id: Annotated[UUID | None, typer.Option(hidden=True)] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Import the paths and the inbox, sync, analyse what is new, and print a digest."""
    from stack_pipeline.defs.launch import launch_run
    from stack_pipeline.services.status import run_history

    opened, name = open_workspace(workspace), str(run_id or uuid4())
    if timezone is not None:
        opened.change_settings({"timezone": timezone})
    # Without --wait the lock is taken late, so that a bad file leaves no workspace behind.
    with opened.writing(wait) if wait else nullcontext():
        set_aside = _import(opened, paths or [], date_order, encoding) + _sync(opened)
        try:
            with opened.writing():
                _confirm_engine(opened, engine, full, yes)
                first_new = _first_new_day(opened)
                with progress_shown() as on_progress:
                    record = launch_run(opened, full, max_cost, on_progress, name)
        except StacksError:
            for failed in run_history(opened, limit=1) if as_json else ():
                if failed.id == name:
                    say_json(asdict(failed) | {"set_aside": set_aside})
            raise
    _suggest_model(opened, record)
    if not as_json:
        _print_result(opened, record, first_new)
        return
    if record.fallbacks:
        warn(describe_fallbacks(record))
    say_json(asdict(record) | {"set_aside": set_aside})


def _import(
    workspace: "Workspace", paths: list[Path], date_order: str | None, encoding: str | None
) -> int:
    from stack_pipeline.ingest.importing import import_inbox, import_paths, inbox_files

    def print_report(report: "ImportReport") -> int:
        warn("\n".join([*report.failures, report.describe()]))
        return report.set_aside

    # The inbox's files came before these paths, and what comes later wins.
    options = date_order, encoding
    from_inbox = print_report(import_inbox(workspace, *options)) if inbox_files(workspace) else 0
    return from_inbox + (print_report(import_paths(workspace, paths, *options)) if paths else 0)


def _sync(workspace: "Workspace") -> int:
    """Sync every connection, and return how many records were set aside. A failure only warns."""
    if not workspace.settings.connections:
        return 0
    from stack_pipeline.ingest.connectors.syncing import sync_all

    with progress_shown("Syncing") as on_progress:
        reports = sync_all(workspace, on_progress)
    for report in reports:
        warn(report.describe())
        if report.error:
            warn(f"{report.name} is behind: {report.error}")
    return sum(report.imported.set_aside for report in reports)


def _confirm_engine(workspace: "Workspace", engine: str | None, full: bool, yes: bool) -> None:
    """Store the settings, once the user knows what a model would be sent and what it would cost."""
    from stack_pipeline.pipeline.plan import make_plan
    from stack_pipeline.services.status import preview
    from stack_pipeline.store.results.analysis import has_written_rows

    is_new_choice = engine not in (None, workspace.settings.engine)
    if is_new_choice:
        workspace.change_settings({"engine": engine})
    settings = workspace.settings
    if settings.uses_llm:
        from stack_pipeline.llm.consent import sending_notice
        from stack_pipeline.llm.servers import server_for

        plan = make_plan(workspace, full)
        if plan.days and settings.llm_groups:
            server_for("grouping", settings).key()  # Fail before the choice is stored.
        is_first = is_new_choice or plan.mode == "full" or plan.backfills
        if is_first and (settings.llm_groups or plan.days_for_llm(settings)):
            warn(sending_notice(settings))
            warn(describe_preview(preview(workspace, full), settings))
            if plan.needs_consent(settings):
                confirm("Analyse the archive again with the language model?", yes)
            elif sys.stdin.isatty():  # In a script, choosing the model is the agreement.
                confirm("Go on?", yes)
    elif full:
        with workspace.database.read() as connection:
            is_written = has_written_rows(connection)
        if is_written:
            confirm("No writer is set. Replace what a language model wrote with quotations?", yes)
    workspace.save_settings()


def _first_new_day(workspace: "Workspace") -> date | None:
    """Return where a written digest is to begin, as a run may also try older days again."""
    from stack_pipeline.store.results.analysis import first_unanalysed_day

    if not workspace.settings.uses_llm:
        return None
    with workspace.database.read() as connection:
        return first_unanalysed_day(connection)


def _suggest_model(workspace: "Workspace", record: "RunRecord") -> None:
    if record.last_day is None or record.mode != "full" or not workspace.settings.uses_embeddings:
        return
    from stack_pipeline.services.status import language_hint

    if hint := language_hint(workspace):
        warn(hint)


def _print_result(workspace: "Workspace", record: "RunRecord", first_new: date | None) -> None:
    if record.days:
        from stack_pipeline.cli.reading.digest import print_digest

        warn(describe_run(record) + "\n")
        limit = record.max_cost_usd
        print_digest(
            workspace, first_new or record.first_day, limit and max(0, limit - record.cost_usd)
        )
    elif record.stacks:
        say("Nothing is new. `stacks digest` shows what happened.")
    else:
        say(f"The archive is empty. Give `stacks run` an export, or put one in {workspace.inbox}")
