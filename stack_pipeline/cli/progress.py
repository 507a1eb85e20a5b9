"""Progress and an estimate: a bar in a terminal, and an occasional line in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Protocol

from stack_pipeline.cli.output import warn
from stack_pipeline.core.formatting import duration

_SECONDS_BETWEEN_LINES = 15


class OnProgress(Protocol):
    def __call__(self, share: float, detail: str = "", /) -> None: ...


@contextmanager
def progress_shown(work: str = "Analysing") -> Iterator[OnProgress]:
    """Gives a function to call with the share of the work that is done."""
    if not sys.stderr.isatty():
        yield _lines(work)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=300) as bar:
        task = bar.add_task(work, total=1)
        yield lambda share, detail="": bar.update(
            task, completed=share, description=f"{work} {detail}".strip()
        )


def _lines(work: str) -> OnProgress:
    started = said = monotonic()

    def report(share: float, detail: str = "") -> None:
        nonlocal said
        if monotonic() - said >= _SECONDS_BETWEEN_LINES:
            said = monotonic()
            left = f", about {duration((said - started) * (1 / share - 1))} to go" if share else ""
            warn(f"{work} {detail}".strip() + f": {share:.0%}{left}")

    return report
