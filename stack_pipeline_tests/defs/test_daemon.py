"""`stacks serve` with Dagster's real daemon."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import dagster as dg
import httpx2
import psutil

from stack_pipeline.defs import liveness
from stack_pipeline.defs.partitions import today_in
from stack_pipeline.defs.resources import LAUNCHER_TAG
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
        time.sleep(1)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_recipient_added_in_settings_gets_the_digest(workspace, hook, tmp_path):
    began, mine = tmp_path / "began", tmp_path / "mine.py"
    hang = f"    open({str(began)!r}, 'w').close()\n    __import__('time').sleep(3600)\n    return "
    mine.write_text(example("pipeline.md", workspace.root).replace("    return ", hang))
    workspace.change_settings({"engine": "rules", "definitions_file": str(mine)})
    workspace.save_settings()
    today, text = (today_in(workspace) - FIRST.date()).days, "We decided to move the okapi"
    # The first is from before the partitions that the daemon loads at its start.
    chat = [record(f"m{ago}", (today - ago) * 86_400, text, is_private=False) for ago in (3, 1)]
    write_lines(workspace.inbox / "chat.jsonl", chat)

    def add_recipient(name):
        form = {"service": "webhook", "secret": hook.url, "name": name}
        assert "Added" in words_of(client.post("/settings/recipients", data=form))

    with serving(workspace, tmp_path / "log") as (server, client):
        assert "Add a connection or a recipient" in words_of(client.get("/settings"))
        assert not server.children()
        add_recipient("news")
        wait_for(lambda: hook.posts, workspace)
        wait_for(lambda: "and ended" in words_of(client.get("/settings")), workspace)
        page = words_of(client.get("/settings"))
        assert "The next run is" in page and "Delivered" in page
        assert len(hook.posts) == 1 and "okapi" in hook.text
        # The user's asset follows ours, and holds up no digest while it hangs.
        wait_for(began.exists, workspace)
        add_recipient("later")
        wait_for(lambda: hook.posts[1:], workspace)
        descendants = server.children(recursive=True)
    wait_for(lambda: not any(map(is_alive, descendants)), workspace)

    with dg.DagsterInstance.from_config(str(workspace.dagster_home)) as instance:
        runs = instance.get_runs(dg.RunsFilter(tags={LAUNCHER_TAG: "morning"}), ascending=True)
    assert [(run.job_name, run.tags.get(START), run.tags.get(END)) for run in runs[:3]] == [
        ("fetch", None, None),
        ("analyse", *(one["created_at"][:10] for one in chat)),
        ("deliver", None, None),
    ]
    secret = hook.url.encode()
    files = [path for path in tmp_path.rglob("*") if path.is_file() and secret in path.read_bytes()]
    assert [path.parent.parent.name for path in files] == ["stacks.secrets"] * 2
    assert len(hook.posts) == 2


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
