"""No other account can read what Stacks writes, and the user's own files stay as they are."""

import os
import subprocess

import dagster as dg
import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.definitions import definitions_for
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.backup import back_up
from stack_pipeline.store.db.rewriting import rewriting
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import record, write_lines
from stack_pipeline_tests.claude_stand_in import StandIn
from stack_pipeline_tests.ingest.exports import write
from stack_pipeline_tests.release.workspaces import FOLDER, unpack
from stack_pipeline_tests.web.serving import CHAT, client_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes")

LEFT_BY_A_RELEASE = {
    "inbox/imported/export/day.json": "[]",
    f"cache/claude/0a/{'b' * 22}.json": "{}",
    "logs/claude-2026-03-02.log": "=== 2026-03-02T09:00:00Z digest",
    "digests/2026-03-02.md": "# Digest of Monday",
    "dagster/dagster.yaml": "",
    "dagster/history/runs.db": "",
    "claude-spend.json": "{}",
    "writer.lock": "",
    "stacks.duckdb.tmp/spilled": "",
}
THE_USERS = ("notes.txt", "logs/app-2026-03-02.log", "cache/a", "digests/b", "dagster/assets.py")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    assert os.umask(before) == 0o022


@pytest.fixture
def project(workspace):
    """A workspace in a folder of the user's, which so cannot be closed as a whole."""
    write(workspace.root, {"notes.txt": "mine"})
    return workspace


def open_in(root):
    paths = (root, *root.rglob("*"))
    return {path.relative_to(root).as_posix() for path in paths if path.stat().st_mode & 0o077}


def test_an_empty_folder_is_closed_as_a_whole(workspace):
    workspace.root.mkdir()
    assert open_in(Workspace(workspace.root).root) == {"."}
    import_records(workspace, CHAT)
    assert open_in(workspace.root) == set()


def test_commands_leave_nothing_open_but_an_export(project, stacks, tmp_path):
    write_lines(write(project.root, {"inbox/bad.json": "{"}) / "inbox" / "chat.jsonl", CHAT)
    stacks("run", "--engine", "rules")
    stacks("export", "messages", "--output", project.root / "export.jsonl")
    assert {"imported", "failed"} == {folder.name for folder in project.inbox.iterdir()}
    assert (project.dagster_home / "history").exists()
    assert open_in(project.root) == {".", "notes.txt", "export.jsonl"}
    (tmp_path / "backup").mkdir()
    back_up(project, tmp_path / "backup")
    assert open_in(tmp_path / "backup") == set()


def test_the_database_is_private_from_its_first_byte(project):
    import_records(project, CHAT)
    with project.database.exclusive() as connection:
        for _ in range(2):  # Each checkpoint ends a log.
            connection.execute("CHECKPOINT; CREATE OR REPLACE TABLE scratch AS SELECT 1")
            assert (project.root / "stacks.duckdb.wal").exists()
            assert open_in(project.root) == {".", "notes.txt"}
    with rewriting(project.database):
        assert (project.root / "rewriting.tmp" / "draft").exists()
        assert open_in(project.root) == {".", "notes.txt"}
    with project.database.read() as connection:
        connection.execute("SET memory_limit = '20MB'; SET threads = 1")
        connection.execute("CREATE TEMP TABLE large AS SELECT hash(range) FROM range(5_000_000)")
        assert any((project.root / "stacks.duckdb.tmp").iterdir())
        assert open_in(project.root) == {".", "notes.txt"}


def test_a_run_in_the_users_own_dagster_leaves_nothing_open(project, monkeypatch):
    monkeypatch.setattr("stack_pipeline.store.permissions.make_workspace_private", lambda _: None)
    project.change_settings({"engine": "claude"})
    project.save_settings()
    import_records(project, CHAT[:-1])
    write_lines(project.inbox / "chat.jsonl", CHAT)
    with StandIn() as claude:
        for name, value in claude.environment.items():
            monkeypatch.setenv(name, value)
        job = definitions_for(project.root).resolve_implicit_global_asset_job_def()
        job.execute_in_process(partition_key="2026-03-02", instance=dg.DagsterInstance.ephemeral())
    made = {path.name for path in project.root.iterdir()}
    assert {"cache", "logs", "digests", "claude-spend.json"} <= made
    assert open_in(project.root) == {".", "notes.txt"}


def test_the_server_leaves_nothing_open(project):
    client = client_of(project)
    with Workspace(project.root).writing():
        assert client.post("/api/messages", json=record("a", 0)).status_code == 202
    assert open_in(project.root) == {".", "notes.txt"}


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_workspace_is_closed_by_reading_it(archive, workspace, stacks):
    unpack(archive, workspace.root)
    (workspace.root / "printed.json").unlink(missing_ok=True)
    write(workspace.root, LEFT_BY_A_RELEASE)
    assert {".", "stacks.duckdb", *LEFT_BY_A_RELEASE} <= open_in(workspace.root)
    assert stacks("status").status == 0
    assert open_in(workspace.root) == set()


def test_the_users_files_and_the_folders_that_hold_them_stay_open(workspace, tmp_path):
    import_records(workspace, CHAT)
    write(workspace.root, LEFT_BY_A_RELEASE | dict.fromkeys(THE_USERS, "mine"))
    subprocess.run(["chmod", "-R", "go+rX", workspace.root], check=True)
    (workspace.inbox / "link").symlink_to(workspace.root / "notes.txt")
    folders = {".", "logs", "cache", "cache/claude", "cache/claude/0a", "digests", "dagster"}
    assert open_in(Workspace(workspace.root).root) == {*THE_USERS, *folders, "inbox/link"}


def test_a_folder_like_tmp_keeps_its_mode(workspace):
    workspace.root.mkdir()
    workspace.root.chmod(0o1777)
    import_records(workspace, CHAT)
    assert open_in(workspace.root) == {"."}


@pytest.mark.skipif(os.name != "posix" or bool(os.geteuid()), reason="only root gives files away")
@pytest.mark.parametrize("name", ["settings.toml", "stacks.duckdb.wal", "inbox", "dagster"])
def test_what_another_account_put_there_is_not_used(workspace, name):
    write(workspace.root, {name: ""})
    workspace.root.chmod(0o1777)
    os.chown(workspace.root / name, 65534, 65534)
    with pytest.raises(InputError, match="belongs to another account"):
        Workspace(workspace.root)
