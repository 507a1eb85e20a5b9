"""`stacks serve` with Dagster's real daemon."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import dagster as dg
import httpx2
import psutil

from stack_pipeline.defs import liveness
from stack_pipeline.defs.partitions import today_in
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.automation import END, START
from stack_pipeline_tests.chat import START as FIRST
from stack_pipeline_tests.chat import record, write_lines
from stack_pipeline_tests.defs.test_user_assets import example
from stack_pipeline_tests.web.serving import as_owner, words_of

_PATIENCE_SECONDS = 420  # Not a measure of speed: the other tests share the machine.


@contextmanager
def serving(workspace, log):
    command = [sys.executable, "-m", "stack_pipeline", "serve", "--port=0"]
    with (
        log.open("w") as output,
        subprocess.Popen([*command, f"--workspace={workspace.root}"], stderr=output) as server,
    ):
        try:
            link = wait_for(lambda: re.search(r"(http://\S+)/\?token=", log.read_text()), workspace)
            options = {"trust_env": False, "timeout": 120, "follow_redirects": True}
            with httpx2.Client(base_url=link[1], headers=as_owner(workspace), **options) as client:
                yield psutil.Process(server.pid), client
        finally:
            server.terminate()


def wait_for(condition, workspace):
    deadline, log = time.monotonic() + _PATIENCE_SECONDS, workspace.daemon_log
    while not (result := condition()):
        assert time.monotonic() < deadline, log.exists() and log.read_text()[-5000:]
        time.sleep(0.25)
    return result


def test_a_recipient_added_in_settings_gets_the_digest(workspace, hook, tmp_path):
    hanging = example("pipeline.md", workspace.root).replace(
        "    return ", "    __import__('time').sleep(3600)\n    return "
    )
    (mine := tmp_path / "mine.py").write_text(hanging)
    workspace.change_settings({"engine": "rules", "definitions_file": str(mine)})
    workspace.save_settings()
    days = (today_in(workspace) - FIRST.date()).days - 3  # before the partitions that it will load
    said = record(
        "a", days * 86_400, "We decided to move the okapi to the paddock", is_private=False
    )
    write_lines(workspace.inbox / "chat.jsonl", [said])

    with serving(workspace, tmp_path / "log") as (server, client):
        assert "Add a connection or a recipient" in words_of(client.get("/settings"))
        assert not server.children()
        added = client.post("/settings/recipients", data={"service": "webhook", "secret": hook.url})
        assert "Added" in words_of(added)
        wait_for(lambda: hook.posts, workspace)
        assert "okapi" in hook.text
        wait_for(lambda: "and ended" in words_of(client.get("/settings")), workspace)
        page = words_of(client.get("/settings"))
        assert "The next run is" in page and "Delivered" in page
        descendants = server.children(recursive=True)
    assert not psutil.wait_procs(descendants, _PATIENCE_SECONDS)[1]

    with dg.DagsterInstance.from_config(str(workspace.dagster_home)) as instance:
        runs = [run for run in instance.get_runs(ascending=True) if "stacks/launcher" in run.tags]
    day = said["created_at"][:10]
    assert [(run.job_name, run.tags.get(START), run.tags.get(END)) for run in runs[:3]] == [
        ("fetch", None, None),
        ("analyse", day, day),
        ("deliver", None, None),
    ]
    assert len(hook.posts) == 1
    secret, kept = hook.url.encode(), Workspace(workspace.root).secrets
    files = [path for path in tmp_path.rglob("*") if path.is_file() and secret in path.read_bytes()]
    assert [path.parent for path in files] == [kept]


def test_one_daemon_is_kept_running_and_none_outlives_its_server(imported, tmp_path):
    def daemons():
        return [child for server in servers for child in server.children()]

    def only_daemon(but=None):
        return (
            liveness.is_held(imported, liveness.DAEMON)
            and len(own := daemons()) == 1
            and (own[0] != but and own[0])
        )

    imported.change_settings({"recipients.news": {"service": "webhook", "secret_env": "UNSET"}})
    imported.save_settings()
    with serving(imported, tmp_path / "a") as (first, client):
        servers = [first]
        killed = wait_for(only_daemon, imported)
        killed.kill()
        wait_for(lambda: "ended with status -9" in words_of(client.get("/settings")), imported)
        restarted = wait_for(lambda: only_daemon(but=killed), imported)
        with serving(imported, tmp_path / "b") as (second, client):
            servers = [first, second]
            assert "The next run is" in words_of(client.get("/settings"))
            assert daemons() == [restarted]
            first.kill()
            servers = [second]
            last = wait_for(lambda: only_daemon(but=restarted), imported)
            imported.daemon_folder.joinpath("heartbeat").touch()  # as under `dagster dev`
            wait_for(lambda: not daemons(), imported)
    assert not last.is_running() and not liveness.is_held(imported, liveness.DAEMON)
