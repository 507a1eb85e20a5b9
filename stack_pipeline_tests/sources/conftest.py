import pytest

from stack_pipeline.importing import import_paths
from stack_pipeline_tests.sources.exports import archived, write


@pytest.fixture
def read(workspace, tmp_path):
    """Writes files into a folder, imports it, and gives the archive's messages."""

    def run(files, zone="UTC", date_order=None):
        workspace.change_settings({"timezone": zone})
        run.report = import_paths(workspace, [write(tmp_path / "export", files)], date_order)
        return archived(workspace)

    return run
