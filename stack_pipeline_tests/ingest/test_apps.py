"""The formats that are JSON, and Discord's CSV."""

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import clocks, said, ts


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": "<@U2> <@U9|cy> <#C1> <!here> <!subteam^S1|@ops>"}, "@Bo @cy #ovens @here @ops"),
        ({"text": "&lt;@U2&gt; &amp;lt; a &amp; b"}, "<@U2> &lt; a & b"),
        ({"text": "<https://x.org/?a=1&amp;b=2|the plan>"}, "the plan (https://x.org/?a=1&b=2)"),
        ({"text": "<mailto:a@x.org|a@x.org> <http://x.org|x.org>"}, "a@x.org x.org"),
        ({"text": "look", "files": [{"name": "rye.png"}]}, "[attachment: rye.png]\nlook"),
        ({"attachments": [{"title": "Build 7", "text": "failed"}]}, "Build 7\nfailed"),
        (
            {"blocks": [{"type": "rich_text_section", "elements": [
                {"type": "user", "user_id": "U2"}, {"type": "text", "text": " a &lt; b"}]}]},
            "@Bo a &lt; b",
        ),
    ],
)  # fmt: skip
def test_slack_markup_becomes_readable(parse, fields, expected):
    assert said(parse(x.slack(x.slack_message(0, "") | fields))) == [("Ann Ash", expected)]


def test_slack_keeps_threads_and_bots_and_leaves_out_notices(read):
    root, reply, bot = read(
        x.slack(
            x.slack_message(0, "root"),
            x.slack_message(1, "joined", subtype="channel_join"),
            x.slack_message(2, "reply", "U2", thread_ts=ts(0), subtype="thread_broadcast"),
            x.slack_message(3, "built", "U3"),
            x.slack_message(4, "what is this", subtype="invented_next_year"),
        )
    )
    assert root.thread_id == reply.thread_id == root.id
    assert (root.is_bot, bot.is_bot, bot.thread_id) == (False, True, None)
    assert root.url == "https://slack.com/archives/C1/p1772442000000200"
    assert (read.report.set_aside, read.report.skipped_files) == (1, [])


def test_slack_edit_logs_change_messages_and_add_none(read):
    changed = {"ts": ts(1), "user": "U1", "text": "two!", "edited": {"ts": ts(8)}}
    messages = read(
        x.slack(
            *(x.slack_message(n, text) for n, text in enumerate(["one", "two", "three", "four"])),
            x.slack_message(7, "one!", subtype="message_changed", original_ts=ts(0)),
            {"type": "message", "subtype": "message_changed", "ts": ts(8), "message": changed},
            x.slack_message(9, "", subtype="message_deleted", deleted_ts=ts(2)),
            x.slack_message(3, "This message was deleted.", "USLACKBOT", subtype="tombstone"),
        )
    )
    assert [message.content for message in messages] == ["one!", "two!"]
    assert clocks(messages) == ["2026-03-02 09:00:00", "2026-03-02 09:00:01"]


def test_one_slack_channel_is_the_same_alone_as_in_its_export(workspace, tmp_path):
    folder = x.write(tmp_path / "export", x.slack(x.slack_message(0, "hi")))
    assert import_paths(workspace, [folder / "ovens"]).new == 1
    assert import_paths(workspace, [folder]).known == 1
    assert said(x.archived(workspace)) == [("Ann Ash", "hi")]


def test_a_slack_direct_message_is_named_after_its_members(read):
    files = x.slack() | {
        "dms.json": [{"id": "D1", "members": ["U2", "U1"]}],
        "D1/2026-03-02.json": [x.slack_message(0, "hi")],
    }
    assert [message.conversation_name for message in read(files)] == ["Ann Ash, Bo"]


def test_a_discord_thread_joins_its_root_in_the_parent_channel(read):
    root_id = str(10**18 + 1)
    reference = {"reference": {"messageId": root_id}}
    channel = x.discord(
        x.discord_message(1, "<@!8> see <#50> <:rye:12>", mentions=[{"id": "8", "name": "bo"}]),
        x.discord_message(2, "Pinned a message.", "ChannelPinnedMessage", **reference),
        x.discord_message(3, "", forwardedMessage={"content": "passed on"}, **reference),
        x.discord_message(4, "done", "20", author={"name": "timer", "isBot": True}),
        x.discord_message(5, "yes", "Reply", **reference),
    )
    thread = x.discord(
        x.discord_message(6, "", "21"),
        x.discord_message(7, "inside"),
        **{"id": root_id, "type": "GuildPublicThread", "categoryId": "50"},
        **{"category": "ovens", "name": "Rye"},
    )
    root, forward, bot, reply, inside = read({"a.json": thread, "b.json": channel})
    assert (root.author, root.content) == ("Ann", "@bo see #ovens :rye:")
    assert (forward.content, forward.reply_to, reply.reply_to) == (
        "Forwarded: passed on",
        None,
        root.id,
    )
    assert (inside.thread_id, inside.thread_title) == (root.thread_id, "Rye")
    assert inside.conversation_id == root.conversation_id
    assert bot.is_bot
    assert inside.url == f"https://discord.com/channels/4/{root_id}/{10**18 + 7}"


