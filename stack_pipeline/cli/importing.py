"""`stacks import` and `stacks set-aside`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from stack_pipeline.cli.options import JsonOption, TimezoneOption, WorkspaceOption
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.core.formatting import first_few

DateOrderOption = Annotated[
    str | None,
    typer.Option(
        "--date-order",
        metavar="dmy|mdy|ymd",
        help="How to read a date such as 03/04/24, where the file does not settle it.",
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="How to read files that are not Unicode, such as cp1252."
    ),
]
_SKIPPED_SHOWN = 5


def import_command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Exports: files, folders or zips.")
    ],
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add chat exports to the archive without analysing them. Importing again is safe."""
    from stack_pipeline.ingest.importing import import_paths
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    if timezone is not None:
        opened.change_settings({"timezone": timezone})
    report = import_paths(opened, paths, date_order, encoding)
    if as_json:
        for remark in report.remarks():
            warn(remark)
        say_json({name: value for name, value in asdict(report).items() if name != "failures"})
        return
    if skipped := [Path(name).name for name in report.skipped_files]:
        warn(f"Not chat, so skipped: {first_few(skipped, _SKIPPED_SHOWN)}")
    say(report.describe())


def set_aside_command(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """List the records that imports could not use, with the reasons."""
    from stack_pipeline.store.archive import set_aside
    from stack_pipeline.store.workspace import Workspace
    from stack_pipeline.text.cleaning import shorten

    with Workspace(workspace).database.read() as connection:
        records = set_aside.list_records(connection)
    if as_json:
        say_json(records)
        return
    for record in records:
        say(f"{record['source']}, {record['place']}: {record['reason']}")
        say(f"    {shorten(record['record'], 200)}")
    if not records:
        say("Nothing was set aside.")
