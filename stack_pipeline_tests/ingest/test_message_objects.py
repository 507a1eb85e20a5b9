"""The messages of Slack, Discord, Zulip and Matrix, as their exports and their APIs give them."""

import pytest

from stack_pipeline.ingest.formats.discord import message as discord
from stack_pipeline.ingest.formats.matrix import events as matrix
from stack_pipeline.ingest.formats.zulip import message as zulip
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import said, ts


def rich(*runs, kind="rich_text_section"):
    elements = [{"type": "text", "text": run} if isinstance(run, str) else run for run in runs]
    return {"type": "rich_text", "elements": [{"type": kind, "elements": elements}]}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


SHARE = {"is_share": True, "from_url": "https://x.org", "author_name": "Cy"}
TABLE = {"type": "table", "rows": [[rich("Loaf"), rich("Price")], [rich("a|b"), rich("4")]]}
BUTTON = {"type": "actions", "elements": [{"text": {"type": "plain_text", "text": "Open"}}]}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": "*Rye* now", "blocks": [rich("Rye", " now")]}, "*Rye* now"),
        ({"text": "Note", "blocks": [section("Oven &amp; mill"), BUTTON]}, "Note\nOven & mill"),
        ({"text": "Note", "blocks": [section("Note: it broke")]}, "Note: it broke"),
        ({"text": "Note", "blocks": [rich("It broke")]}, "Note\nIt broke"),
        ({"text": "This content can't be displayed.", "blocks": [section("Hi")]}, "Hi"),
        ({"text": "See", "attachments": [{"title": "Crates", "text": "40"}]}, "See\nCrates\n40"),
        ({"text": "So", "attachments": [SHARE | {"text": "<@U2>"}]}, "So\nForwarded from Cy: @Bo"),
        (
            {"attachments": [SHARE | {"message_blocks": [{"message": {"blocks": [rich("Hi")]}}]}]},
            "Forwarded from Cy: Hi",
        ),
        (
            {"text": "See", "attachments": [{"is_msg_unfurl": 1, "author_id": "U2", "text": "a"}]},
            "See\n> Bo: a",
        ),
        ({"text": "See", "attachments": [{"from_url": "https://x.org", "text": "Buy"}]}, "See"),
        ({"text": "See", "attachments": [{"is_app_unfurl": True, "blocks": [rich("Buy")]}]}, "See"),
        (
            {"text": "See", "attachments": [{"blocks": [TABLE], "fallback": "[no preview]"}]},
            "See\n| Loaf | Price |\n| --- | --- |\n| a\\|b | 4 |",
        ),
        ({"text": "<#C7|> <#C8>"}, "#private-channel #private-channel"),
    ],
)  # fmt: skip
def test_slack_keeps_every_word_once(parse, fields, expected):
    assert parse(x.slack(x.slack_message(0, "") | fields))[0].content == expected


def test_slack_names_guests_and_channels_from_anywhere_in_the_export(parse):
    later = x.slack_message(9, "<#C7|mill>", "U7", user_profile={"real_name": "Paz"})
    files = x.slack(x.slack_message(0, "<@U7> in <#C7>", "U7")) | {"b/2026-03-03.json": [later]}
    assert said(parse(files))[0] == ("Paz", "@Paz in #mill")


def test_a_slack_reply_links_into_its_thread_on_the_workspaces_host(parse):
    upload = {"name": "a", "permalink": "https://bakery.slack.com/files/U1/F1/a"}
    tallies = [{"name": "eyes", "count": 2}, {"name": "tada", "count": 3}]
    root, reply = parse(
        x.slack(
            x.slack_message(0, "a", thread_ts=ts(0), reactions=tallies),
            x.slack_message(1, "b", thread_ts=ts(0), files=[upload]),
        )
    )
    assert root.url == "https://bakery.slack.com/archives/C1/p1772442000000200"
    assert reply.url.endswith(f"/C1/p1772442001000200?thread_ts={ts(0)}&cid=C1")
    assert (root.reactions, reply.reactions) == (5, 0)


def test_a_slackdump_gives_the_same_messages_as_an_export(parse):
    root, reply = (x.slack_message(n, "<@U2>", thread_ts=ts(0)) for n in (0, 1))
    export = x.slack(root, reply)
    nested = [root | {"slackdump_thread_replies": [reply]}]
    dump = {"C1.json": {"channel_id": "C1", "name": "ovens", "messages": nested}}
    upload = {"C1/F1-a.csv": f"created_at,content\n{x.T},not chat\n"}
    dumped = parse(dump | upload | {"users.json": export["users.json"]})
    for one, other in zip(dumped, parse(export), strict=True):
        assert vars(one).items() >= vars(other).items()


