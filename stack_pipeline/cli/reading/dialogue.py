"""The loop that reads the lines of a dialogue from standard input."""

import sys
from collections.abc import Callable
from contextlib import suppress

from stack_pipeline.cli.output import warn
from stack_pipeline.core.errors import StacksError, explain

_FAREWELLS = ("quit", "exit")


def converse(take_turn: Callable[[str], None]) -> None:
    """Call `take_turn` with each line until the user leaves. A terminal goes on after errors."""
    if is_terminal := sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  # Importing it gives `input` line editing.
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("\n> " if is_terminal else "\n").strip()).lower() not in _FAREWELLS:
            try:
                if line:
                    take_turn(line)
            except StacksError as error:
                if not is_terminal:  # A script's next line would follow a turn that never was.
                    raise
                warn(explain(error))
