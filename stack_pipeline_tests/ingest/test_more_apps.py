"""Teams, Google Chat, Mattermost, Messenger, Telegram's HTML, WhatsApp's variants, and refusals."""

import gzip
import json

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import clocks, said

TABLE = f"created_at,author,content\n{x.T},Ann,not chat\n"


def texts(messages):
    return [message.content for message in messages]


def test_teams(parse):
    bo = {"user": {"id": "b"}}
    quote = {"contentType": "messageReference", "content": '{"messageId": "1"}'}
    card = {"body": [{"text": "Build"}, {"facts": [{"title": "Is", "value": "red"}]}]}
    card = {"contentType": "x.card.y", "content": json.dumps(card | {"actions": [{"title": "Go"}]})}
    page = [
        x.teams_message(
            1,
            '<p><at id="0">Bo</at>&nbsp;<at id="1">Birch</at> <at id="2">Cy</at></p>',
            mentions=[{"id": 0, "mentioned": bo}, {"id": 1, "mentioned": bo}, {"id": 2}],
            reactions=[{"reactionType": "like"}] * 2,
            lastModifiedDateTime="2026-03-03T00:00:00Z",
        ),
        x.teams_message(
            2, "ok", attachments=[quote, {"contentType": "reference", "name": "a.pdf"}]
        ),
        x.teams_message(
            3, "", attachments=[card], **{"from": {"application": {"displayName": "CI"}}}
        ),
        x.teams_message(4, "", deletedDateTime="2026-03-03T00:00:00Z"),
        x.teams_message(5, "<systemEventMessage/>", messageType="systemEventMessage"),
    ]
    first, reply, bot, deleted = parse({"a.json": {"value": page}})
    assert texts([first, reply]) == ["@Bo Birch @Cy", "[attachment: a.pdf]\nok"]
    assert (first.reactions, reply.reply_to, hasattr(first, "edited_at")) == (2, first.id, False)
    assert (bot.content, bot.is_bot, deleted.kind) == ("Build\nIs\nred", True, "deletion")
    assert first.conversation_name == "Ann, CI"


@pytest.mark.parametrize(
    "date",
    [
        "Friday, May 29, 2026 at 3:00:29\u202fPM UTC",
        "Friday, 29 May 2026 at 15:00:29 UTC",
        "2026年5月29日星期五 UTC 15:00:29",
        "2026年5月29日 星期五 下午3:00:29 [UTC]",
        "2026年5月29日金曜日 15時00分29秒 UTC",
        "2026년 5월 29일 금요일 오후 3시 0분 29초 UTC",
        "2026. május 29., péntek 15:00:29 UTC",
        "viernes, 29 de mayo de 2026, 3:00:29 p. m. UTC",
        "perjantai 29. toukokuuta 2026 klo 15.00.29 UTC",
        "пятница, 29 мая 2026 г. в 15:00:29 UTC",
        "lúc 15:00:29 UTC Thứ Sáu, 29 tháng 5, 2026",
        "วันศุกร์ที่ 29 พฤษภาคม พ.ศ. 2569 เวลา 15 นาฬิกา 00 นาที 29 วินาที UTC",
    ],
)
def test_google_chat_dates_in_any_language(parse, date):
    messages = parse(x.google_chat(x.google_message(1, "hi", date)), "Asia/Tokyo")
    assert clocks(messages) == ["2026-05-29 15:00:29"]


def test_google_chat_edits_quotes_and_uploads(parse):
    edited = x.google_message(1, "new", None, updated_date="Monday, March 2, 2026 at 10:00:00 UTC")
    edited["previous_message_versions"] = [x.google_message(1, "old")]
    quote = {"creator": {"name": "Ann"}, "text": "new"}
    files = x.google_chat(edited, x.google_message(2, "yes", quoted_message_metadata=quote))
    first, reply = parse(files | {"Groups/Space S/File-a.csv": TABLE})
    assert (clocks([first]), first.edited_at) == (["2026-03-02 09:00:00"], "2026-03-02T10:00:00")
    assert (reply.content, reply.reply_to, reply.thread_id) == ("yes", first.id, first.thread_id)


