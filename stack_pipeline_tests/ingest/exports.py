"""Small invented exports, one for each format, and the means to write and read them."""

import csv
import io
import json
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from stack_pipeline.store.db.database import select
from stack_pipeline.store.workspace import Workspace

T = 1772442000  # 2026-03-02 09:00 UTC


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode(errors="replace")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), as_bytes(content), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def with_empty_archive(workspace):
    """Copying an empty database is much quicker than making one."""
    write(workspace.root, {workspace.database.path.name: _empty_database()})
    return workspace


@cache
def _empty_database():
    with TemporaryDirectory() as folder:
        database = Workspace(Path(folder)).database
        with database.write():
            pass
        return database.path.read_bytes()


def mark_as_upgraded(workspace):
    """Does what migration 021 does to a workspace that an earlier release filled."""
    with workspace.database.write() as connection:
        connection.execute("INSERT INTO facts VALUES ('needs_repairs', 'true')")


def archived(workspace):
    with workspace.database.read() as connection:
        rows = select(connection, "FROM messages ORDER BY created_at, position, key")
    return [SimpleNamespace(**row) for row in rows]


def said(messages):
    return [(message.author, message.content) for message in messages]


def clocks(messages):
    return [f"{message.created_at:%Y-%m-%d %H:%M:%S}" for message in messages]


def slack_message(second, text, user="U1", **more):
    return {"type": "message", "user": user, "text": text, "ts": ts(second)} | more


def ts(second):
    return f"{T + second}.000200"


def slack(*messages):
    return {
        "users.json": [
            {"id": "U1", "name": "ann", "profile": {"display_name": "", "real_name": "Ann Ash"}},
            {"id": "U2", "name": "bo", "profile": {"display_name": "Bo"}},
            {"id": "U3", "name": "builds", "is_bot": True, "profile": {}},
        ],
        "channels.json": [{"id": "C1", "name": "ovens"}],
        "ovens/2026-03-02.json": list(messages),
    }


def discord_message(number, content, kind="Default", **more):
    return {
        "id": str(10**18 + number),
        "type": kind,
        "timestamp": f"2026-03-02T10:{number:02}:00.5+01:00",
        "content": content,
        "author": {"id": "7", "name": "ann_a", "nickname": "Ann"},
    } | more


def discord(*messages, **channel):
    place = {"id": "50", "type": "GuildTextChat", "name": "ovens"} | channel
    return {"guild": {"id": "4"}, "channel": place, "messages": list(messages)}


def telegram_message(number, text, **more):
    return {
        "id": number,
        "type": "message",
        "date": f"2026-03-02T12:{number:02}:00",
        "date_unixtime": str(T + 60 * number),
        "from": "Ann",
        "from_id": "user1",
        "text": text,
    } | more


def telegram(*messages, **chat):
    return {
        "name": "Ovens",
        "type": "private_supergroup",
        "id": 9,
        "messages": list(messages),
    } | chat


def matrix_event(number, content, kind="m.room.message", sender="@ann:x.org", **more):
    if isinstance(content, str):
        content = {"msgtype": "m.text", "body": content}
    return {
        "type": kind,
        "event_id": f"${number}",
        "room_id": "!r:x.org",
        "sender": sender,
        "origin_server_ts": (T + number) * 1000,
        "content": content,
    } | more


def matrix_edit(number, of, body, **more):
    relation = {"rel_type": "m.replace", "event_id": f"${of}"}
    content = {"body": f"* {body}", "m.new_content": {"body": body}, "m.relates_to": relation}
    return matrix_event(number, content, **more)


def matrix(*events):
    return {"room_name": "Ovens", "messages": list(events)}


def zulip_message(number, content, topic="rye", **more):
    fields = {"id": number, "sender": 1, "recipient": 20, "subject": topic, "content": content}
    return fields | {"date_sent": T + number} | more


def zulip(*messages):
    realm = {
        "zerver_realm": [{"string_id": "bakery"}],
        "zerver_userprofile": [{"id": 1, "full_name": "Ann"}, {"id": 2, "full_name": "Bo"}],
        "zerver_userprofile_crossrealm": [{"id": 3, "email": "notification-bot@zulip.com"}],
        "zerver_stream": [{"id": 21, "name": "ovens"}],
        "zerver_recipient": [
            {"id": 20, "type": 2, "type_id": 21},
            {"id": 21, "type": 1, "type_id": 1},
            {"id": 22, "type": 1, "type_id": 2},
        ],
    }
    return {"realm.json": realm, "messages-000001.json": {"zerver_message": list(messages)}}


def zulip_archive(html):
    message = {"id": 5, "sender_full_name": "Ann", "timestamp": T, "content": html}
    return {
        "stream_index.json": {"streams": {"café talk": {"id": 3}}},
        "3-caf-talk/.C3.A9clairs.3F.json": [message],
    }


def chatgpt_node(parent, role, parts, second, **more):
    message = {"author": {"role": role}, "content": {"content_type": "text", "parts": parts}}
    return {"parent": parent, "message": message | {"create_time": second and T + second} | more}


