"""Makes files private, so that the machine's other accounts cannot read them."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

_OTHERS = 0o077


class _Umask:
    """The umask is shared by the whole process, so the last thread that needs it restores it."""

    lock = Lock()
    users = 0
    usual = 0


@contextmanager
def owner_only() -> Iterator[int]:
    """Make all files created in the block private, native code's too. Yield the usual umask."""
    with _Umask.lock:
        if not _Umask.users:
            _Umask.usual = os.umask(_OTHERS)
        _Umask.users += 1
    try:
        yield _Umask.usual
    finally:
        with _Umask.lock:
            _Umask.users -= 1
            if not _Umask.users:
                os.umask(_Umask.usual)


def is_owned(path: Path) -> bool:
    """Return whether the path exists, is not a link, and belongs to the current account."""
    try:
        facts = path.lstat()
    except OSError:
        return False
    is_ours = sys.platform == "win32" or facts.st_uid == os.geteuid()
    return is_ours and not stat.S_ISLNK(facts.st_mode)


def is_exposed(path: Path) -> bool:
    """Return whether the path exists and other accounts have access. Always false on Windows."""
    try:
        return sys.platform != "win32" and bool(path.stat().st_mode & _OTHERS)
    except OSError:
        return False


def make_private(path: Path) -> Path:
    """Remove other accounts' permissions if we own the path and its disk allows. Return it."""
    if is_exposed(path) and is_owned(path):
        with suppress(OSError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~_OTHERS)
    return path


def make_tree_private(path: Path) -> Path:
    """Make the path and all its contents private, without following links. Return it."""
    if is_owned(make_private(path)):
        for folder, folders, files in os.walk(path):
            for name in (*folders, *files):
                make_private(Path(folder, name))
    return path
