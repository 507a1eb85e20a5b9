import os

import pytest

from stack_pipeline.ingest import importing
from stack_pipeline.ingest.importing import import_inbox, import_paths, import_records, inbox_files
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.ingest.exports import archived, write


def test_what_is_no_file_is_moved_aside_with_its_cause(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "SETTLE_SECONDS", 0)
    write(workspace.inbox, {"z.json": [record("a", 0)]})
    os.mkfifo(workspace.inbox / "pipe")
    (workspace.inbox / "link.json").symlink_to(tmp_path / "gone")
    report = import_inbox(workspace)
    assert (report.new, inbox_files(workspace)) == (1, [])
    assert ["neither a file nor a folder" in cause for cause in report.failures] == [True, True]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"id": "a", "created_at": "2026-03-02T09:00Z", "deleted": true}'),
        ("a.jsonl", '{"id": "a", "created_at": "2026-03-02T09:00Z", "deleted": true}\n'),
        ("a.csv", "id,created_at,deleted\na,2026-03-02T09:00Z,true\n"),
    ],
)
def test_a_file_may_hold_only_a_deletion(workspace, tmp_path, name, text):
    import_records(workspace, [record("a", 0, conversation_name=None)])
    (tmp_path / name).write_text(text)
    assert (import_paths(workspace, [tmp_path / name]).deleted, archived(workspace)) == (1, [])


def test_the_paths_of_a_run_come_after_the_inbox(stacks, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "SETTLE_SECONDS", 0)
    monkeypatch.setattr("stack_pipeline.defs.in_process.execute", lambda run: None)
    write(workspace.inbox, {"z.json": [record("a", 0, "We open at 8")]})
    later = write(tmp_path / "later", {"a.json": [record("a", 0, "We open at 9")]})
    assert stacks("run", later, "--engine", "rules", "--json").status == 0
    assert [message.content for message in archived(workspace)] == ["We open at 9"]
