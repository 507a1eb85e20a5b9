"""The secret that proves a visitor to be the workspace's owner, and the file that keeps it."""

import os
import re
from contextlib import suppress
from secrets import token_hex

from stack_pipeline.core.files import replace_text
from stack_pipeline.core.private import is_exposed, is_owned, owner_only
from stack_pipeline.store.workspace import Workspace

_KEY = re.compile(r"[0-9a-f]{48}")


def new_key() -> str:
    """In hexadecimal, since terminals cut a link short at a final - or _."""
    return token_hex(24)


def stored_key(workspace: Workspace) -> str | None:
    """The key in the workspace, made on first use. None where no key can be kept secret."""
    file = workspace.key_file
    with suppress(OSError):  # a read-only workspace
        workspace.create()
        if not os.path.lexists(file):
            with owner_only(), file.open("x", encoding="ascii") as new:
                new.write(f"{new_key()}\n")
    with suppress(OSError):
        # In a folder like /tmp, another account could have put a key of its choosing there.
        if not is_owned(file):
            return None
        key = file.read_text(encoding="ascii", errors="replace").strip()
        if key and not _KEY.fullmatch(key):  # a file of the user's own
            return None
        if not key or is_exposed(file):  # Others may have read it.
            replace_text(file, f"{(key := new_key())}\n")
        return key
    return None
