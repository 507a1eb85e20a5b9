"""A message that turns up in another channel or on another date moves, and keeps its id."""

from datetime import date

from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.db.database import column
from stack_pipeline.store.db.schema import MIGRATIONS
from stack_pipeline.store.merge import moving
from stack_pipeline.store.results import ledger
from stack_pipeline_tests.ingest import exports as x

CHAT = "WhatsApp Chat with Bakery.txt"


def zulip(*messages):
    files = x.zulip(*messages)
    files["realm.json"]["zerver_stream"].append({"id": 31, "name": "vans"})
    files["realm.json"]["zerver_recipient"].append({"id": 30, "type": 2, "type_id": 31})
    return files


def whatsapp(*lines):
    return {CHAT: "".join(f"{day}/2026, 08:00 - Ann: {text}\n" for day, text in lines)}


def dated(messages):
    return [(f"{message.created_at:%d %b}", message.content) for message in messages]


def span(workspace):
    with workspace.database.read() as connection:
        return ledger.archive_span(connection)


def test_a_zulip_message_moves_to_its_new_channel_and_replies_find_it(read):
    before = zulip(x.zulip_message(1, "The van is late"))
    (old,) = read(before)
    quote = "@_**Ann|1** [said](https://x.org/#narrow/stream/31/near/1):\n```quote\nhi\n```\nagain?"
    after = zulip(
        x.zulip_message(1, "The van is late", recipient=30, last_edit_time=x.T + 9),
        x.zulip_message(2, quote, recipient=30, sender=2),
    )
    for files, moved in ((after, 1), (after, 0), (before, 0)):
        root, reply = read(files)
        assert (root.id, root.key, root.conversation_name) == (old.id, old.key, "vans")
        assert (reply.reply_to, reply.thread_id) == (root.id, root.thread_id)
        assert read.report.moved == moved


def test_a_zulip_message_follows_its_renamed_topic(read):
    read(zulip(x.zulip_message(1, "The van is late")))
    first, second = read(zulip(*(x.zulip_message(n, "The van is late", "van") for n in (1, 2))))
    assert (first.thread_id, first.thread_title) == (second.thread_id, "van")


def test_one_import_with_a_message_in_both_channels_keeps_one(read):
    both = zulip(x.zulip_message(1, "Late"), x.zulip_message(1, "Late", recipient=30))
    assert [message.conversation_name for message in read(both)] == ["vans"]


def test_a_chat_that_is_stored_in_both_date_orders_becomes_one_again(read, monkeypatch):
    def both_ways():
        chat = whatsapp(("03/04", "Morning"), ("03/04", "Rye is out"))
        return [len(read(chat, date_order=order)) for order in ("dmy", "mdy")]

    with monkeypatch.context() as earlier:
        earlier.setattr(moving, "move_messages", lambda *_: (set(), set()))
        assert both_ways() == [2, 4]
    assert both_ways() == [2, 2]


def test_the_upgrade_keeps_one_copy_of_a_moved_zulip_message(read, workspace, monkeypatch):
    exports = [zulip(x.zulip_message(1, "Late", recipient=to)) for to in (20, 30)]
    with monkeypatch.context() as earlier:
        earlier.setattr(moving, "move_messages", lambda *_: (set(), set()))
        assert [len(read(files)) for files in exports] == [1, 2]
    with workspace.database.write() as connection:
        connection.execute(next(m for m in MIGRATIONS if m.stem == "021_repairs").read_text())
        assert column(connection, "SELECT message_count FROM conversation_days") == [1]
    assert [message.conversation_name for message in x.archived(workspace)] == ["vans"]
    assert [len(read(files)) for files in exports] == [1, 1]


def test_a_forgotten_message_does_not_come_back_by_moving(read, workspace):
    secret, _ = read(zulip(x.zulip_message(1, "The code is 1234"), x.zulip_message(2, "Oops")))
    forget(workspace, find_subject(workspace, message=secret.id)[0])
    moved = [x.zulip_message(n, text, recipient=30) for n, text in [(1, "1234"), (2, "Oops")]]
    assert [message.content for message in read(zulip(*moved))] == ["Oops"]


def test_the_other_date_order_moves_a_chat_there_and_back(read, workspace):
    chat = whatsapp(("03/04", "Morning"), ("03/04", "Rye is out"), ("04/03", "Morning"))
    chat[CHAT] += whatsapp(("05/05", "Same"), ("06/07", "Closed"), ("06/07", "Secret"))[CHAT]
    *first, secret = read(chat, date_order="dmy")
    forget(workspace, find_subject(workspace, message=secret.id)[0])
    second = read(chat, date_order="mdy")
    assert dated(second) == [
        *[("04 Mar", "Morning"), ("04 Mar", "Rye is out"), ("03 Apr", "Morning")],
        *[("05 May", "Same"), ("07 Jun", "Closed")],
    ]
    assert {message.id for message in second} == {message.id for message in first}
    assert (read.report.new, span(workspace)[1]) == (0, date(2026, 6, 7))
    assert read(chat, date_order="mdy") == second and not read.report.moved
    assert dated(read(chat, date_order="dmy")) == dated(first)


def test_the_same_greeting_on_both_dates_stays_two_messages(read):
    read(whatsapp(("03/04", "Rye is out"), ("03/04", "Morning")), date_order="mdy")
    read(whatsapp(("03/04", "Rye is out"), ("03/04", "Morning")), date_order="dmy")
    later = whatsapp(("04/03", "Morning"), ("04/03", "Spelt is in"))
    for _ in range(2):
        messages = read(later, date_order="dmy")
        assert len({m.key for m in messages}) == len({m.id for m in messages}) == len(messages) == 4


def test_the_other_date_order_moves_a_table_with_ids(read):
    table = {"chat.csv": "id,created_at,author,content\n1,03/04/2026 08:00,Ann,Rye is out\n"}
    read(table, date_order="dmy")
    assert dated(read(table, date_order="mdy")) == [("04 Mar", "Rye is out")]


def test_a_zulip_server_in_both_of_its_formats_gives_each_message_once(read):
    read(zulip(x.zulip_message(5, "Late", date_sent=x.T + 0.5)))
    assert [message.content for message in read(x.zulip_archive("<p>Late</p>"))] == ["Late"]
