"""What each format says of its conversations: private (True), public (False) or nothing."""

import json

import duckdb
import pytest

from stack_pipeline.core.post import Place
from stack_pipeline.ingest.formats.generic import records as generic
from stack_pipeline.ingest.importing import spooled
from stack_pipeline.ingest.own_posts import SIGNATURE
from stack_pipeline.store.archive import places
from stack_pipeline.store.db import schema
from stack_pipeline.store.db.database import column
from stack_pipeline_tests.ingest import exports as x

DAY = [x.slack_message(0, "hello")]
CSV = x.ONE_OF_EACH["discord csv"]["Bakery - Text - ovens [123456789].csv"]
RECORD = {"created_at": x.T, "content": "hello", "conversation_name": "ovens"}


@pytest.fixture
def said_of(workspace, tmp_path):
    """Reads files, and gives what they state by conversation. `.names` are the withheld ones."""
    x.with_empty_archive(workspace)

    def run(files):
        with spooled(workspace, [x.write(tmp_path / "export", files)]) as (spool, _):
            run.names = {one.name for one in spool.places if one.is_private and one.name}
            posts = map(json.loads, spool.posts_file.read_bytes().splitlines())
            return {
                own: max((one.is_private for one in spool.places if one.id == own), default=None)
                for own in {post["conversation_id"] for post in posts}
            }

    return run


def stored(workspace):
    with workspace.database.read() as connection:
        sql = "SELECT conversation_id FROM messages UNION SELECT conversation_id FROM set_aside"
        ids = column(connection, sql)
        return dict.fromkeys(ids) | places.load_privacy(connection, ids)


def dump(channel, name="", **flags):
    files = {f"{channel}.json": {"channel_id": channel, "name": name, "messages": DAY}}
    return files | ({"channels.json": [{"id": channel, "name": name} | flags]} if flags else {})


def teams(membership, privacy):
    post = x.teams_message(1, "hi", chatId=None, channelIdentity={"channelId": "19:a"})
    return {
        "teams/teamsList.json": [{"GroupsId": "t", "Privacy": privacy}],
        "teams/t/channels_t.json": [
            {"Id": "19:a", "DisplayName": "a", "MembershipType": membership}
        ],
        "teams/t/messages_t.json": [post],
    }


def zulip(recipient=20, **stream):
    files = x.zulip(x.zulip_message(1, "hi", recipient=recipient))
    files["realm.json"]["zerver_stream"][0] |= stream
    return files


def mattermost(kind, **post):
    channel = {"type": "channel", "channel": {"team": "t", "name": "ovens", "type": kind}}
    lines = x.mattermost(x.mattermost_post(0, "hi", **post))
    return {"a.jsonl": f"{lines}\n{json.dumps(channel)}"}


def google(folder, **info):
    messages = {"messages": [x.google_message(1, "hi")]}
    return {f"Groups/{folder}/messages.json": messages, f"Groups/{folder}/group_info.json": info}


def telegram(kind):
    return {"result.json": x.telegram(x.telegram_message(1, "hi"), type=kind)}


def telegram_pages(*authors, listed="group"):
    page = x.telegram_page(*['<div class="text">hi</div>'] * len(authors))
    for author in authors:
        page = page.replace("Ann via @gif", author, 1)
    entry = (
        f'<a class="entry" href="../chats/chat_1/messages.html"><div class="info">{listed}</div>'
    )
    return {"chats/chat_1/messages.html": page, "lists/chats.html": entry}


def irc(name, *nicks):
    return {name: "".join(f"2026-03-02 09:00 <{nick}> hi\n" for nick in nicks)}


