"""A Telegram chat is one conversation, in HTML, in JSON or in both."""

import pytest

from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.archive import places
from stack_pipeline_tests.ingest import exports as x


def html(*texts):
    return {"messages.html": x.telegram_page(*(f'<div class="text">{t}</div>' for t in texts))}


def json(*texts, first=1, **chat):
    messages = (
        x.telegram_message(number, text, date_unixtime=str(x.T), reply_to_message_id=number - 1)
        for number, text in enumerate(texts, start=first)
    )
    return {"result.json": x.telegram(*messages, **chat)}


@pytest.fixture
def bring(workspace, tmp_path_factory):
    def run(*exports):
        for files in exports:
            import_paths(workspace, [x.write(tmp_path_factory.mktemp("export"), files)])
        return x.archived(workspace)

    return run


@pytest.mark.parametrize(
    "exports",
    [
        [html("a", "b"), json("b", "c", first=2), html("a", "b", "c")],
        [json("a", "b"), html("a", "b", "c"), json("a", "b", "c")],
        [html("a", "b") | json("b", "c", first=2)],
        [html("a"), html("a", "b") | json("a", "b", "c")],
    ],
)
def test_both_formats_give_each_message_once(bring, exports):
    a, b, c = bring(*exports)
    assert x.said([a, b, c]) == [("Ann", "a"), ("Ann", "b"), ("Ann", "c")]
    assert a.conversation_id == b.conversation_id == c.conversation_id
    assert c.reply_to == b.id


def test_a_chat_that_began_apart_is_not_doubled(bring):
    assert len(bring(html("a"), json("b", first=2), json("a", "b"), html("a", "b"))) == 2


def test_other_chats_of_that_name_stay_apart(bring):
    messages = bring(json("a"), json("a", id=10), html("a", "b"))
    assert sorted(message.content for message in messages) == ["a", "a", "b"]


def test_what_was_forgotten_or_is_private_stays_so(workspace, bring):
    secret, _ = bring(html("secret", "b"))
    forget(workspace, find_subject(workspace, message=secret.id)[0])
    assert x.said(bring(json("secret", "b", type="personal_chat"))) == [("Ann", "b")]
    with workspace.database.read() as connection:
        assert places.load_privacy(connection, [secret.conversation_id]) == {
            secret.conversation_id: True
        }
