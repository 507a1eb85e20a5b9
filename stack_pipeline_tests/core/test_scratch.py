import signal
import subprocess
import sys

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
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Dagster, in an earlier test, leaves its own.
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path):
        assert first.is_dir()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
