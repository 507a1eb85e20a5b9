import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from stack_pipeline.core.scratch import scratch_folder

STOPPED = """
import pathlib, signal, sys
from stack_pipeline.core.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "chat").write_text("secret")
    signal.raise_signal(int(sys.argv[2]))
"""


@pytest.mark.parametrize(("sign", "left"), [(signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_a_stopped_process_leaves_its_text_no_longer_than_the_next_use(tmp_path, sign, left):
    subprocess.run([sys.executable, "-c", STOPPED, tmp_path, f"{sign:d}"], capture_output=True)
    assert len(list(tmp_path.rglob("chat"))) == left
    with scratch_folder(tmp_path):
        assert list(tmp_path.rglob("chat")) == []
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_stays(tmp_path):
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path):
        assert first.is_dir()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_sweep_that_comes_while_a_folder_is_being_removed_fails_nothing(tmp_path, monkeypatch):
    def rmdir(path, *, dir_fd=None, remove=os.rmdir):
        if dir_fd is None and Path(path).parent == tmp_path:
            Path(path, ".lock").touch()  # as the other process's lock does
        remove(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "rmdir", rmdir)
    with scratch_folder(tmp_path) as folder:
        (folder / "chat").write_text("secret")
    assert [file.name for file in tmp_path.glob("*/*")] == [".lock"]
