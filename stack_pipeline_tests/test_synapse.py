"""Against a real Matrix homeserver. It starts slowly, so few tests share it, and each does much."""

from datetime import UTC, datetime, timedelta

import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.ingest.connectors import matrix
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.services.delivery import chat
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests import synapse as homeserver
from stack_pipeline_tests.automation import Daemon
from stack_pipeline_tests.chat import analyse
from stack_pipeline_tests.ingest.connectors.syncs import public
from stack_pipeline_tests.ingest.exports import archived, said, write


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    if not homeserver.PYTHON.exists():
        pytest.skip("Synapse is not installed; .ci/run installs it in .synapse")
    with homeserver.running(tmp_path_factory.mktemp("synapse")) as server:
        yield server


@pytest.fixture
def bot(synapse, monkeypatch):
    account = synapse.user("stacks")
    monkeypatch.setenv("MATRIX_TOKEN", account.token)
    return account


@pytest.fixture
def connect(synapse, stacks):
    flags = ("--url", synapse.url, "--token-env", "MATRIX_TOKEN")
    return lambda *more: stacks("connect", "matrix", *flags, *more)


def test_a_room_is_followed(synapse, bot, connect, stacks, workspace, tmp_path, monkeypatch):
    def counts():
        [report] = stacks("sync", "--json").json
        return report["new"], report["edited"], report["deleted"]

    monkeypatch.setattr(matrix, "_PAGE", 4)
    ann, bob = synapse.user("Ann"), synapse.user("Bob")
    room = ann.create_room("general", bob)
    root = ann.say(room, "Which flour for Friday?")
    typo, slip = bob.say(room, "The oven is at 520"), bob.say(room, "wrong room")
    liked = bob.react(room, root)
    bot.call("POST", f"join/{room}", {})
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    ann.create_room("board", bot, initial_state=[encryption])
    ann.say(ann.create_room(None, bot), "between us")

    listed = connect().out
    assert "Will read 1 channel: #general" in listed and "(add --direct): Ann" in listed
    assert "(it is encrypted" in listed
    assert counts() == (3, 0, 0) and counts() == (0, 0, 0)
    assert archived(workspace)[0].reactions == 1

    bob.say(room, "Rye, as last week", thread=root)
    bob.edit(room, typo, "The oven is at 250")
    ann.edit(room, typo, "not hers to edit")
    bob.delete(room, slip)
    bob.delete(room, liked)
    for key in "👍🔥":
        ann.react(room, typo, key)
    assert counts() == (1, 1, 1)
    messages = archived(workspace)
    assert said(messages) == [
        ("Ann", "Which flour for Friday?"),
        ("Bob", "The oven is at 250"),
        ("Bob", "Rye, as last week"),
    ]
    assert [one.reactions for one in messages] == [0, 2, 0]
    assert messages[0].thread_id == messages[2].thread_id == root
    assert messages[0].url.endswith(f"/{root}?via=bakery.test")

    export = write(tmp_path / "export", {"room.json": {"messages": ann.events(room)}})
    again = import_paths(workspace, [export])
    assert (again.new, again.edited) == (0, 0)
    assert stacks("forget", "--person", "Bob", "--yes").status == 0
    bob.say(room, "Still here")
    bob.call("POST", f"rooms/{room}/leave", {})
    assert counts() == (0, 0, 0)

    # A later start finds its place in the room, and misses nothing that follows.
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    for day, new in ((tomorrow, 0), (tomorrow - timedelta(days=3), 2)):
        assert connect("--since", day, "--direct").status == 0
        ann.say(room, "One more") if new else None
        assert counts() == (new, 0, 0)

    bot.call("POST", "logout", {})
    failed = stacks("sync")
    assert failed.status == 1 and "the token is wrong or was revoked" in failed.err


