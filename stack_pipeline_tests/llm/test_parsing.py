import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack_pipeline.llm.cases import Case
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.parsing import parse_reply
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.tasks.placements import TASK, Choice

GOOD = '{"answers": [{"case": 1, "stack": 2, "reason": "same bug"}]}'


def asked(workspace, server, text):
    server.answer = text
    return Gateway(workspace).ask(TASK.request([Case("a case", 4000, 10)]))


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{GOOD}\n```",
        f"Here you are:\n{GOOD}\nAnything else?",
        '{"answers": [{"case": 1, "stack": 2, "reason": "same bug",},],}',
        '{answers: [{case: 1, stack: 2, reason: "same bug"}]}',
        "{'answers': [{'case': '1', 'stack': 2, 'reason': 'same bug'}]}",
        '```\n[{"case": 1, "stack": 2, "reason": "same bug"}]\n```',
        '{"answers": [{"case": 1, "stack": 2, "reason": "same bug"}, {"case": null}], "extra": 1}',
    ],
)
def test_loose_json_is_mended(workspace, server, text):
    assert asked(workspace, server, text).answers == [Choice(case=1, stack=2, reason="same bug")]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        "[error] upstream is down",
        '{"error": {"message": "overloaded"}}',
        GOOD[:-2],
        '{"answers": [{"verdict": "keep"}]}',
        "null",
        "[" * 3000 + "]" * 3000,
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_trusted_is_a_failure(workspace, server, text):
    assert isinstance(asked(workspace, server, text), Failure)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, len(GOOD)), st.integers(0, 5), st.text('{}[]",:\\ u1a\ud800`\n', max_size=6))
def test_no_damage_to_a_reply_raises(start, length, insert):
    reply = parse_reply(GOOD[:start] + insert + GOOD[start + length :], TASK.reply)
    assert reply is None or TASK.reply.model_validate_json(reply.model_dump_json()) == reply