ALWAYS = ("chatgpt", "claude", "messenger", "messenger encrypted", "teams")
ALWAYS += ("whatsapp web", "whatsapp android", "whatsapp ios")
PRIVATE = {
    **{kind: x.ONE_OF_EACH[kind] for kind in ALWAYS},
    **{
        f"slack folder {name}": {f"{name}/2026-03-02.json": DAY}
        for name in (
            *("D024BE91L", "DGHJKLMNP", "G01AB2CD3EF", "mpdm-ann--bo--cy-1"),
            *("D024BE91L (1)", "D024BE91L_old", "Copy of D024BE91L", "old-mpdm-ann--bo--cy-1"),
        )
    },
    "slack flag": x.slack(*DAY)
    | {"channels.json": [{"id": "C1", "name": "ovens", "is_private": True}]},
    "slackdump flag": dump("C1", "board", is_private=True),
    "slackdump direct": dump("D1"),
    "slackdump group": dump("C1", "mpdm-ann--bo-1"),
    "discord": {"a.json": x.discord(x.discord_message(1, "hi"), type="DirectGroupTextChat")},
    "discord csv": {"Direct Messages - Private - bo [123456789].csv": CSV},
    "teams private": teams("private", "Public"),
    "teams shared": teams("shared", "Public"),
    "teams private team": teams("standard", "Private"),
    "google direct": google("DM S"),
    "google group": google("Space S", members=[{"name": "Ann"}]),
    "mattermost": mattermost("P"),
    "mattermost direct": mattermost("O", channel_members=["ann", "bo"]),
    "zulip": zulip(invite_only=True),
    "zulip direct": zulip(22, invite_only=False),
    **{
        f"telegram {kind}": telegram(kind)
        for kind in ("personal_chat", "replies", "private_group", "private_channel")
    },
    "telegram html": telegram_pages("Ann", "Ovens"),
    "telegram html listed": telegram_pages("Ann", listed="private"),
    "irssi": irc("bo.log", "ann"),
    "znc": irc("bo/2026-03-02.log", "ann", "bo", "bo_"),
    "weechat": irc("irc.x.bo.weechatlog", "ann", "bo2", "bo_"),
}
PUBLIC = {
    "slack": x.slack(*DAY),
    "slack old group": x.slack(*DAY) | {"channels.json": [{"id": "G01", "name": "ovens"}]},
    "slackdump": dump("C1", "ovens", is_private=False),
    "teams": teams("standard", "Public"),
    "mattermost": mattermost("O"),
    "zulip": zulip(invite_only=False),
    "zulip archive": x.zulip_archive("hi"),
    "telegram group": telegram("public_supergroup"),
    "telegram channel": telegram("public_channel"),
}
SILENT = ("slackdump", "discord", "discord csv", "google chat", "mattermost", "irssi", "znc", "csv")
UNSTATED = {
    **{kind: x.ONE_OF_EACH[kind] for kind in SILENT},
    **{
        f"slack folder {name}": {f"{name}/2026-03-02.json": DAY}
        for name in ("design", "Design", "DEV", "DEVELOPMENT", "GENERAL", "d2c")
    },
    "teams": teams("standard", None),
    "zulip": zulip(),
    "zulip archive": {name: one for name, one in x.zulip_archive("hi").items() if "/" in name},
    "telegram html channel": telegram_pages("Ovens"),
    "telegram html group": telegram_pages("Ann", "Bo"),
    "irc renamed": irc("channel.log", "ann", "bo", "cy"),
    "irc quiet day": irc("ovens/2026-03-02.log", "ann", "bo"),
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param(files, expected, id=f"{name}: {expected}")
        for expected, cases in ((True, PRIVATE), (False, PUBLIC), (None, UNSTATED))
        for name, files in cases.items()
    ],
)
def test_each_format_says_what_its_source_says(said_of, files, expected):
    assert list(said_of(files).values()) == [expected]


def test_an_import_stores_it_and_brings_back_no_digest(read, workspace):
    own_digest = x.slack_message(9, SIGNATURE, "U3")
    thread = x.discord(x.discord_message(1, "hello"), type="GuildPrivateThread", categoryId="5")
    files = x.slack(*DAY, own_digest) | {
        "groups.json": [{"id": "C2", "name": "board"}],
        "dms.json": [{"id": "D1", "members": ["U1"]}],
        "board/2026-03-02.json": DAY,
        "D1/2026-03-02.json": DAY,
        "thread.json": thread,
    }
    assert [one.content for one in read(files)] == ["hello"] * 4
    expected = {"slack-C1": False, "slack-C2": True, "slack-D1": True, "discord-5": None}
    assert stored(workspace) == expected
    with workspace.database.read() as connection:
        assert places.load_privacy(connection, ["discord-50"]) == {"discord-50": True}


