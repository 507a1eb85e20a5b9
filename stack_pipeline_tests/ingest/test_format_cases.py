"""Exports with known answers, from beside the repository or from the folder in FORMAT_CASES."""

import json
import os
from pathlib import Path

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest.exports import archived, with_empty_archive

BESIDE = Path(__file__).parents[3] / "shared" / "formats"
FOLDER = Path(os.environ.get("FORMAT_CASES", BESIDE))
CASES = sorted({*FOLDER.glob("*/expected.json"), *FOLDER.glob("*cases/*/expected.json")})


@pytest.mark.skipif(not CASES, reason="no cases in ../shared/formats or in FORMAT_CASES")
@pytest.mark.parametrize("file", CASES or [Path()], ids=lambda file: file.parent.name)
def test_case(workspace, file):
    case = json.loads(file.read_text(encoding="utf-8"))
    with_empty_archive(workspace).change_settings({"timezone": case["timezone"]})
    path = file.parent / case["path"]
    if "error_mentions" in case:
        with pytest.raises(InputError) as refusal:
            import_paths(workspace, [path])
        cause = str(refusal.value).split(": ", 1)[1].lower()
        assert any(words in cause for words in case["error_mentions"])
        return
    assert import_paths(workspace, [path]).skipped_files == []
    messages = archived(workspace)
    for message, expected in zip(messages, case["messages"], strict=True):
        assert f"{message.created_at:%Y-%m-%dT%H:%M:%SZ}" == expected["created_at"]
        assert message.author == expected["author"]
        assert expected["contains"] in message.content
        assert "lacks" not in expected or expected["lacks"] not in message.content
        assert message.conversation_name == expected.get(
            "conversation_name", message.conversation_name
        )
        if "thread_root" in expected:
            assert message.thread_id == messages[expected["thread_root"]].thread_id is not None
        if "reply_to" in expected:
            assert message.reply_to == messages[expected["reply_to"]].id
