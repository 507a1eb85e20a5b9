"""The `stacks` command: its subcommands, and the one place where a failure becomes a message."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence

import typer

from stack_pipeline.cli import recipients, sharing
from stack_pipeline.cli.connect import connect_command, disconnect_command, sync_command
from stack_pipeline.cli.importing import import_command, set_aside_command
from stack_pipeline.cli.manage import correct
from stack_pipeline.cli.manage.config import config_command
from stack_pipeline.cli.manage.correct import tick_command
from stack_pipeline.cli.manage.export import backup_command, export_command
from stack_pipeline.cli.manage.forget import forget_command
from stack_pipeline.cli.output import warn
from stack_pipeline.cli.reading.ask import ask_command
from stack_pipeline.cli.reading.decide import decide_command
from stack_pipeline.cli.reading.digest import digest_command
from stack_pipeline.cli.reading.lists import actions_command, decisions_command, questions_command
from stack_pipeline.cli.reading.search import search_command
from stack_pipeline.cli.reading.show import show_command
from stack_pipeline.cli.run import run_command
from stack_pipeline.cli.serve import dagster_command, mcp_command, serve_command
from stack_pipeline.cli.status import preview_command, status_command
from stack_pipeline.cli.writer import writer_command
from stack_pipeline.core.errors import StacksError, explain
from stack_pipeline.core.private import owner_only

COMMANDS: dict[str, Callable[..., None]] = {
    "run": run_command,
    "digest": digest_command,
    "decisions": decisions_command,
    "actions": actions_command,
    "questions": questions_command,
    "tick": tick_command,
    "show": show_command,
    "search": search_command,
    "ask": ask_command,
    "decide": decide_command,
    "writer": writer_command,
    "serve": serve_command,
    "import": import_command,
    "connect": connect_command,
    "sync": sync_command,
    "disconnect": disconnect_command,
    "set-aside": set_aside_command,
    "preview": preview_command,
    "status": status_command,
    "export": export_command,
    "forget": forget_command,
    "backup": backup_command,
    "config": config_command,
    "mcp": mcp_command,
    "dagster": dagster_command,
}

app = typer.Typer(
    help="Untangle chat history into topics, and read what happened. Start with: stacks run PATH",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(correct.app, name="correct")
app.add_typer(recipients.app, name="recipients")
app.add_typer(sharing.app, name="sharing")


def main(arguments: Sequence[str] | None = None) -> None:
    # Collecting garbage at Python's usual pace, and at exit, would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with owner_only():  # also for Dagster's files, and for every process that is started
            app(arguments, prog_name="stacks")
    except SystemExit as stop:
        if stop.code != 130:  # Typer's silent answer to Ctrl-C
            raise
        _fail(KeyboardInterrupt())
    except BaseException as error:
        if os.environ.get("STACKS_DEBUG"):
            raise
        _fail(error)


def _fail(error: BaseException) -> None:
    warn(f"stacks: {explain(error)}")
    sys.exit(error.exit_status if isinstance(error, StacksError) else 1)
