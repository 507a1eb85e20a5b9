"""Temporary folders that may hold chat text, and so must not outlive their process."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

SCRATCH = ".stacks-scratch-"
_LOCK = ".lock"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private folder in `parent` or the system's temporary folder, and then remove it.

    SIGTERM removes it too. After SIGKILL, the next call with the same `parent` does.
    """
    sweep(parent)
    with (
        _raising_on_sigterm(),
        # Once it is unlocked, another process's sweep may be removing it too.
        tempfile.TemporaryDirectory(
            prefix=SCRATCH, dir=parent, ignore_cleanup_errors=True
        ) as folder,
        FileLock(Path(folder, _LOCK)),
    ):
        (inner := Path(folder, "files")).mkdir()
        try:
            yield inner
        finally:
            with suppress(FileNotFoundError):  # The caller may have moved it into place.
                shutil.rmtree(inner)


def sweep(parent: Path | None = None) -> None:
    """Remove the scratch folders of processes that died."""
    # Only a folder that has been locked has `files`, so a new one is never mistaken for dead.
    for files in Path(parent or tempfile.gettempdir()).glob(f"{SCRATCH}*/files"):
        if not (files.parent.is_symlink() or files.is_symlink()):
            with suppress(OSError), FileLock(files.with_name(_LOCK), timeout=0):
                shutil.rmtree(files.parent)


@contextmanager
def _raising_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exception. By default it ends Python before any `finally` runs."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
