import subprocess
import sys
from contextlib import ExitStack

import pytest

WATCH = """
from stack_pipeline.core.processes import wait_for_parent
print("ready", flush=True)
wait_for_parent(int(input()))
"""


@pytest.fixture
def start():
    def start(code="input()"):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        process = running.enter_context(subprocess.Popen([sys.executable, "-c", code], **pipes))
        running.callback(process.kill)
        return process

    with ExitStack() as running:
        yield start


def ready(watcher):
    assert watcher.stdout.readline().strip() == b"ready"
    return watcher


def watch(watcher, parent):
    watcher.stdin.write(b"%d\n" % parent.pid)
    watcher.stdin.flush()


@pytest.mark.parametrize("is_reaped", [False, True])
def test_it_waits_for_the_parent_though_getppid_never_changes(start, is_reaped):
    parent, watcher = start(), ready(start(WATCH))  # Both stay our children, as if on Windows.
    watch(watcher, parent)
    with pytest.raises(subprocess.TimeoutExpired):
        watcher.wait(0.5)
    parent.kill()
    if is_reaped:
        parent.wait()
    assert watcher.wait(60) == 0


def test_a_later_process_with_the_parents_id_is_not_waited_for(start):
    watcher = ready(start(WATCH))
    watch(watcher, later := start())
    assert watcher.wait(60) == 0 and later.poll() is None