def test_discord_csv(read):
    [(name, rows)] = x.ONE_OF_EACH["discord csv"].items()
    pin = '"7","ann","2026-03-02T09:01:00.0000000+00:00","Pinned a message.","",""\n'
    messages = read({name: rows + pin}, "Europe/Berlin")
    assert said(messages) == [("ann", "Hi"), ("bo", "[attachment: a.png]")]
    assert clocks(messages) == ["2026-03-02 09:00:00", "2026-03-02 12:15:00"]
    assert messages[0].conversation_name == "ovens"
    assert said(read({name: rows.replace("Hi", "Hello")}, "Europe/Berlin"))[0] == ("ann", "Hello")


def test_two_discord_rows_of_one_millisecond_stay_two(parse):
    [(name, rows)] = x.ONE_OF_EACH["discord csv"].items()
    header, row, _ = rows.splitlines(keepends=True)
    assert len({message.id for message in parse({name: header + row * 2})}) == 2


def test_telegram_forum_topics_are_threads_and_not_replies(read):
    link = {"type": "text_link", "text": "here", "href": "https://x.org"}
    post, answer, elsewhere = read(
        {
            "result.json": x.telegram(
                x.telegram_message(1, "", type="service", action="topic_created", title="Rye"),
                x.telegram_message(2, ["see ", link], reply_to_message_id=1),
                x.telegram_message(3, "", reply_to_message_id=2, photo="(File not included.)"),
                x.telegram_message(4, "hm", reply_to_message_id=2, reply_to_peer_id="channel5"),
            )
        }
    )
    assert (post.content, post.reply_to, post.thread_title) == (
        "see here (https://x.org)",
        None,
        "Rye",
    )
    assert (answer.content, answer.reply_to) == ("[attachment]", post.id)
    assert answer.thread_id == post.thread_id
    assert (elsewhere.reply_to, elsewhere.thread_id) == (None, None)


def test_an_old_telegram_export_has_local_times_and_1970_for_never_edited(read):
    old = x.telegram_message(1, "hi", edited="1970-01-01T03:00:00") | {"from": None}
    del old["date_unixtime"]
    [message] = read({"result.json": x.telegram(old)}, "Europe/Moscow")
    assert clocks([message]) == ["2026-03-02 09:01:00"]
    assert (message.author, message.edited_at) == ("Deleted Account", None)


def test_a_telegram_account_larger_than_one_block_keeps_its_chats_apart(read):
    long = [x.telegram_message(n, "word " * 4000) for n in range(40)]
    chats = [x.telegram(*long), x.telegram(id=2), x.telegram(long[0], id=3, name="Other")]
    messages = read({"result.json": {"chats": {"list": chats}}})
    assert [m.conversation_name for m in messages].count("Other") == 1
    assert len({message.id for message in messages}) == 41


def test_matrix_relations(read):
    def related(number, body, **relation):
        return x.matrix_event(number, {"body": body, "m.relates_to": relation})

    to_first = {"m.in_reply_to": {"event_id": "$1"}}
    root, reply, threaded, action = read(
        {
            "room.json": x.matrix(
                x.matrix_event(0, {"displayname": "Ann"}, "m.room.member", "@bo:x.org")
                | {"state_key": "@ann:x.org"},
                x.matrix_event(1, "> <@bo:x.org> my own quote\n\nstays"),
                related(2, "> <@ann:x.org> one\n> two\n\nanswer", **to_first),
                related(
                    3, "in", rel_type="m.thread", event_id="$1", is_falling_back=True, **to_first
                ),
                x.matrix_edit(4, 2, "forged", sender="@eve:x.org"),
                x.matrix_event(5, {"msgtype": "m.emote", "body": "waves"}),
                x.matrix_event(6, {"ciphertext": "x"}, "m.room.encrypted"),
                x.matrix_event(7, {"key": "👍"}, "m.reaction"),
            )
        }
    )
    assert (root.author, root.content) == ("Ann", "> <@bo:x.org> my own quote\n\nstays")
    assert (reply.content, reply.reply_to) == ("answer", root.id)
    assert (threaded.thread_id, threaded.reply_to, root.thread_id) == (root.id, None, root.id)
    assert (action.content, read.report.set_aside) == ("Ann waves", 1)


