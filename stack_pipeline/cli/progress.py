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
    """Yield a function to call with the share of the work that is done."""
    if not sys.stderr.isatty():
        yield _log_progress(work)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=300) as bar:
        task = bar.add_task(work, total=1)
        yield lambda share, detail="": bar.update(
            task, completed=share, description=f"{work} {detail}".strip()
        )


def _log_progress(work: str) -> OnProgress:
    started = last_logged = monotonic()

    def report(share: float, detail: str = "") -> None:
        nonlocal last_logged
        if monotonic() - last_logged >= _SECONDS_BETWEEN_LINES:
            last_logged = monotonic()
            left = (
                f", about {duration((last_logged - started) * (1 / share - 1))} to go"
                if share
                else ""
            )
            warn(f"{work} {detail}".strip() + f": {share:.0%}{left}")

    return report