def test_slack_withholds_each_name_that_is_not_known_to_be_public(said_of):
    block = {"type": "rich_text", "elements": [{"type": "channel", "channel_id": "C4"}]}
    files = x.slack(
        x.slack_message(0, "<#C1> <#C2> <#C3|merger>"),
        x.slack_message(1, "", blocks=[block]),
        x.slack_message(2, "see <#C4|layoffs>", subtype="channel_purpose"),
    )
    listed = [{"id": "C2", "name": "board"}, {"id": "C5", "name": "quiet"}]
    assert said_of(files | {"groups.json": listed}) == {"slack-C1": False}
    assert said_of.names == {"board", "quiet", "merger", "layoffs"}


def test_a_channel_that_was_only_mentioned_can_turn_out_public(read, workspace):
    read({"mill/2026-03-02.json": [x.slack_message(0, "<#C1|ovens>")]})
    read(x.slack(*DAY))
    assert stored(workspace)["slack-C1"] is False


def test_other_apps_give_the_names_of_closed_channels(said_of):
    text = "see #staff-room, not #12, #ffaa00, #Yes, `#include` or https://x.org/#top"
    text += " _#🔒・mod-bans_ and __#mod_log__."
    files = {"a.json": x.discord(x.discord_message(1, text))} | teams("private", "Public")
    said_of(files | zulip(invite_only=True, name="board") | mattermost("P"))
    assert said_of.names == {"staff-room", "🔒・mod-bans", "mod_log", "a", "board", "ovens"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        *(({"is_private": v}, True) for v in (True, 1, "TRUE", " yes", "1.0", "maybe", [], 2)),
        *(({"Private": v}, False) for v in (False, 0, "False", "f", "no", "0", 0.0)),
        *(({"is_private": v}, None) for v in (None, "", "NULL", float("nan"))),
        *(({"isPublic": v}, False) for v in (True, "t", 1)),
        *(({"public": v}, True) for v in (False, "0", "ja")),
        *(({"visibility": v}, True) for v in ("Private", "internal", "not public", False)),
        *(({"channel_type": v}, True) for v in ("im", "mpim", "DM", "group", "GROUP_DM", "P")),
        *(({"conversation_type": v}, False) for v in ("public", "public_channel", "O")),
        *(({"channel_type": v}, None) for v in ("text", "channel", 0)),
        ({"is_private": False, "channel_type": "im"}, True),
        ({"visibility": "public", "is_public": False}, True),
        ({"conversation_name": {"name": "ovens", "is_private": True}}, True),
        ({"conversation_name": {"id": 5, "type": "private"}}, True),
        ({"conversation_name": "", "is_public": True}, None),
        ({"conversation_name": "", "is_public": False}, True),
    ],
    ids=str,
)
def test_generic_records_can_say_which_they_are(fields, expected):
    items = generic.read(lambda: [("record 1", RECORD | fields)], "records", None)
    stated = [item.is_private for item in items if isinstance(item, Place)]
    assert stated == ([] if expected is None else [expected])


def test_a_conversation_speaks_for_the_records_that_it_lists(said_of):
    bare = {"created_at": x.T, "content": "hello"}
    chats = [
        {"name": "a", "is_private": True, "messages": [bare]},
        {"name": "b", "is_private": False, "messages": [bare]},
        {"name": "c", "type": "dm", "messages": [bare | {"channel": "c", "is_private": False}]},
        {"name": "d", "visibility": "public", "messages": [bare | {"channel": "elsewhere"}]},
    ]
    table = f"created_at,content,channel,is_private\n{x.T},hi,e,FALSE\n{x.T},hi,f,TRUE\n"
    expected = {"a": True, "b": False, "c": True, "elsewhere": None, "e": False, "f": True}
    assert said_of({"a.json": {"chats": chats}, "b.csv": table}) == expected


