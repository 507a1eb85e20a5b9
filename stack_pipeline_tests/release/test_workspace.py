"""The workspace of every released format opens whole, and goes on."""

import duckdb
import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, record, sample_records
from stack_pipeline_tests.release import workspaces
from stack_pipeline_tests.release.workspaces import FOLDER, MESSAGES, unpack, values

released = pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.zip")), ids=lambda p: p.stem)


def holds(now, then):
    """Later versions may add fields, and nothing else."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@released
def test_it_opens_whole(archive, workspace, stacks, monkeypatch):
    monkeypatch.setenv("LOGNAME", "reader")
    for command, then in unpack(archive, workspace.root).items():
        assert then and holds(values(stacks(*command.split()).out), then), command
    assert stacks("search", "cutoff", "--json").json
    assert stacks("digest", "--since", "last", "--json").json["message_count"] == 0


@released
def test_it_goes_on_with_its_corrections_its_read_mark_and_what_it_forgot(
    archive, workspace, stacks
):
    unpack(archive, workspace.root)
    unwanted = [
        record("z2", 0, author=workspaces.FORGOTTEN_PERSON),
        record("v2", 0, conversation_id=workspaces.FORGOTTEN_CONVERSATION),
    ]
    records = sample_records()[: MESSAGES + 30]
    assert analyse(Workspace(workspace.root), records + unwanted).status == "completed"
    messages = stacks("export", "messages").rows
    gone = {workspaces.FORGOTTEN, workspaces.DELETED}
    assert {row["id"] for row in messages} == {one["id"] for one in records} - gone
    assert all(row["stack_id"] for row in messages)
    assert "My own title" in [stack["title"] for stack in stacks("export", "stacks").rows]
    kinds = [one["kind"] for one in stacks("correct", "list", "--json").json]
    assert kinds == ["move", "mute", "merge", "rename"]
    assert 0 < stacks("digest", "--since", "last", "--json").json["message_count"] <= 30


def test_duckdb_keeps_the_released_storage_version(workspace, tmp_path, monkeypatch):
    def storage_version(root):
        with duckdb.connect(root / "stacks.duckdb", read_only=True) as connection:
            sql = "SELECT tags.storage_version FROM duckdb_databases() WHERE path NOTNULL"
            return connection.execute(sql).fetchall()

    def with_another_default(*arguments, config=(), **options):
        config = {"storage_compatibility_version": "v1.4.0", **dict(config)}
        return connect(*arguments, config=config, **options)

    unpack(FOLDER / "6.zip", tmp_path / "released")
    then, connect = storage_version(tmp_path / "released"), duckdb.connect
    monkeypatch.setattr(duckdb, "connect", with_another_default)
    import_records(workspace, [record("a", 0), record("b", 1)])
    assert storage_version(workspace.root) == then
    forget(workspace, find_subject(workspace, message="a")[0])
    assert storage_version(workspace.root) == then
