"""Finds the files with chat text that Stacks writes beside its database.

A workspace may be any folder, so `logs/` or `cache/` can hold the user's own files too. Add each
new kind of file here, or `forget` will not reach it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from stack_pipeline.core.files import DRAFTS
from stack_pipeline.store.workspace import Workspace

_DAY = r"\d{4}-\d\d-\d\d"
_OPENING_BYTES = 1000


def files_with_chat_text(workspace: Workspace) -> Iterator[Path]:
    """Yield a model's stored replies, the request logs, the written digests, and their drafts."""
    # Each kind is known by its folder, its name and its first bytes.
    kinds = (
        (workspace.cache, "*/[0-9a-f][0-9a-f]", r"[0-9a-f]{22}\.(json|failed)", ""),
        (workspace.cache, "claude/[0-9a-f][0-9a-f]", r"tmp\w{8}", ""),
        (workspace.logs, ".", rf"\w+-{_DAY}\.log", rf"\A=== {_DAY}T[\d:]+Z "),
        (workspace.digests, ".", rf"{_DAY}\.md(\.new)?", r"\A# Digest of "),
        (workspace.digests, ".", rf"{_DAY}\.html(\.new)?", r"<title>Digest of "),
    )
    for folder, place, name, opening in kinds:
        for file in sorted(folder.glob(f"{place}/*")):
            is_named_so = re.fullmatch(name, file.name) and file.is_file()
            if file.match(DRAFTS) or (is_named_so and _starts_like(file, opening)):
                yield file


def _starts_like(file: Path, pattern: str) -> bool:
    if not pattern:
        return True
    with file.open("rb") as opened:
        return bool(re.search(pattern.encode(), opened.read(_OPENING_BYTES)))


def last_digest_day(workspace: Workspace, before: date = date.max) -> date | None:
    """Return the latest day before `before` that has a file in `digests/`."""
    days = []
    for path in workspace.digests.glob("????-??-??.html"):
        with suppress(ValueError):
            days.append(date.fromisoformat(path.stem))
    return max((day for day in days if day < before), default=None)