def test_mattermost(read):
    hook = {"from_webhook": "true", "override_username": "CI", "attachments": [{"text": "red"}]}
    posts = [
        x.mattermost_post(0, "@ann `@ann`", reactions=[{}], replies=[x.mattermost_post(1, "a")]),
        x.mattermost_post(2, "ann joined the channel.", replies=None),
        x.mattermost_post(3, "", props=hook, attachments=[{"path": "2026/b.png"}]),
    ]
    root, reply, bot = read({"a.json": x.mattermost(*posts), "data/a.csv": TABLE})
    assert (root.content, root.reactions, reply.thread_id) == ("@Ann Ash `@ann`", 1, root.id)
    assert (bot.author, bot.content, bot.is_bot) == ("CI", "[attachment: b.png]\nred", True)
    posts[0] |= {"message": "mended", "edit_at": (x.T + 9) * 1000}
    assert texts(read({"a.json": x.mattermost(*posts)}))[:2] == ["mended", "a"]


def test_messenger_leaves_out_what_the_app_wrote(parse):
    sentences = ["Ann named the group Rye.", "Reacted â\x9d¤ to your message ", "I left the group."]
    files = x.messenger(
        *(x.messenger_message(n, sentence) for n, sentence in enumerate(sentences)),
        x.messenger_message(4, "Ann sent an attachment.", share={"link": "https://x.org"}),
    )
    comments = [{"timestamp": x.T, "comment": "not chat"}]
    download = {f"your_facebook_activity/{name}": chat for name, chat in files.items()}
    messages = parse(download | {"your_facebook_activity/comments/a.json": comments})
    assert texts(messages) == ["https://x.org", "I left the group."]


def test_telegram_html(parse):
    forward = '<div class="from_name">Cy</div><div class="text">passed on</div>'
    poll = (
        '<div class="question">Rye?</div><div class="answer">- Yes <span class="details">2</span>'
    )
    reaction = (
        '<span class="reaction"><div class="userpic"></div><div class="userpic"></div></span>'
    )
    messages = parse(
        {
            "messages2.html": x.telegram_page(
                '<div class="text"><a href="https://t.me/bo">@bo</a> run<pre>make</pre>now</div>',
                f'<div class="forwarded body">{forward}</div>{reaction}',
                '<div class="reply_to"><a href="messages.html#go_to_message1">this</a></div>'
                f'<div class="media_wrap"><div class="media_poll">{poll}</div></div></div>',
            )
        }
    )
    expected = ["@bo run\n```\nmake\n```\nnow", "Forwarded from Cy: passed on", "Poll: Rye?\n- Yes"]
    assert said(messages) == [("Ann", text) for text in expected]
    assert (messages[1].reactions, messages[2].reply_to) == (2, messages[0].id)


@pytest.mark.parametrize(("zone", "hour"), [("Europe/Berlin", "10"), ("Asia/Tokyo", "11")])
def test_telegram_html_states_the_winters_offset_in_summer(parse, zone, hour):
    page = x.telegram_page("", time="02.07.2026 12:00:00 UTC+01:00")
    assert clocks(parse({"messages.html": page}, zone)) == [f"2026-07-02 {hour}:00:00"]


@pytest.mark.parametrize("names", [("chat.txt", "chat.md"), ("chat.md",)])
def test_whatsapp_web_takes_its_name_and_replies_from_the_markdown(read, names):
    question, answer = read({name: x.WHATSAPP_WEB[name] for name in names})
    assert said([answer]) == [("You", "[attachment]\nBaked")]
    assert (answer.reply_to, answer.conversation_name) == (question.id, "Ovens")
    assert (read.report.set_aside, read.report.skipped_files) == (0, [])


