"""Lets a helper process notice that the process which started it has gone."""

import time
from contextlib import suppress

import psutil

_POLL_SECONDS = 0.2


def wait_for_parent(pid: int) -> None:
    """Return when the process that started this one, and gave it this id, has ended.

    `os.getppid` cannot tell, as on Windows it never changes.
    """
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        # A younger process has only been given the id. From here on, `is_running` sees to that.
        if parent.create_time() <= psutil.Process().create_time():
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
