"""`stacks connect`, `stacks sync` and `stacks disconnect`, and each service's own ways."""

import json
from importlib.resources import files

import pytest

from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest.connectors.discord_stand_in import (
    CONNECT,
    GUILD,
    HISTORY,
    STAGE,
    VIEW,
    VOICE,
)
from stack_pipeline_tests.ingest.connectors.stand_in import TOKEN
from stack_pipeline_tests.ingest.connectors.syncs import (
    in_archive,
    in_chat,
    only,
    public,
    seed_chat,
    synced,
)
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import DIRECT, EMAIL
from stack_pipeline_tests.ingest.exports import archived, write


@pytest.fixture
def connect(service, workspace, stacks):
    """Runs the command in a workspace that has no connection yet."""
    workspace.settings_file.unlink()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in service.options.items()]
    return lambda *more: stacks("connect", service.service, *flags, *more)


def test_connect_sync_and_disconnect(service, connect, stacks, workspace):
    seed_chat(service)
    connected = connect("--channel", "#Kitchen")
    assert "Will read 1 channel: #kitchen" in connected.out
    assert "Leaves out 1 channel (not chosen): #general" in connected.out
    service.channels[2] = "renamed"
    [report] = stacks("sync", "--json").json
    assert (report["name"], report["new"], report["error"]) == (service.service, 2, None)
    assert stacks("connect", "--json").json[0]["synced_at"]

    service.closed.add(2)
    failed = stacks("sync")
    assert failed.status == 1 and f"{service.service} is behind" in failed.err
    stored = b"".join(path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())
    assert TOKEN.encode() not in stored and TOKEN not in f"{connected}{failed}"
    assert stacks("disconnect", service.service).status == 0
    assert stacks("sync", "--json").json == [] and len(archived(workspace)) == 2


def test_a_wrong_token_is_not_kept(service, connect, workspace, monkeypatch):
    monkeypatch.setenv("CHAT_TOKEN", "wrong")
    outcome = connect()
    assert outcome.status == 1 and "the token is wrong" in outcome.err
    assert not workspace.settings_file.exists()


@only("slack")
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--token-env", TOKEN], "takes a name, not the token"),
        (["--token-env", "NOT_SET"], "NOT_SET is not set"),
        (["--token-env", "BROKEN"], "must be one line of ASCII"),
        (["--url", f"http://ann:{TOKEN}@127.0.0.1:9"], "a plain address"),
        (["--name", "a.b"], "--name takes"),
        (["--channel", "garden"], "the token sees #general, #kitchen"),
        (["--email", "ann@bakery.example"], "for zulip only"),
    ],
)
def test_bad_input(service, connect, workspace, monkeypatch, flags, cause):
    monkeypatch.setenv("BROKEN", f"{TOKEN}\nmore")
    outcome = connect(*flags)
    assert outcome.status == 2 and cause in outcome.err and TOKEN not in outcome.err
    assert not workspace.settings_file.exists()


@only("slack")
def test_a_token_that_the_server_repeats_is_not_shown(service, connect):
    service.answer = lambda *_, **__: (400, {"error": f"cannot parse {TOKEN}"})
    assert "cannot parse [token]" in connect().err


@only("slack")
def test_slack_says_what_is_missing(service, connect):
    manifest = files("stack_pipeline.ingest.connectors") / "slack_manifest.json"
    service.scopes = set(json.loads(manifest.read_text())["oauth_config"]["scopes"]["bot"])
    service.closed.add(2)
    outcome = connect()
    assert outcome.status == 0 and "scope" not in outcome.out
    assert "type /invite @stacks there): #kitchen" in outcome.out
    assert connect("--channel", "kitchen").status == 2
    assert "need the scopes im:read and im:history" in connect("--direct").out
    service.scopes.remove("channels:history")
    outcome = connect()
    assert outcome.status == 2 and "lacks the scope channels:history" in outcome.out


@only("slack")
def test_slack_direct_messages_only_on_request(service, workspace):
    service.direct[7] = 1
    service.say("between us", channel=7)
    assert synced(workspace).new == 0
    workspace.change_settings({"connections.chat.direct": True})
    synced(workspace)
    assert [one.conversation_name for one in archived(workspace)] == ["Ann, stacks"]