FILE = "0" * 24
# Ids as the releases made them, with a name, authors and a link.
SHOWN_PRIVATE = [
    ("chatgpt-c", "Rye", ["user"], None),
    ("claude-c", "Rye", ["human"], None),
    ("messenger-7", "Ovens", ["Ann"], None),
    ("slack-D024BE91L", "D024BE91L", ["Ann"], None),
    ("slack-G01AB2CD3EF", "board", ["Ann"], None),
    ("slack-mpdm-ann--bo-1", "mpdm-ann--bo-1", ["Ann"], None),
    ("slack-C09", "Ann, Bo, Cy", ["Ann"], None),
    ("D024BE91L", "D024BE91L", ["U1"], None),
    ("zulip-bakery-dm-1-2", "Ann, Bo", ["Ann"], None),
    ("zulip--group-4", "Ann, Bo, Cy", ["Ann"], None),
    ("discord-6", "bo", ["Ann"], "https://discord.com/channels/@me/6/7"),
    ("teams-19:c@thread.v2", "Ann", ["Ann"], None),
    ("slack-Copy of D024BE91L", "Copy of D024BE91L", ["Ann"], None),
    ("teams-19:c@thread.tacv2", "Ovens", ["Ann"], None),
    ("telegram-8", "Ovens", ["Ann"], "https://t.me/c/8/1"),
    ("telegram-9", "Family", ["Ann"], None),
    ("telegram-Bo", "Bo", ["Ann", "Bo"], None),
    (f"chat-{FILE[1:]}1", "Family", ["mum", "dad"], None),
    (f"chat-{FILE[1:]}2", "family", ["Ann", "Bo"], None),
    (f"chat-{FILE[1:]}3", "mum", ["mum", "me"], None),
    (f"file-{FILE[1:]}4", "bo", ["ann", "bo_"], None),
]
NOT_SHOWN = [
    ("slack-C1", "ovens", ["Ann"], "https://slack.com/archives/C1/p1"),
    ("slack-Design", "Design", ["Ann"], None),
    ("zulip-bakery-21", "ovens", ["Ann"], None),
    ("discord-50", "ovens", ["Ann"], "https://discord.com/channels/4/50/7"),
    (f"chat-{FILE}", "ovens", ["ann", "Bo"], None),
    ("C04", "support", ["Ann"], None),
]


def released(workspace, version):
    """A connection to an empty database of a released format."""
    workspace.root.mkdir(parents=True, exist_ok=True)
    connection = duckdb.connect(workspace.database.path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:version])
        schema.migrate(connection, workspace.database.path)
    return connection


@pytest.mark.parametrize(("version", "year"), [(6, 2026), (6, 2099), (14, 2026)])
def test_an_upgrade_marks_what_a_release_shows_to_be_private(workspace, version, year):
    rows = [
        (own, name, author, url)
        for own, name, authors, url in (*SHOWN_PRIVATE, *NOT_SHOWN)
        for author in authors
    ]
    with released(workspace, version) as connection:
        connection.execute(
            f"""
            INSERT INTO messages BY NAME
            SELECT *, key AS family, key::VARCHAR AS id, 'hi' AS content, false AS is_bot,
                0 AS position, DATE '{year}-03-02' AS day, day::TIMESTAMP AS created_at
            FROM (
                SELECT row_number() OVER () AS key, one[1] AS conversation_id,
                    one[2] AS conversation_name, one[3] AS author, one[4] AS url
                FROM unnest(?::VARCHAR[][]) t(one)
            )
            """,
            [rows],
        )
        connection.execute("INSERT INTO conversation_days SELECT min(day), '', 1, '' FROM messages")
    expected = {row[0]: True for row in SHOWN_PRIVATE} | {row[0]: None for row in NOT_SHOWN}
    assert stored(workspace) == expected
    assert bool(x.archived(workspace)) == (year == 2026)  # or else they wait
    with workspace.database.read() as connection:
        sql = (
            "SELECT hash = md5('slack-G01AB2CD3EF') FROM place_names WHERE name_hash = md5('board')"
        )
        assert column(connection, sql) == [True]
    with workspace.database.write() as connection:  # A file overrules only what was presumed.
        places.save_privacy(connection, [Place("telegram-8", False), Place("telegram-9", False)])
    assert stored(workspace) == expected | {"telegram-8": False}


def test_importing_a_known_file_again_states_it(read, workspace):
    files = x.slack(*DAY) | telegram("private_supergroup")
    read(files)
    with workspace.database.write() as connection:
        connection.execute("DELETE FROM places")
    read(files)
    assert (read.report.known, stored(workspace)) == (2, {"slack-C1": False, "telegram-9": True})
