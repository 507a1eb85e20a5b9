"""Each sync says who may see each channel, and takes for private what it can no longer see."""

from datetime import date

import pytest

from stack_pipeline.ingest.connectors import syncing
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.services.connections import disconnect
from stack_pipeline.store.db.database import column
from stack_pipeline.store.merge.pairing import text_hash
from stack_pipeline_tests.ingest.connectors.discord_stand_in import GUILD, HISTORY, VIEW
from stack_pipeline_tests.ingest.connectors.syncs import only, public, stated, synced
from stack_pipeline_tests.ingest.connectors.test_absence import as_format_14
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import ANNOUNCER
from stack_pipeline_tests.ingest.exports import archived, write

IDS = {"slack": "slack-C{:08}", "discord": "discord-{}", "zulip": "zulip-bakery-{}"}


def public_after_sync(workspace):
    synced(workspace)
    return public(workspace)


def private_names(workspace, *names):
    sql = "SELECT name_hash FROM place_names JOIN places USING (hash) WHERE is_private"
    with workspace.database.read() as connection:
        hashes = column(connection, sql)
    return [name for name in names if text_hash(name) in hashes]


def test_every_listed_channel_is_stated_though_nothing_is_read(service, workspace):
    service.channels |= {3: "board", 4: "attic"}
    service.private.add(3)
    if service.service == "slack":
        service.flags[4] = {"is_archived": True, "is_member": False}
    elif service.service == "discord":
        service.kinds[4] = 2  # a voice channel
    ids = [IDS[service.service].format(number) for number in service.channels]
    workspace.change_settings({"connections.chat.channels": [ids[0].rpartition("-")[2]]})
    synced(workspace)
    assert stated(workspace, *ids) == dict(zip(ids, [False, False, True, False], strict=True))
    assert private_names(workspace, *service.channels.values()) == ["board"]


@pytest.mark.parametrize("how", ["private", "unlisted"])
def test_a_channel_that_is_made_private_and_public_again(service, workspace, how):
    root = service.say("for the cooks", days_ago=30, channel=2)
    service.say("in a thread", days_ago=30, channel=2, thread=root)
    assert public_after_sync(workspace) == ["for the cooks", "in a thread"]
    getattr(service, how).add(2)
    workspace.change_settings({"connections.chat.since": date(2020, 1, 1)})
    assert public_after_sync(workspace) == []
    getattr(service, how).clear()
    assert public_after_sync(workspace) == ["for the cooks", "in a thread"]


def test_a_channel_that_format_14_read_fails_closed_too(service, workspace):
    root = service.say("stays", days_ago=2)
    service.say("stays too", thread=root)
    service.say("for the cooks", channel=2)
    synced(workspace)
    old = as_format_14(workspace, {"stays"})
    service.unlisted.add(2)
    assert public_after_sync(old) == ["stays", "stays too"]
    assert list(stated(old, IDS[service.service].format(2)).values()) == [True]


@only("discord")
def test_a_bot_that_is_put_out_of_its_server_fails_closed(service, workspace):
    service.say("hello")
    assert public_after_sync(workspace) == ["hello"]
    answer = service.answer
    service.answer = lambda path, *a, **k: (
        (200, []) if path.endswith("guilds") else answer(path, *a, **k)
    )
    assert "in no server" in syncing.sync(workspace, "chat").error
    assert public(workspace) == []


@only("discord")
def test_discord_starts_from_what_everyone_may_across_the_server(service, workspace):
    def everyone(allow=0, deny=0):
        return [{"id": GUILD, "type": 0, "allow": str(allow), "deny": str(deny)}]

    service.channels |= {3: "tickets"}
    service.everyone = HISTORY
    service.overwrites = {1: everyone(allow=VIEW), 3: everyone(allow=VIEW, deny=HISTORY)}
    synced(workspace)
    ids = ("discord-1", "discord-2", "discord-3")
    assert stated(workspace, *ids) == dict(zip(ids, [False, True, True], strict=True))


@only("discord")
def test_discord_names_nothing_private_that_could_not_be_masked(service, workspace):
    names = ("general", "kitchen", "Board Room", "Secret", "🔒-layoffs", "Open Mic")
    service.channels = dict(enumerate(names, start=11))
    service.kinds |= {13: 2, 14: 4, 16: 2}  # two voice channels and a category
    service.private |= {12, 13, 14, 15}
    roots = [service.say("root", channel=channel) for channel in (11, 11, 12)]
    for root in roots:
        service.say(f"reply {root.number}", channel=root.channel, thread=root)
    service.private_threads.append(roots[1])
    threads = [service._place(one) for one in service.messages[3:]]
    service.say(" ".join(f"<#{own_id}>" for own_id in [*service.channels, *threads]), channel=11)
    assert public_after_sync(workspace) == [
        *("root", "reply 1"),
        "#general #kitchen #channel #channel #channel #Open Mic #thread 1 #channel #channel",
    ]
    assert private_names(workspace, "kitchen") == ["kitchen"]