@pytest.mark.parametrize(
    "stamp",
    [
        "[21:05:00, 3/18/22] ",
        "21:05, 18/03/2022 - ",
        "[3/18/R4, 21:05:00] ",
        "[令和4/03/18 21:05:00] ",
        "[3/18/65 BE, 9:05:00 PM] ",
    ],
)
def test_whatsapp_calendars(parse, stamp):
    assert clocks(parse({"chat.txt": f"{stamp}Ann: hi\n"})) == ["2022-03-18 21:05:00"]


def test_whatsapp_in_arabic_marks_its_own_words_as_people_may_theirs(parse):
    words = ["الرسائل مشفرة تمامًا", "صباح الخير", "لم يتم إدراج الصورة", "لقد حذفتَ هذه الرسالة."]
    log = "".join(f"[18/3/2026, 21:0{n}:00] Ann: \u200f{one}\n" for n, one in enumerate(words))
    greeting, picture, deleted = parse({"_chat.txt": log})
    assert texts([greeting, picture]) == ["\u200fصباح الخير", "[attachment]"]
    assert deleted.kind == "deletion"


def test_claude_follows_the_newest_branch_or_the_stated_one(parse):
    start = "00000000-0000-4000-8000-000000000000"
    turns = [
        x.claude_turn(own, "human", second, text=own, parent_message_uuid=parent)
        for second, (own, parent) in enumerate([("q", start), ("old", "q"), ("new", "q")])
    ]
    chat = {"uuid": "c", "chat_messages": turns}
    assert texts(parse({"a.json": [chat]})) == ["q", "new"]
    assert texts(parse({"a.json": [chat | {"current_leaf_message_uuid": "old"}]})) == ["q", "old"]


def test_generic_replies_inside_a_message_are_its_thread(parse):
    reply = {"created_at": x.T + 1, "text": "b"}
    record = {"created_at": x.T, "text": "a", "channel": "ovens", "replies": [reply]}
    root, reply = parse({"a.json": [record]})
    assert (reply.content, reply.conversation_name, reply.thread_id) == (
        "b",
        "ovens",
        root.thread_id,
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.pdf": "x", "b/c.docx": "x"}, r"no messages found among its \.docx, \.pdf files"),
        ({"a.xlsx": x.zipped({"xl/a.xml": ""})}, "save it as CSV"),
        ({"a.txt": "=" * 62 + "\nGuild: Bakery\n"}, "DiscordChatExporter, as JSON"),
        ({"a.html": '<div class="chatlog__message">'}, "DiscordChatExporter, as JSON"),
        (
            {"messages/c1/messages.csv": "ID,Timestamp,Contents,Attachments\n", "ads/a.csv": TABLE},
            "only its owner's side",
        ),
        ({"slackdump.sqlite": b"SQLite format 3\0", "__uploads/a.csv": TABLE}, "slackdump convert"),
        ({"C1.json.gz": gzip.compress(b'{"t": 0, "ts": 1, "m": []}')}, "slackdump convert"),
        ({"messages/inbox/a_1/message_1.html": "<html>"}, "download as JSON"),
        ({"a.json": {"messages": [{"when": 1, "text": "a"}]}, "b.csv": TABLE}, "only when, text"),
        ({"messages.html": x.telegram_page("")[:-20]}, "truncated"),
    ],
)
def test_refusals_name_the_cause_and_the_way_on(workspace, tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        import_paths(workspace, [x.write(tmp_path / "export", files)])


def test_a_telegram_poll_keeps_the_words_that_came_with_it(parse):
    poll = {"question": "Rye?", "answers": [{"text": "Yes"}]}
    chat = x.telegram(x.telegram_message(1, "Vote by noon", poll=poll))
    assert said(parse({"result.json": chat})) == [("Ann", "Vote by noon\nPoll: Rye?\n- Yes")]