@pytest.mark.parametrize(
    ("content", "embed", "expected"),
    [
        ("@here", {"title": "Shut", "description": "Monday"}, "@here\nShut\nMonday"),
        ("https://x.org/a", {"url": "https://www.x.org/a", "title": "Buy"}, "https://x.org/a"),
        ("https://x.org", {"fields": [{"name": "Due", "value": "9"}]}, "https://x.org\nDue: 9"),
    ],
)
def test_discord_keeps_embeds_but_not_previews(parse, content, embed, expected):
    record = x.discord_message(1, content, embeds=[embed])
    assert parse({"a.json": x.discord(record)})[0].content == expected


def test_discords_api_and_its_exporter_give_the_same_post():
    shared = {"id": "2", "timestamp": "2026-03-02T09:00:00Z", "reactions": [{"count": 4}]}
    exported = shared | {
        "type": "Reply",
        "content": "@Bo",
        "author": {"id": "7", "name": "ann_a", "nickname": "Ann"},
        "reference": {"messageId": "1"},
        "attachments": [{"fileName": "a.png"}],
    }
    fetched = shared | {
        "type": 19,
        "content": "<@8>",
        "author": {"id": "7", "username": "ann_a"},
        "mentions": [{"id": "8", "username": "bo_b", "global_name": "Bo"}],
        "message_reference": {"message_id": "1"},
        "attachments": [{"filename": "a.png"}],
    }
    channel = discord.Channel("4", "50", "ovens")
    [post] = discord.posts(fetched, channel, {"7": "Ann"})
    assert [post] == list(discord.posts(exported, channel, {}))
    assert (post.reply_to, post.reactions) == ("discord-1", 4)


def test_zulips_api_and_its_export_give_the_same_post(parse):
    files = x.zulip(x.zulip_message(1, "hi", "✔ v1.2?"))
    files["realm.json"]["zerver_userprofile"][0]["email"] = "user1@bakery.x.org"
    files["realm.json"]["zerver_reaction"] = [{"message": 1}, {"message": 1}, {"message": 2}]
    [exported] = parse(files)
    message = {"id": 1, "timestamp": x.T + 1, "sender_full_name": "Ann", "subject": "✔ v1.2?"}
    ovens = zulip.stream("bakery", "21", "ovens", "https://bakery.x.org/")
    [post] = zulip.posts(message | {"content": "hi", "reactions": [{}, {}]}, ovens, is_bot=False)
    for name in ("id", "thread_id", "url", "reactions", "is_resolved"):
        assert getattr(post, name) == getattr(exported, name)
    assert (post.reactions, post.is_resolved, post.thread_title) == (2, True, "v1.2?")
    narrow = "stream/21-ovens/topic/.E2.9C.94.20v1.2E2.3F/near/1"
    assert post.url == f"https://bakery.x.org/#narrow/{narrow}"


def test_a_zulip_archive_learns_its_server_only_from_links_to_its_own_streams(parse):
    def linking(slug):
        return parse(x.zulip_archive(f'<a href="https://z.org/#narrow/stream/{slug}/near/1">a</a>'))

    assert linking("3-caf.C3.A9-talk")[0].url.startswith("https://z.org/#narrow/stream/3-caf.C3")
    assert not hasattr(linking("3-general")[0], "url")


def test_matrix_links_name_a_server_and_reactions_are_counted():
    reaction = {"m.relates_to": {"rel_type": "m.annotation", "event_id": "$1", "key": "👍"}}
    events = [
        x.matrix_event(1, "hi", sender="@ann:y.org"),
        *(x.matrix_event(n, reaction, "m.reaction") for n in (2, 3, 4)),
        x.matrix_event(5, {}, "m.room.redaction", redacts="$4"),
    ]
    room = matrix.Room(name="Ovens")
    room.scan(events)
    [post] = matrix.posts(events[0], room)
    assert (post.url, post.reactions) == ("https://matrix.to/#/!r:x.org/$1?via=y.org&via=x.org", 2)


@pytest.mark.parametrize("given", [3, "3", "3.0", [{"count": 2}, "🎉"], {"a": 1, "b": ["x", "y"]}])
def test_generic_reactions(parse, given):
    record = {"created_at": x.T, "content": "hi", "reactions": given}
    assert parse({"a.json": [record]})[0].reactions == 3


def test_a_shortcode_is_stored_as_written_and_read_as_its_emoji(read, workspace):
    [stored] = read(x.slack(x.slack_message(0, "Out :tada:")))
    with workspace.database.read() as connection:
        [message] = fetch_messages(connection, [stored.key]).values()
    assert (stored.content, message.content) == ("Out :tada:", "Out 🎉")
