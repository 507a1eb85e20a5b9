"""What arrives later wins, also over what had to queue."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from stack_pipeline.ingest.importing import import_inbox, import_paths
from stack_pipeline.web.intake import import_or_queue_records
from stack_pipeline_tests.chat import record, write_lines
from stack_pipeline_tests.ingest.exports import archived

EARLIER, LATER = record("1", 0, "We open at 8"), record("1", 0, "We open at 9")


@pytest.mark.parametrize("door", ["post", "file"])
def test_a_queued_post_does_not_overwrite_a_later_one(workspace, tmp_path, door):
    with workspace.writing(), ThreadPoolExecutor() as server:
        assert server.submit(import_or_queue_records, workspace, [EARLIER]).result() is None
    if door == "post":
        assert import_or_queue_records(workspace, [LATER]).edited == 1
    else:
        import_paths(workspace, [write_lines(tmp_path / "chat.jsonl", [LATER])])
    import_inbox(workspace)
    assert [message.content for message in archived(workspace)] == ["We open at 9"]
