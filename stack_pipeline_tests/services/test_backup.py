import errno
import os
import shutil
import subprocess
import sys

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.backup import back_up
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.ingest.exports import write

# As DuckDB does to write.
TAKE_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


@pytest.fixture(autouse=True)
def archive(workspace):
    import_records(workspace, [record("a", 0)])
    write(workspace.root, {"inbox/waiting.json": "[]", "zettel.txt": "mine"})


def test_no_writer_gets_in_until_the_last_file_is_copied(workspace, tmp_path, monkeypatch):
    def is_free():
        command = [sys.executable, "-S", "-c", TAKE_LOCK, workspace.database.path]
        return subprocess.run(command, capture_output=True).returncode == 0

    def watched(copy):
        return lambda *arguments: (copy(*arguments), seen.append(is_free()))

    seen = []
    for name in ("copy2", "copyfileobj"):
        monkeypatch.setattr(shutil, name, watched(getattr(shutil, name)))
    back_up(workspace, tmp_path / "copy")
    assert (seen, is_free()) == ([False] * 3, True)


def test_a_full_disk_is_named_and_nothing_is_left(stacks, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copy2", full)
    outcome = stacks("backup", tmp_path / "disk" / "copy")
    cause = f"stacks: {tmp_path}/disk/copy: no backup was made: No space left on device\n"
    assert (outcome.status, outcome.err, list((tmp_path / "disk").iterdir())) == (1, cause, [])


def test_a_dangling_link_or_a_pipe_does_not_stop_it(workspace, tmp_path):
    (workspace.inbox / "link").symlink_to(tmp_path / "gone")
    os.mkfifo(workspace.inbox / "pipe")
    back_up(workspace, copy := tmp_path / "copy")
    assert [file.name for file in (copy / "inbox").iterdir()] == ["waiting.json"]
    assert copy.stat().st_mode == workspace.root.stat().st_mode


def test_all_that_is_the_users_is_kept(workspace, tmp_path):
    theirs = {"uv.lock": "mine", "draft.new": "mine", "dagster/dagster.yaml": "edited"}
    write(workspace.root, theirs | {"dagster/history/runs.db": ""})
    back_up(workspace, copy := tmp_path / "copy")
    kept = {file.relative_to(copy).as_posix() for file in copy.rglob("*.*")}
    assert kept == {*theirs, "inbox/waiting.json", "zettel.txt", "stacks.duckdb"}
