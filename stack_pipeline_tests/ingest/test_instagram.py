"""Instagram's edits and notices, and Meta's files as people cut them down."""

import pytest

from stack_pipeline.ingest.formats import messenger
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.ingest import exports as x

FIRST, EDITED = "Set up at 7 on Saturday", "Set up at 8 on Saturday"
QUIET = "bo.b wasn't notified about this message because they're in quiet mode."


def chat(*said):
    """Each is a second, a text, and perhaps a sender."""
    records = [x.messenger_message(*one[:2], sender_name=[*one, "Ann"][2]) for one in said]
    return x.messenger(*reversed(records))


def texts(posts):
    return [post.content for post in posts if post.kind == "message"]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ([(0, FIRST), (24, f"{EDITED} (edited)")], [EDITED]),
        ([(0, FIRST), (5, "Bring cups"), (24, f"{EDITED} (edited)")], [EDITED, "Bring cups"]),
        ([(0, FIRST), (9, "Set up at 9 (edited)", "Bo")], [FIRST, "Set up at 9"]),
        ([(0, FIRST), (9, f"{FIRST}! (edited)"), (24, f"{EDITED} (edited)")], [EDITED]),
        ([(0, FIRST), (24, f"{EDITED} (edited)", "Bo")], [FIRST, EDITED]),
        ([(0, FIRST), (3600, f"{EDITED} (edited)")], [FIRST, EDITED]),
        ([(0, FIRST), (24, "Bring cups (edited)")], [FIRST, "Bring cups"]),
        ([(0, "Set up at"), (24, f"{EDITED} (edited)")], [EDITED]),
        ([(0, FIRST), (24, EDITED)], [FIRST, EDITED]),
        (
            [(0, QUIET), (1, "This poll is no longer available."), (2, f"Ha: {QUIET}")],
            [f"Ha: {QUIET}"],
        ),
    ],
)
def test_edits_and_notices(parse, said, expected):
    assert texts(parse(chat(*said))) == expected


def test_messenger_edits_in_place_so_nothing_is_joined(parse):
    [(name, content)] = chat((0, FIRST), (24, f"{EDITED} (edited)")).items()
    assert texts(parse({f"your_facebook_activity/{name}": content})) == [FIRST, EDITED]


def test_what_was_stored_twice_becomes_one(read, monkeypatch):
    files = chat((0, FIRST), (24, f"{EDITED} (edited)"), (30, QUIET))
    with monkeypatch.context() as patch:
        patch.setattr(messenger, "_with_edits_joined", lambda items: items)
        patch.setattr("stack_pipeline.core.post.Post.as_withdrawn", lambda post: post)
        first, _, _ = read(files)
    [message] = read(files)
    assert (message.key, message.created_at, message.content) == (
        first.key,
        first.created_at,
        EDITED,
    )


def test_an_export_that_begins_at_the_edit_adds_nothing(workspace, read):
    edit = (24, f"{EDITED} (edited)")
    [message] = read(chat((0, FIRST), edit))
    assert read(chat(edit)) == [message]
    forget(workspace, find_subject(workspace, message=message.id)[0])
    assert read(chat(edit)) == []


def test_an_edit_that_was_forgotten_by_itself_is_not_applied(workspace, read, monkeypatch):
    files = chat((0, FIRST), (24, f"{EDITED} (edited)"))
    with monkeypatch.context() as patch:
        patch.setattr(messenger, "_with_edits_joined", lambda items: items)
        _, edit = read(files)
    forget(workspace, find_subject(workspace, message=edit.id)[0])
    assert [message.content for message in read(files)] == [FIRST]


@pytest.mark.parametrize("cut", [lambda records: {"messages": records}, list])
def test_files_cut_down_to_their_messages_stay_apart(parse, cut):
    one = [x.messenger_message(1, "CafÃ©", sender_name="Bo"), x.messenger_message(0, "Where?")]
    posts = parse({"message_1.json": cut(one), "other.json": cut([x.messenger_message(2, "Hi")])})
    assert [(post.conversation_name, post.content) for post in posts] == [
        ("Ann Ash, Bo", "Where?"),
        ("Ann Ash, Bo", "Café"),
        ("Ann Ash", "Hi"),
    ]
    assert len({post.conversation_id for post in posts}) == 2


def test_generic_records_with_metas_fields_stay_generic(parse):
    [post] = parse({"a.json": [x.messenger_message(0, "Hi", id="m1", created_at=x.T, room="mill")]})
    assert (post.id, post.conversation_id) == ("m1", "mill")
