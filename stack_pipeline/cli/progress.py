"""A run's progress and an estimate: a bar in a terminal, and an occasional line in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from stack_pipeline.cli.output import warn
from stack_pipeline.core.text import duration

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_shown() -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share of the work that is done."""
    if not sys.stderr.isatty():
        yield _lines()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=300) as bar:
        task = bar.add_task("Analysing", total=1)
        yield lambda share: bar.update(task, completed=share)


def _lines() -> Callable[[float], None]:
    started = said = monotonic()

    def report(share: float) -> None:
        nonlocal said
        if monotonic() - said >= _SECONDS_BETWEEN_LINES:
            said = monotonic()
            left = duration((said - started) * (1 / share - 1))
            warn(f"Analysing: {share:.0%}, about {left} to go")

    return report
