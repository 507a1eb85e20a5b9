"""Real processes are killed, interrupted, starved of disk and cut off from the network."""

import os
import re
import shutil
import signal
import subprocess
import sys

import httpx2
import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.status import run_history
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, sample_records, write_lines
from stack_pipeline_tests.web.serving import client_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

CHAT = sample_records()[::12]  # a few messages from each day

# Sends itself a signal just before the commit of the nth transaction.
SIGNAL_AT = """
import contextlib, itertools, os
from stack_pipeline.store.db.database import Database
write, numbers = Database.write, itertools.count(1)
@contextlib.contextmanager
def write_until_signalled(database):
    with write(database) as connection:
        yield connection
        if next(numbers) == {number}:
            os.kill(os.getpid(), {signal})
Database.write = write_until_signalled
"""
FULL_DISK = """
import resource, sys
sys.dont_write_bytecode = True  # Python would keep a cut file, and fail on it ever after.
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
"""
# Root may write anywhere, unless it gives up that capability.
AS_A_USER = (
    ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and not os.geteuid() else []
)


def command(workspace, *arguments, after="", under=()):
    program = f"{after}\nfrom stack_pipeline.cli.main import main\nmain()"
    words = [*under, sys.executable, "-c", program, *arguments, "--workspace", workspace.root]
    return subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def last_line(done, status=1):
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stderr.splitlines()[-1]


def resumed(workspace):
    analyse(workspace, CHAT)
    return exports(workspace)


@pytest.fixture
def chat(tmp_path):
    return write_lines(tmp_path / "chat.jsonl", CHAT)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return resumed(Workspace(tmp_path_factory.mktemp("undisturbed")))


@pytest.mark.parametrize(("number", "statuses"), [(1, []), (9, ["stale"])])
def test_a_killed_run_resumes(workspace, chat, undisturbed, number, statuses):
    kill = SIGNAL_AT.format(number=number, signal=int(signal.SIGKILL))
    assert command(workspace, "run", chat, after=kill).returncode == -signal.SIGKILL
    assert [run.status for run in run_history(workspace)] == statuses
    assert resumed(workspace) == undisturbed


def test_a_killed_full_run_leaves_the_results_readable(workspace, undisturbed):
    analyse(workspace, CHAT)
    kill = SIGNAL_AT.format(number=8, signal=int(signal.SIGKILL))
    assert command(workspace, "run", "--full", after=kill).returncode == -signal.SIGKILL
    assert run_history(workspace)[0].status == "stale"
    assert exports(workspace) == resumed(workspace) == undisturbed


def test_ctrl_c(workspace, chat, undisturbed):
    interrupt = SIGNAL_AT.format(number=7, signal=int(signal.SIGINT))
    assert "interrupted" in last_line(command(workspace, "run", chat, after=interrupt))
    assert run_history(workspace)[0].status == "failed"
    assert resumed(workspace) == undisturbed


@pytest.mark.parametrize("size", [1_000, 1_500_000])
def test_a_full_disk(workspace, undisturbed, size):
    import_records(workspace, CHAT)
    line = last_line(command(workspace, "run", after=FULL_DISK.format(size=size)))
    assert "File too large" in line and str(workspace.root) in line
    assert resumed(workspace) == undisturbed


def test_a_second_run_is_turned_away_and_readers_are_not(analysed):
    with Workspace(analysed.root).writing():
        assert "another run or import is going" in last_line(command(analysed, "run"))
        assert command(analysed, "digest").returncode == 0


@pytest.mark.skipif(bool(AS_A_USER) and not shutil.which("setpriv"), reason="root needs setpriv")
def test_a_read_only_workspace_can_be_read(analysed):
    subprocess.run(["chmod", "-R", "a-w", analysed.root], check=True)
    try:
        line = last_line(command(analysed, "run", under=AS_A_USER))
        assert "Permission denied" in line and str(analysed.root) in line
        for reading in (["digest"], ["status"], ["search", "printer"], ["export", "stacks"]):
            done = command(analysed, *reading, under=AS_A_USER)
            assert done.returncode == 0 and done.stdout, done.stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", analysed.root], check=True)


@pytest.mark.skipif(bool(AS_A_USER) and not shutil.which("setpriv"), reason="root needs setpriv")
@pytest.mark.parametrize("was_served", [False, True])
def test_a_read_only_workspace_can_be_served(workspace, was_served):
    import_records(workspace, CHAT)
    earlier = client_of(workspace).cookies if was_served else {}
    subprocess.run(["chmod", "-R", "a-w", workspace.root], check=True)
    serve = [*AS_A_USER, sys.executable, "-m", "stack_pipeline", "serve", "--port", "0"]
    with subprocess.Popen(
        [*serve, "--workspace", workspace.root], stderr=subprocess.PIPE
    ) as server:
        try:
            address, key = re.search(
                r"(http\S+)\?token=(\S+)", server.stderr.readline().decode()
            ).groups()

            def status(cookies):
                return httpx2.get(
                    address, cookies=dict(cookies), trust_env=False, timeout=60
                ).status_code

            cookies = httpx2.get(
                address, params={"token": key}, trust_env=False, timeout=60
            ).cookies
            # A session that could not be ended for good does not count.
            assert (status(cookies), status(earlier)) == (200, 401)
            httpx2.post(f"{address}sign-out", cookies=dict(cookies), trust_env=False, timeout=60)
            assert status(cookies) == 401
        finally:
            server.terminate()
            subprocess.run(["chmod", "-R", "u+w", workspace.root], check=True)
