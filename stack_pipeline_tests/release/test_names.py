"""Nothing that a release offered may disappear. `names.txt` changes only at a release."""

from stack_pipeline_tests.release.names import offered
from stack_pipeline_tests.release.workspaces import FOLDER, unpack


def test_every_released_name_is_still_there(workspace, monkeypatch):
    monkeypatch.setenv("LOGNAME", "reader")
    unpack(FOLDER / "6.zip", workspace.root)
    released = set((FOLDER / "names.txt").read_text().splitlines())
    assert sorted(released - offered(workspace.root)) == []
