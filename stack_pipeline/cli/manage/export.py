"""`stacks export` and `stacks backup`."""

import csv
import sys
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from stack_pipeline.cli.options import WorkspaceOption, open_workspace
from stack_pipeline.cli.output import printable, say, to_json
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.files import replacing

Rows = Iterable[Mapping[str, object]]
_SUFFIXES = {".csv": "csv", ".parquet": "parquet"}


def export_command(
    what: Annotated[
        Literal["messages", "stacks", "episodes", "atomic-units"], typer.Argument(metavar="WHAT")
    ],
    file_format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        typer.Option("--format", help="Default: by the output's name, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    excel: Annotated[
        bool, typer.Option("--excel", help="CSV with the mark by which Excel knows UTF-8.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write out the messages, stacks, episodes or atomic-units."""
    from stack_pipeline.core.scratch import scratch_folder
    from stack_pipeline.services.export import EXPORTS
    from stack_pipeline.store.queries.export import json_lines_to_parquet

    by_name = _SUFFIXES.get(output.suffix.lower() if output else "", "jsonl")
    chosen = "excel" if excel else file_format or by_name
    rows, columns = EXPORTS[what].rows(open_workspace(workspace)), EXPORTS[what].columns
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise InputError(f"{output}: --output must be a file in a folder that exists")
    if output is None or (output.exists() and not output.is_file()):  # such as a pipe
        if chosen == "parquet":
            raise InputError("Parquet is not text, so it needs --output FILE")
        with _open_text(output) if output else nullcontext(sys.stdout) as file:
            _write_rows(rows, columns, chosen, file)
        return
    with scratch_folder() as folder, replacing(output, private=False) as draft:
        lines = folder / "rows" if chosen == "parquet" else draft
        with _open_text(lines) as file:
            _write_rows(rows, columns, chosen, file)
        if chosen == "parquet":
            json_lines_to_parquet(lines, draft, columns)


def _open_text(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="")


def _write_rows(rows: Rows, columns: Iterable[str], file_format: str, file: TextIO) -> None:
    if file_format == "excel":
        file.write("\ufeff")
    elif file_format != "csv":
        file.writelines(to_json(row) + "\n" for row in rows)
        return
    writer = csv.DictWriter(file, list(columns), lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(file, lineterminator="\n").writerow(columns)
    writer.writerows({name: _csv_cell(value) for name, value in row.items()} for row in rows)


def _csv_cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = printable(value) if isinstance(value, str) else to_json(value).strip('"')
    # A spreadsheet would run a cell that begins like a formula.
    is_formula = text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith("\t")
    return f"'{text}" if is_formula else text


def backup_command(
    target: Annotated[
        Path | None, typer.Argument(help="A new folder. Default: one beside the workspace.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a consistent copy of the workspace."""
    from stack_pipeline.services.backup import back_up

    opened = open_workspace(workspace)
    target = target or Path(f"{opened.root}-backup-{datetime.now():%Y%m%d-%H%M%S}")
    back_up(opened, target)
    say(f"Copied to {target}. To use the copy, give it as --workspace.")
    if any(opened.secrets_folder.rglob("*.secret")):
        say("The copy has none of the secrets that you pasted, so it will ask for them again.")
