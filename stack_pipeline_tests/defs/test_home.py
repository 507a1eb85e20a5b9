from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import record, write_lines


def test_a_path_that_looks_like_a_url_is_only_a_path(stacks, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    root = Workspace(tmp_path / "odd" / "my%20chat 100% #[a]*").root
    chat = write_lines(tmp_path / "chat.jsonl", [record("a", 0)])
    assert stacks("run", chat, "--engine", "rules", "--json", root=root).json["days"] == 1
    assert (root / "dagster/history/runs.db").exists()
    assert list(root.parent.iterdir()) == [root]
