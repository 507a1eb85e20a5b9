"""Mattermost's channel CSV, and what its bulk export holds beside the text."""

import pytest

from stack_pipeline.store.archive import places
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import said

CSV = x.mattermost_csv(
    "Ann@x.org,system,ann,p0,,ann joined the channel.,system_join_channel",
    'Ann@x.org,user,ann,p1,,"Rye,\nor spelt?",message',
    ",system,bo,p2,p1,shrugs,me",
    ",bot,ci,p3,,red,message",
    ",system,ci,p4,,a poll,custom_poll",
)


@pytest.mark.parametrize("name", ["ovens.csv", "ovens (1).csv", "ovens(2).csv", "ovens - Copy.csv"])
def test_a_channels_csv(parse, name):
    root, reply, *_ = messages = parse({name: CSV}, "Asia/Tokyo")
    assert said(messages[:2]) == [("ann", "Rye,\nor spelt?"), ("bo", "shrugs")]
    assert root.created_at.isoformat() == "2026-03-02T09:00:01.250000"
    assert (root.conversation_id, root.conversation_name) == ("mattermost-ovens", "ovens")
    assert (root.author_id, reply.author_id) == ("mattermost-ann@x.org", "mattermost-u2")
    assert reply.thread_id == root.id
    assert [one.is_bot for one in messages] == [False, False, True, True]


def test_a_direct_chats_csv_is_private_and_named_after_its_writers(read, workspace):
    first, *_ = read({f"{'a' * 26}__{'b' * 26}.csv": CSV})
    assert first.conversation_name == "ann, bo, ci"
    with workspace.database.read() as connection:
        assert places.load_privacy(connection, [first.conversation_id]) == {
            first.conversation_id: True
        }


def test_what_is_not_understood_is_named_or_set_aside(read):
    posts = [
        x.mattermost_post(0, "vote", props={"from_bot": "true", "poll": {"question": "Rye?"}}),
        x.mattermost_post(1, "", note="two words"),
        x.mattermost_post(2, "see", props={"card": "more", "override_icon_url": "a"}),
    ]
    rows = x.mattermost_csv(",user,ann,p1,,,message", ",user,ann,,,no id,message")
    messages = read({"a.jsonl": x.mattermost(*posts), "b.csv": rows})
    assert messages[-1].content == "see\nmore"
    unread = [(one.messages, one.fields) for one in read.report.unread_in]
    assert unread == [(2, ("props.poll.question", "note")), (1, ())]
    assert read.report.set_aside == 1