@only("slack")
def test_slack_sweeps_old_threads_and_trusts_no_absence_past_the_free_plan(service, workspace):
    workspace.change_settings({"connections.chat.window_days": 100})
    hidden = service.say("hidden by the plan", days_ago=95)
    roots = [service.say(f"note {number}", days_ago=60 - number) for number in range(6)]
    service.page_size = 2
    synced(workspace)
    hidden.is_deleted = True
    assert synced(workspace).deleted == 0
    workspace.change_settings({"connections.chat.window_days": 7})
    service.say("late reply", thread=roots[0])
    assert [synced(workspace).new for _ in range(2)] == [0, 1]
    messages = archived(workspace)
    assert messages[0].content == hidden.text
    assert messages[-1].url.startswith("https://bakery.slack.com/archives/C00000001/p")
    assert messages[-1].url.endswith(f"?thread_ts={roots[0].sent:.6f}&cid=C00000001")


@only("discord")
def test_discord_says_what_is_missing(service, connect):
    def overwrite(who, allow=0, deny=0):
        return {"id": who, "type": int(who == "3"), "allow": str(allow), "deny": str(deny)}

    service.channels |= {3: "staff", 4: "vault"}
    service.overwrites = {
        2: [overwrite(GUILD, deny=HISTORY)],
        3: [overwrite("77", allow=VIEW), overwrite(GUILD, deny=VIEW)],
        4: [overwrite("3", deny=VIEW), overwrite("77", allow=VIEW)],
    }
    said = connect().out
    assert "Will read 2 channels: #general, #staff (private)" in said
    assert "Read Message History permission there): #kitchen" in said
    assert "View Channel permission there): #vault" in said
    service.flags = 1 << 14
    refused = connect().err
    assert "lacks the Message Content intent" in refused and "10,000 users must apply" in refused


@only("discord")
def test_discord_reads_voice_and_stage_channels_with_connect(service, connect, workspace):
    connect("--name", "chat")
    synced(workspace)
    service.channels |= {3: "General", 4: "Town Hall", 5: "Crew", 6: "Locked"}
    service.kinds = {3: VOICE, 4: STAGE, 5: VOICE, 6: VOICE}
    shut = {"id": GUILD, "type": 0, "allow": "0", "deny": str(CONNECT)}
    crew = {"id": "77", "type": 0, "allow": str(CONNECT), "deny": "0"}
    service.overwrites = {1: [shut], 5: [shut, crew], 6: [shut]}
    for number in service.kinds:
        service.say(f"in {service.channels[number]}", days_ago=30, channel=number)
    service.say("hello")
    assert synced(workspace).new == 4
    assert public(workspace) == ["in General", "in Town Hall", "hello"]
    said = connect().out
    assert "#Crew (private)" in said and "lacks the Connect permission there): #Locked" in said
    assert "Will read 1 channel: #general" in connect("--channel", "General").out


@only("discord")
def test_discord_forums_and_deleted_threads(service, workspace):
    service.forums.add(2)
    service.page_size = 2
    roots = [service.say(f"question {n}", days_ago=6 - n, channel=2) for n in range(5)]
    answer = service.say("answer", channel=2, thread=roots[1])
    synced(workspace)
    assert in_archive(workspace) == in_chat(service)
    assert {one.conversation_name for one in archived(workspace)} == {"kitchen"}
    service.deleted_threads.append(roots[1])
    roots[1].is_deleted = answer.is_deleted = True
    assert synced(workspace).deleted == 2


@only("zulip")
def test_zulip_takes_the_address_with_the_key(service, connect, monkeypatch):
    assert "needs --email" in connect("--email", "").err
    monkeypatch.setenv("CHAT_TOKEN", f"{EMAIL}:{TOKEN}")
    assert connect("--email", "").status == 0


@only("zulip")
def test_zulip_moves_hidden_history_and_direct_messages(service, workspace, tmp_path):
    service.hidden.append(service.say("before the bot came", days_ago=2))
    service.say("already there", days_ago=2, channel=2)
    moved = service.say("wrong channel", days_ago=1)
    service.say("between us", channel=DIRECT)
    import_paths(workspace, [write(tmp_path / "export", service.export())])
    ids = [one.id for one in archived(workspace)]
    workspace.change_settings({"connections.chat.direct": True})
    synced(workspace)
    moved.channel = 2
    synced(workspace)
    assert [one.id for one in archived(workspace)] == ids
    moved.is_deleted = True
    assert synced(workspace).deleted == 1
    assert in_archive(workspace) == in_chat(service)