@only("slack")
def test_slack_takes_a_named_channel_that_it_does_not_list_for_private(service, workspace):
    service.say("see <#C00000009|layoffs> and <#C00000002|kitchen>")
    synced(workspace)
    assert private_names(workspace, "layoffs", "kitchen") == ["layoffs"]


def topic(service, *ages):
    root = service.say("plan", days_ago=ages[0])
    return [root, *(service.say("plan", days_ago=age, thread=root) for age in ages[1:])]


@only("zulip")
@pytest.mark.parametrize("ages", [(30, 29), (30, 2, 1), (2, 1)], ids=["old", "both", "recent"])
@pytest.mark.parametrize("bot", ["reads it", "leaves it out", "cannot see it"])
def test_a_zulip_topic_that_moves_to_a_private_channel(service, workspace, tmp_path, ages, bot):
    service.private.add(2)
    service.closed |= {2} if bot == "cannot see it" else set()
    workspace.change_settings({"connections.chat.channels": ["1"] * (bot == "leaves it out")})
    moved = topic(service, *ages)
    service.say("stays")
    service.say("ahead of them", channel=2)
    older = write(tmp_path / "older", service.export())
    synced(workspace)
    ids = [one.id for one in archived(workspace)]
    for one in moved:
        one.channel = 2
    assert public_after_sync(workspace) == ["stays"]
    assert [one.id for one in archived(workspace)] == ids
    service.requests.clear()
    assert public_after_sync(workspace) == ["stays"]
    assert not any(path.rpartition("/")[2].isdigit() for path, _ in service.requests)
    import_paths(workspace, [older])
    assert "plan" not in public(workspace)
    for one in moved:
        one.channel = 1
    assert public_after_sync(workspace).count("plan") == len(moved)


@only("zulip")
@pytest.mark.parametrize("ages", [(30,), (1,), (30, 29)], ids=["old", "recent", "in part"])
def test_a_zulip_topic_that_leaves_a_notice_behind(service, workspace, ages):
    service.closed.add(2)
    service.say("stays", days_ago=40)
    moved, *left = topic(service, *ages)
    synced(workspace)
    moved.channel = 2
    service.say("This topic was moved to #**kitchen>plan**.", author=ANNOUNCER, thread=moved)
    assert public_after_sync(workspace) == ["stays", *(one.text for one in left)]
    assert len(archived(workspace)) == 1 + len(ages)


@only("zulip")
def test_what_a_zulip_channel_says_has_expired_stays_public(service, workspace):
    topic(service, 30, 29)
    topic(service, 5, 4)
    synced(workspace)
    service.retention_days = 3
    service.expire(3)
    assert public_after_sync(workspace) == ["plan"] * 4


@only("zulip")
def test_so_do_old_topics_that_go_one_after_another(service, workspace):
    for age in (50, 45, 40, 2):
        topic(service, age, age - 1)
    synced(workspace)
    service.expire(42)
    assert public_after_sync(workspace) == ["plan"] * 8
    service.expire(30)
    assert public_after_sync(workspace) == ["plan"] * 8


@only("zulip")
def test_what_is_said_later_under_a_moved_topics_name_is_public_until_it_goes(service, workspace):
    service.closed.add(2)
    service.say("stays", days_ago=40)
    moved = topic(service, 30, 29)
    synced(workspace)
    for one in moved:
        one.channel = 2
    assert public_after_sync(workspace) == ["stays"]
    later = [service.say("anew", days_ago=age, thread=moved[0]) for age in (20, 19)]
    assert public_after_sync(workspace) == ["stays", "anew", "anew"]
    for one in later:
        one.channel = 2
    assert public_after_sync(workspace) == ["stays"]
    for one in later:
        one.channel = 1
    assert public_after_sync(workspace) == ["stays", "anew", "anew"]


def test_a_channel_that_went_while_disconnected_fails_closed(service, workspace):
    service.say("stays")
    service.say("for the cooks", channel=2)
    synced(workspace)
    disconnect(workspace, "chat")
    service.unlisted.add(2)
    workspace.change_settings({"connections.chat": service.options | {"service": service.service}})
    assert public_after_sync(workspace) == ["stays"]