def chatgpt(mapping, current):
    return [
        {"id": "c", "title": "Rye", "create_time": T, "mapping": mapping, "current_node": current}
    ]


def claude_turn(uuid, sender, second, **more):
    return {"uuid": uuid, "sender": sender, "created_at": f"2026-03-02T09:00:{second:02}Z"} | more


def teams_message(number, html, **more):
    return {
        "id": str(number),
        "messageType": "message",
        "createdDateTime": f"2026-03-02T09:{number:02}:00Z",
        "from": {"user": {"displayName": "Ann"}},
        "body": {"contentType": "html", "content": html},
        "chatId": "19:c",
    } | more


def teams_browser(*messages, **meta):
    about = {"title": "Ovens", "conversationId": "19:o@thread.v2"} | meta
    return {"meta": about, "messages": list(messages)}


def teams_browser_message(minute, text, author="Ann", **more):
    return {
        "id": str((T + 60 * minute) * 1000),
        "author": author,
        "timestamp": f"2026-03-02T09:{minute:02}:00.000Z",
        "text": text,
        "system": author == "[system]",
    } | more


def teams_csv(*rows):
    columns = "id author timestamp text edited deleted system subject reactions_json "
    columns += "attachments_json forwarded reply_to"
    text = io.StringIO()
    writer = csv.DictWriter(text, columns.split(), quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return f"\ufeff# WARNING: a part is missing.\n{text.getvalue()}"


def google_chat(*messages):
    return {
        "Groups/Space S/group_info.json": {"name": "Ovens"},
        "Groups/Space S/messages.json": {"messages": list(messages)},
    }


def google_message(number, text, date="Monday, March 2, 2026 at 9:00:00\u202fAM UTC", **more):
    ids = {"topic_id": "1", "message_id": f"S/1/{number}"}
    return {"creator": {"name": "Ann"}, "created_date": date, "text": text} | ids | more


def mattermost(*posts):
    lines = [
        {"type": "version", "version": 1},
        {"type": "user", "user": {"username": "ann", "first_name": "Ann", "last_name": "Ash"}},
        *({"type": "post", "post": {"team": "t", "channel": "ovens"} | post} for post in posts),
    ]
    return "\n".join(map(json.dumps, lines))


def mattermost_post(second, message, **more):
    return {"user": "ann", "message": message, "create_at": (T + second) * 1000} | more


def mattermost_csv(*rows):
    """Each row has the cells after the time and the user's id."""
    header = "Post Creation Time,User Id,User Email,User Type,User Name,Post Id,Parent Post Id,"
    lines = (f"2026-03-02 09:00:0{n}.25 +0000 UTC,u{n},{row}\n" for n, row in enumerate(rows))
    return f"{header}Post Message,Post Type\n{''.join(lines)}"


def messenger(*messages):
    chat = {"participants": [], "messages": list(messages), "title": "Ovens"}
    return {"messages/inbox/ovens_7/message_1.json": chat}


def messenger_message(second, content, **more):
    return {
        "sender_name": "Ann Ash",
        "timestamp_ms": (T + second) * 1000,
        "content": content,
    } | more


def telegram_page(*bodies, time="02.03.2026 12:00:00 UTC+03:00"):
    messages = (
        f'<div class="message default" id="message{number}"><div class="body">'
        f'<div class="date details" title="{time}"></div>'
        f'<div class="from_name">Ann via @gif</div>{body}</div></div>'
        for number, body in enumerate(bodies, start=1)
    )
    header = '<div class="page_header"><div class="text bold">Ovens</div></div>'
    return f'<html>{header}<div class="page_body chat_page">{"".join(messages)}</div></html>'


WHATSAPP_WEB = {
    "chat.txt": "Messages and calls are end-to-end encrypted.\n"
    "[3/14/26, 9:00:10 PM] Ann: Rye today?\n"
    "[3/14/26, 9:00:20 PM] - Ann set the rule: admins only\n"
    "[3/14/26, 9:01:30 PM] You: <image omitted> Baked\n",
    "chat.md": "# WhatsApp Chat Export: Ovens\n\n## 14. März 2026\n\n"
    "[9:00 PM] **Ann:** Rye today?\n\n[9:01 PM] **You:**\n> _Ann: Rye to..._\n[Image] Baked\n",
}

ONE_OF_EACH = {
    "slackdump": {
        "C2.json": {
            "channel_id": "C2",
            "messages": [slack_message(0, "Hi", slackdump_thread_replies=[slack_message(1, "Yo")])],
        }
    },
    "teams": {
        "page.json": {
            "value": [
                teams_message(1, '<at id="0">A</at> <at id="1">B</at>', mentions=[{"id": 0}]),
                teams_message(2, "", attachments=[{"contentType": "a.card.b", "content": "{}"}]),
            ]
        }
    },
    "teams file per message": {
        "19_d.json": {
            "id": "19:d",
            "topic": None,
            "chatType": "group",
            "createdDateTime": "2026-03-01T09:00:00Z",
            "members": [{"userId": "a", "displayName": "A"}],
        },
        "19_d/msg_3.json": teams_message(3, "Hi", chatId="19:d", **{"from": {"user": {"id": "a"}}}),
    },
    "teams browser": {
        "a.json": teams_browser(
            teams_browser_message(1, "Hi", attachments=[{"label": "a"}], replyTo={"text": "b…"})
        )
    },
    "teams csv": {
        "Mill.csv": teams_csv(
            teams_browser_message(2, "", forwarded="Bo: Hi", reactions_json="[1]")
        )
    },
    "mattermost csv": {"mill.csv": mattermost_csv("a@x.org,user,ann,p2,p1,Hi,message")},
    "google chat": google_chat(google_message(1, "Hi", reactions=[{"reactor_emails": ["a"]}])),
    "mattermost": {
        "a.jsonl": mattermost(mattermost_post(0, "@ann", replies=[mattermost_post(1, "Hi")]))
    },
    "messenger": messenger(messenger_message(0, "Hi", share={"link": "a"}, photos=[{"uri": "b"}])),
    "messenger encrypted": {
        "Bo_1.json": {
            "participants": ["Ann", "Bo"],
            "threadName": "Bo_1",
            "messages": [{"senderName": "Bo", "timestamp": T * 1000, "text": "Hi", "media": []}],
        }
    },
    "telegram html": {
        "messages.html": telegram_page('<div class="text">a <a href="b">c</a></div>')
    },
    "whatsapp web": {"chat.md": WHATSAPP_WEB["chat.md"]},
    "slack": slack(
        slack_message(0, "Hi <@U2>", thread_ts=ts(0), edited={"ts": ts(9)}),
        slack_message(1, "", files=[{"name": "a.png"}], blocks=[{"text": {"text": "b"}}]),
        slack_message(2, "Hello", subtype="message_changed", original_ts=ts(0)),
    ),
    "discord": {
        "a.json": discord(
            discord_message(1, "Hi <@7> <t:1772442000:F>", mentions=[{"id": "7", "roles": []}]),
            discord_message(2, "", "Reply", reference={"messageId": "1"}, embeds=[{"title": "t"}]),
        )
    },
    "discord csv": {
        "Bakery - Text - ovens [123456789].csv": "AuthorID,Author,Date,Content,"
        "Attachments,Reactions\n"
        '"7","ann","2026-03-02T09:00:00.1230000+00:00","Hi","",""\n'
        '"8","bo#1234","02-Mar-26 01:15 PM","","https://x.org/a.png",""\n'
    },
    "telegram": {
        "result.json": {
            "chats": {
                "list": [
                    telegram(
                        telegram_message(1, ["a", {"type": "text_link", "text": "b", "href": "c"}]),
                        telegram_message(2, "", reply_to_message_id=1, poll={"question": "q"}),
                    )
                ]
            }
        }
    },
    "matrix": {
        "room.json": matrix(
            matrix_event(0, {"displayname": "Ann"}, "m.room.member", state_key="@ann:x.org"),
            matrix_event(1, "Hi"),
            matrix_edit(2, 1, "Hello"),
            matrix_event(3, {}, "m.room.redaction", redacts="$9"),
        )
    },
    "zulip": zulip(zulip_message(1, "@**Bo** hi\n```quote\nq\n```", edit_history="[{}]")),
    "zulip archive": zulip_archive("<blockquote><p>a</p></blockquote><p><a href='b'>c</a></p>"),
    "chatgpt": {
        "conversations.json": chatgpt(
            {
                "q": chatgpt_node(None, "user", ["Q"], 1),
                "a": chatgpt_node("q", "assistant", ["A"], 2),
            },
            "a",
        )
    },
    "claude": {
        "conversations.json": [
            {"uuid": "c", "name": "Rye", "chat_messages": [claude_turn("1", "human", 1, text="Q")]}
        ]
    },
    "whatsapp android": {
        "chat.txt": "3/14/26, 9:05 PM - Ann: Hi\nall\n3/14/26, 9:06 PM - Bo left\n"
        "3/15/26, 12:06 AM - Bo: <Media omitted>\n"
    },
    "whatsapp ios": {
        "_chat.txt": "[14.03.26, 21:05:10] Ovens: \u200eAnn added you\r\n"
        "\u200e[14.03.26, 21:06:00] Ann: \u200e<attached: 00000001-a.jpg>\r\n"
    },
    "irssi": {
        "#ovens.log": "--- Log opened Mon Mar 02 09:00:00 2026\n"
        "09:01 < ann> Hi\n09:02  * bo waves\n"
    },
    "weechat": {"irc.x.#ovens.weechatlog": "2026-03-02 09:00:00\t@ann\tHi\n"},
    "znc": {"#ovens/2026-03-02.log": "[09:00:00] <ann> Hi\n[09:00:01] *** Quits: bo\n"},
    "csv": {"a.csv": 'id,date,time,author,text\n1,14/03/2026,9:00,Ann,"Hi, all"\n'},
    "json": {"a.json": [{"id": 1, "created_at": T, "author": {"name": "Ann"}, "content": "Hi"}]},
    "json lines": {"a.jsonl": '{"created_at": "2026-03-02 09:00", "content": "Hi"}\n' * 2},
}
