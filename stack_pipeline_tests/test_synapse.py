"""Against a real Matrix homeserver. It starts slowly, so few tests share it, and each does much."""

import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx2
import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.ingest.connectors.matrix import arrivals, history
from stack_pipeline.ingest.connectors.matrix.events import EventReader
from stack_pipeline.ingest.connectors.matrix.session import Session
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.services.connections import stale_source_notes
from stack_pipeline.services.delivery import matrix as delivery
from stack_pipeline.store.secrets import Secrets
from stack_pipeline.store.sharing import seen_by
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


@pytest.fixture
def sign_in(synapse, bot, stacks, monkeypatch):
    monkeypatch.setenv("PASSWORD", homeserver.PASSWORD)
    flags = ("--url", synapse.url, "--user", bot.id, "--password-env", "PASSWORD")
    return lambda *more: stacks("connect", "matrix", *flags, *more)


@pytest.fixture
def counts(stacks):
    """Syncs, and returns how many messages were new, edited and deleted."""

    def sync():
        [report] = stacks("sync", "--json").json
        assert not report["error"]
        return report["new"], report["edited"], report["deleted"]

    return sync


def session_of(workspace):
    opened = Workspace(workspace.root)
    return Session(opened, opened.settings.connections["matrix"])


def wait_for_expiry(synapse, workspace):
    headers = {"Authorization": f"Bearer {session_of(workspace).tokens.access}"}
    with httpx2.Client(base_url=synapse.url, headers=headers) as client:
        while (answer := client.get("/_matrix/client/v3/account/whoami")).is_success:
            time.sleep(0.5)
    assert answer.json()["soft_logout"]


def killed(*_):
    raise KeyboardInterrupt