def test_zulip_export(read):
    quote = "@_**Ann|1** [said](https://x.org/#narrow/stream/21/near/1):\n```quote\nhi\n```\nyes"
    first, reply, to_bo, to_ann = read(
        x.zulip(
            x.zulip_message(1, "@**Bo|2** see #**ovens** and [this](https://x.org)"),
            x.zulip_message(2, quote, "✔ Rye", sender=2),
            x.zulip_message(3, "Ann has marked this topic as resolved.", sender=3),
            x.zulip_message(4, "```\n@**kept**\n```", "", recipient=22),
            x.zulip_message(5, "back", "", sender=2, recipient=21),
        )
    )
    assert first.content == "@Bo see #ovens and this (https://x.org)"
    assert (reply.content, reply.reply_to, reply.thread_id) == ("yes", first.id, first.thread_id)
    assert (to_bo.content, to_bo.thread_id) == ("```\n@**kept**\n```", None)
    assert (to_bo.conversation_id, to_bo.conversation_name) == (to_ann.conversation_id, "Ann, Bo")


def test_a_zulip_export_without_its_realm_is_refused(read):
    files = x.zulip(x.zulip_message(1, "hi"))
    del files["realm.json"]
    with pytest.raises(InputError, match=r"realm\.json"):
        read(files)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>a &lt; b<br>\nc</p>\n<ul>\n<li>d</li>\n</ul>", "a < b\nc\n- d"),
        ('<p><a href="https://x.org">site</a></p>', "site (https://x.org)"),
        ("<div><pre><code>if a:\n  b\n</code></pre></div>", "```\nif a:\n  b\n```"),
        ("<p>so</p>\n<blockquote>\n<p>old</p>\n</blockquote>\n<p>new</p>", "so\n> old\nnew"),
        ('<p>Bo <a href="#narrow/near/4">said</a>:</p>\n<blockquote>old</blockquote>new', "new"),
    ],
)
def test_zulip_archive(parse, html, expected):
    [message] = parse(x.zulip_archive(html))
    assert message.content == expected
    assert (message.conversation_name, message.thread_title) == ("café talk", "éclairs?")


def test_chatgpt_follows_the_shown_branch_in_its_order(read):
    cited = 'Try \ue200entity\ue202["city","Riga",0]\ue201 rye. \ue200cite\ue202turn0search1\ue201'
    mapping = {
        "q": x.chatgpt_node("a2", "user", [{"asset_pointer": "f"}, "Which?"], 10),
        "draft": x.chatgpt_node("q", "assistant", ["Wheat."], 50),
        "call": x.chatgpt_node("q", "assistant", ["search()"], 11, recipient="web"),
        "a": x.chatgpt_node("call", "assistant", [cited], 9.9),
        "a2": x.chatgpt_node("a", "assistant", ["Or spelt."], None),
    }
    feedback = [{"id": "f", "create_time": x.T, "content": "{}"}]
    messages = read(
        {"conversations.json": x.chatgpt(mapping, "a2"), "message_feedback.json": feedback}
    )
    assert said(messages) == [
        ("user", "[attachment]\nWhich?"),
        ("assistant", "Try Riga rye."),
        ("assistant", "Or spelt."),
    ]
    assert messages[1].reply_to == messages[0].id


def test_chatgpt_times_stay_as_written_where_they_fall_by_seconds(parse):
    mapping = {
        "q": x.chatgpt_node(None, "user", ["Q"], 9),
        "a": x.chatgpt_node("q", "assistant", ["A"], 7),
    }
    messages = parse({"conversations.json": x.chatgpt(mapping, "a")})
    assert [message.created_at.second for message in messages] == [9, 7]


def test_element_may_fold_an_edit_into_its_message(parse):
    event = x.matrix_event(1, {"body": "* seven", "m.new_content": {"body": "seven"}})
    assert parse({"a.json": x.matrix(event)})[0].content == "seven"


def test_claude_puts_a_question_before_its_answer_and_reads_each_text_once(read):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Rye."}]
    turns = [
        x.claude_turn("2", "assistant", 1, text="Rye.", content=blocks),
        x.claude_turn("1", "human", 1, text="Which?", files=[{"file_name": "a.pdf"}]),
        x.claude_turn("3", "assistant", 2, text=""),
    ]
    messages = read({"conversations.json": [{"uuid": "c", "name": "", "chat_messages": turns}]})
    assert said(messages) == [("human", "[attachment: a.pdf]\nWhich?"), ("assistant", "Rye.")]