def test_edits_count_while_they_stand_and_rooms_keep_their_privacy(
    synapse, bot, connect, stacks, workspace, tmp_path
):
    def texts():
        assert stacks("sync").status == 0
        return [one.content for one in archived(workspace)]

    def state(room, kind, value):
        field = kind.removesuffix("s")
        ann.call("PUT", f"rooms/{room}/state/m.room.{kind}", {field: value})

    ann, bob = synapse.user("Ann"), synapse.user("Bob")
    board = ann.create_room("board", bob)
    state(board, "history_visibility", "joined")
    early = ann.say(board, "before the bot came")
    import_paths(workspace, [write(tmp_path / "export", {"room.json": ann.events(board)})])
    bot.call("POST", f"join/{board}", {})
    bob.edit(board, early, "forged")
    ann.say(board, "for those present")
    room = ann.create_room("general", bob, bot)
    own = ann.say(room, "first")
    edits = [ann.edit(room, own, text) for text in ("second", "hunter2")]
    connect()
    assert texts() == ["before the bot came", "for those present", "hunter2"]
    assert {one.author_id for one in archived(workspace)} == {f"matrix-{ann.id}"}
    for edit, before in zip(edits[::-1], ("second", "first"), strict=True):
        ann.delete(room, edit)
        assert texts()[-1] == before

    # As format 14 stored an edit, after which the migration has the room read again.
    last = ann.edit(room, own, "hunter3")
    assert texts()[-1] == "hunter3"
    ann.delete(room, last)
    with workspace.database.write() as connection:
        connection.execute("UPDATE messages SET edit_key = NULL; DELETE FROM cursors")
    assert texts()[-1] == "first"

    state(board, "history_visibility", "shared")  # which does not reach back
    assert texts() and public(workspace) == ["first"]
    for rule, shown in (("invite", []), ("public", ["first"])):
        state(room, "join_rules", rule)
        assert texts() and public(workspace) == shown
    bot.call("POST", f"rooms/{room}/leave", {})
    assert texts() and public(workspace) == []


def test_the_schedule_posts_to_a_room_once(synapse, bot, connect, stacks, workspace, monkeypatch):
    def posts():
        own = (one for one in ann.events(room) if one["sender"] == bot.id)
        return [one["content"] for one in own if one["type"] == "m.room.message"]

    def losing_the_answer(method, *more, send=chat.request):
        answer = send(method, *more)
        if method == "PUT":
            raise StacksError("no answer came")
        return answer

    ann = synapse.user("Ann")
    room = ann.create_room("general", bot, room_alias_name="general")
    board = ann.create_room("board", bot, preset="private_chat", invite=[bot.id])
    said = ann.say(room, "We decided to bake rye on Friday, @room.")
    ann.say(board, "We decided to sell the bakery in June.")
    stacks("config", "engine", "rules")
    connect()
    where = ("--url", synapse.url, "--to", "#general:bakery.test", "--secret-env", "MATRIX_TOKEN")
    assert stacks("recipients", "add", "matrix", *where).status == 0

    with Daemon(Workspace(workspace.root)) as daemon:
        daemon.strike()
        daemon.settle("morning")
    [post] = posts()
    assert "bake rye on Friday" in post["body"] and f"/{said}?via=" in post["formatted_body"]
    assert "sell the bakery" not in str(post) and "@room" not in str(post)
    assert "not known to be public: board" in stacks("recipients").out

    # Its own post is no news, and one whose answer was lost does not appear again.
    assert stacks("sync", "--json").json[0]["new"] == 0
    assert stacks("digest", "--post").out.startswith("matrix: nothing new.")
    ann.say(room, "We decided to order a second oven.")
    assert stacks("sync").status == 0
    analyse(Workspace(workspace.root))
    with monkeypatch.context() as patch:
        patch.setattr(chat, "request", losing_the_answer)
        assert stacks("digest", "--post").status == 1
    assert "matrix: delivered" in stacks("digest", "--post").out
    assert ["second oven" in one["body"] for one in posts()] == [False, True]