def test_a_room_is_followed(
    synapse, bot, connect, counts, stacks, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(history, "_PAGE", 4)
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
    assert "sign in under Settings, or run `stacks connect matrix` with --user" in failed.err


def test_a_session_outlasts_its_tokens(
    synapse, bot, sign_in, connect, counts, stacks, workspace, tmp_path, monkeypatch
):
    assert "no channel can be read" in sign_in().err and bot.devices() == []
    ann = synapse.user("Ann")
    room = ann.create_room("general", bot)
    with monkeypatch.context() as patch:
        patch.setenv("PASSWORD", "password")
        wrong = sign_in()
    assert wrong.status == 2 and "check the Matrix ID and the password" in wrong.err
    assert f"Signed in as {bot.id}" in sign_in().out
    [first] = bot.devices()

    # A kill between the server's answer and its storing, and then four renewals at once.
    ann.say(room, "Rye on Friday")
    wait_for_expiry(synapse, workspace)
    with monkeypatch.context() as patch:
        patch.setattr(Secrets, "rotate", killed)
        assert stacks("sync").status != 0
    with ThreadPoolExecutor() as pool:
        sessions = [session_of(workspace) for _ in range(4)]
        assert len(set(pool.map(lambda one: one.renew("expired"), sessions))) == 1
    assert counts() == (1, 0, 0)

    tokens = session_of(workspace).tokens
    assert stacks("backup", tmp_path / "copy").status == 0
    files = [one for one in tmp_path.rglob("*") if one.is_file()]
    for secret, kept in ((tokens.access, 1), (tokens.refresh, 1), (homeserver.PASSWORD, 0)):
        holders = [one.name for one in files if secret.encode() in one.read_bytes()]
        assert holders == ["matrix.secret"] * kept
    assert "sign in again" in stacks("sync", root=tmp_path / "copy").err

    # Other options keep the device, and another sign-in or a token replaces it.
    assert stacks("connect", "matrix", "--direct").status == 0 and bot.devices() == [first]
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{homeserver.PASSWORD}\n"))
    assert stacks("connect", "matrix", "--user", bot.id, "--password-stdin").status == 0
    [second] = bot.devices()
    assert second != first
    assert connect().status == 0 and bot.devices() == []
    assert stacks("disconnect", "matrix").status == 0 and bot.call("GET", "account/whoami")
    assert sign_in().status == stacks("disconnect", "matrix").status == 0 and bot.devices() == []
    sign_in()
    bot.call("POST", "logout/all", {})
    assert "the session has ended" in stacks("sync").err


def test_an_upgraded_room_is_followed(synapse, bot, connect, counts, stacks, workspace):
    def notes():
        return " ".join(stale_source_notes(seen_by(Workspace(workspace.root), "guests")))

    def chosen(name):
        assert connect("--channel", name).status == 0
        return Workspace(workspace.root).settings.connections["matrix"].channels

    ann = synapse.user("Ann")
    old = ann.create_room(None, bot, room_alias_name="ovens")
    ann.say(old, "one")
    ann.create_room("impostor", bot, creation_content={"predecessor": {"room_id": old}})
    assert chosen("#ovens:bakery.test") == (old,)
    new = ann.upgrade(old)
    ann.say(new, "two")
    advice = f"its chat has moved to a new room; join https://matrix.to/#/{new}?via=bakery.test"
    assert advice in connect("--channel", "#ovens:bakery.test").out
    behind = stacks("sync")
    assert behind.status == 1 and advice in behind.err and advice in stacks("connect").out
    assert "has moved" in notes() and "ovens" not in notes() and public(workspace) == ["one"]

    bot.call("POST", f"join/{new}", {})
    assert chosen("ovens:bakery.test") == chosen(old) == (old,)
    ann.call("PUT", f"rooms/{new}/state/m.room.join_rules", {"join_rule": "invite"})
    assert counts() == (1, 0, 0) and not notes() and public(workspace) == ["one"]
    assert "impostor" not in connect("--channel", old).out.splitlines()[1]

    # The chain holds when the old rooms are left, and so does the owner's word on them.
    ann.call("PUT", f"rooms/{new}/state/m.room.join_rules", {"join_rule": "public"})
    workspace.change_settings({"sharing.private": [f"matrix-{new}"]})
    workspace.save_settings()
    newest = ann.upgrade(new)
    ann.say(newest, "three")
    bot.call("POST", f"join/{newest}", {})
    for room in (old, new):
        bot.call("POST", f"rooms/{room}/leave", {})
        bot.call("POST", f"rooms/{room}/forget", {})
    assert counts() == (1, 0, 0) and public(Workspace(workspace.root)) == []


def test_an_upgrade_changes_neither_what_is_public_nor_what_is_forgotten(
    synapse, bot, connect, counts, stacks, workspace
):
    ann = synapse.user("Ann")
    rooms = {name: ann.create_room(name, bot) for name in ("ovens", "gossip")}
    for name, room in rooms.items():
        ann.say(room, f"old {name}")
    assert connect().status == 0 and counts() == (2, 0, 0)
    assert stacks("forget", "--conversation", "gossip", "--yes").status == 0
    for name, room in rooms.items():
        ann.say(new := ann.upgrade(room), f"new {name}")
        bot.call("POST", f"join/{new}", {})
        bot.call("POST", f"rooms/{room}/leave", {})
    assert [counts(), counts()] == [(1, 0, 0), (0, 0, 0)]
    assert public(workspace) == ["old ovens", "new ovens"]
    assert "a room that you had forgotten" in connect().out


@pytest.mark.parametrize("has_keys", [False, True])
def test_events_are_read_as_they_arrive(
    synapse, bot, connect, counts, stacks, workspace, monkeypatch, has_keys
):
    monkeypatch.setattr(arrivals, "_EVENTS", 2)
    monkeypatch.setattr(history, "_PAGE", 3)
    ann = synapse.user("Ann")
    room = ann.create_room("general", bot)
    first = ann.say(room, "first")
    if has_keys:  # as when the token is Element's, for which keys then wait
        bot.call("POST", "keys/upload", {"one_time_keys": {"signed_curve25519:a": "k"}})
        ann.call("PUT", "sendToDevice/m.room_key/1", {"messages": {bot.id: {"*": {"key": "k"}}}})
    connect()
    assert counts() == (1, 0, 0)
    synapse.sort_early(ann.say(room, "late"))
    assert counts() == (1, 0, 0)

    # More than a timeline holds, in a sync that is killed after its first page.
    synapse.sort_early(ann.say(room, "late, and in the gap"))
    ann.edit(room, first, "first, edited")
    for number in range(3):
        ann.say(room, f"more {number}")
    with monkeypatch.context() as patch:
        pages = iter([EventReader.pages, killed])
        patch.setattr(EventReader, "pages", lambda *given: next(pages)(*given))
        assert stacks("sync").status != 0 and len(archived(workspace)) == 4
    ann.say(room, "last words")
    ann.call("POST", f"rooms/{room}/kick", {"user_id": bot.id})
    ann.say(room, "not for one who was shown out")
    ann.say(ann.create_room("later", bot), "in a room that was joined later")
    assert counts() == (4, 0, 0) and len(archived(workspace)) == 8
    assert public(workspace) == ["in a room that was joined later"]
    assert len(bot.call("GET", "sync").get("to_device", {}).get("events", [])) == has_keys


def test_a_cursor_of_format_26_goes_on(synapse, bot, connect, counts, workspace):
    ann = synapse.user("Ann")
    room = ann.create_room("general", bot)
    ann.say(room, "before")
    connect()
    assert counts() == (1, 0, 0)
    token = bot.call("GET", f"rooms/{room}/messages", dir="f", limit=100)["end"]
    cursor = json.dumps({"from": token, "reactions": {}, "history": "shared", "is_closed": False})
    with workspace.database.write() as connection:
        connection.execute("UPDATE cursors SET position = ? WHERE place = ?", [cursor, room])
    ann.say(room, "after")
    assert counts() == (1, 0, 0)
    synapse.sort_early(ann.say(room, "late"))
    assert counts() == (1, 0, 0)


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

    def losing_the_answer(method, *more, send=delivery.request):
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
        patch.setattr(delivery, "request", losing_the_answer)
        assert stacks("digest", "--post").status == 1
    assert "matrix: delivered" in stacks("digest", "--post").out
    assert ["second oven" in one["body"] for one in posts()] == [False, True]


def test_a_recipient_posts_with_the_sign_in_and_follows_an_upgrade(
    synapse, bot, sign_in, stacks, workspace
):
    ann = synapse.user("Ann")
    levels = {"users": {ann.id: 100, bot.id: 100}}  # so that it could go on in the old room
    old = ann.create_room("news", bot, room_version="11", power_level_content_override=levels)
    sign_in()
    assert stacks("recipients", "add", "matrix", "--to", old).status == 0
    new = ann.upgrade(old)
    refused = stacks("recipients", "test", "matrix").err
    assert f"has moved, so see that the account has joined {new}" in refused
    bot.call("POST", f"join/{new}", {})
    wait_for_expiry(synapse, workspace)
    assert stacks("recipients", "test", "matrix").status == 0
    for room, posts in ((old, 0), (new, 1)):
        assert sum(one["type"] == "m.room.message" for one in ann.events(room)) == posts
    elsewhere = ("--name", "other", "--to", old, "--url", f"{synapse.url}/other")
    assert "needs --secret-env" in stacks("recipients", "add", "matrix", *elsewhere).err
