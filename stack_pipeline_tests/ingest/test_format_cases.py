"""Exports with known answers, from the folder that FORMAT_CASES names (see docs/importing.md)."""

import json
import os
from pathlib import Path

import pytest

from stack_pipeline_tests.ingest.exports import archived

FOLDER = os.environ.get("FORMAT_CASES")
CASES = sorted(Path(FOLDER).glob("*/expected.json")) if FOLDER else []


@pytest.mark.skipif(not CASES, reason="FORMAT_CASES names no folder of cases")
@pytest.mark.parametrize("file", CASES or [Path()], ids=lambda file: file.parent.name)
def test_case(stacks, workspace, file):
    case = json.loads(file.read_text(encoding="utf-8"))
    outcome = stacks("import", file.parent / case["path"], "--timezone", case["timezone"])
    if "error_mentions" in case:
        assert outcome.status == 2
        assert any(
            words in outcome.err.split(": ", 2)[2].lower() for words in case["error_mentions"]
        )
        return
    assert (outcome.status, outcome.err) == (0, "")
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
