"""Writes files atomically, so that neither a kill nor a second writer leaves one half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from stack_pipeline.core.private import owner_only

DRAFTS = ".stacks-*.new"  # what a killed process may leave behind


@contextmanager
def replacing(path: Path, private: bool = True) -> Iterator[Path]:
    """Yield an empty draft, which replaces `path` if the block ends without an error.

    A link to the file stays a link. The file, and any folder that is made for it, is private. With
    `private` off, it keeps its permissions or, when new, gets the usual ones.
    """
    target = path.resolve()
    with owner_only() as usual_umask:
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(DRAFTS.replace("*", uuid4().hex))
    try:
        draft.touch(0o600, exist_ok=False)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if not private:
            with suppress(PermissionError):  # a disk that has no modes
                draft.chmod(target.stat().st_mode if target.exists() else 0o666 & ~usual_umask)
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):  # The user knows nothing of the draft.
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def replace_text(path: Path, text: str, private: bool = True) -> None:
    """Write `text` as the whole of `path`, in UTF-8."""
    with replacing(path, private) as draft:
        draft.write_text(text, encoding="utf-8")
