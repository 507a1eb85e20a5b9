"""No reader loses a message's words in silence."""

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Post
from stack_pipeline.ingest.importing import import_paths, import_records, spooled
from stack_pipeline_tests.ingest import exports as x

NEW = {"hologram": {"kind": "h", "caption": "Rye is off today"}}
DISCORD_CSV = 'Author,Date,Content,Attachments\n"ann","2026-03-02T08:00:00Z","Hi",""\n'


def generic(number, content, **more):
    return {"id": number, "created_at": x.T + number, "author": "Ann", "content": content} | more


def claude(**more):
    turns = [x.claude_turn("1", "human", 1, text="Q"), x.claude_turn("2", "assistant", 2, **more)]
    return {"conversations.json": [{"uuid": "c", "chat_messages": turns}]}


def chatgpt(parts):
    nodes = {
        "q": x.chatgpt_node(None, "user", ["Q"], 1),
        "a": x.chatgpt_node("q", "user", parts, 2),
    }
    return {"conversations.json": x.chatgpt(nodes, "a")}


def discord(blank, spoken=0, **channel):
    texts = ["Rye today?"] * spoken + [""] * blank
    return x.discord(*(x.discord_message(n, text) for n, text in enumerate(texts)), **channel)


def integration(**data):
    return {"annotations": [{"length": 0, "gsuite_integration_metadata": data}]}


def media(kind, title, **parts):
    inner = "".join(f'<div class="{name} details">{text}</div>' for name, text in parts.items())
    body = f'<div class="body"><div class="title bold">{title}</div>{inner}</div>'
    return f'<div class="media_wrap"><div class="media clearfix {kind}">{body}</div></div>'


@pytest.fixture
def report(workspace, tmp_path):
    """Gives what an import would say of these files."""

    def run(files):
        with spooled(x.with_empty_archive(workspace), [x.write(tmp_path / "in", files)]) as read:
            return read[1]

    return run


UNKNOWN_CONTENT = {
    "slack": x.slack(x.slack_message(0, "", **NEW)),
    "slack stand-in": x.slack(x.slack_message(0, "This content can't be displayed.", **NEW)),
    "discord": {"a.json": x.discord(x.discord_message(1, "", **NEW))},
    "discord type": {
        "a.json": x.discord(x.discord_message(1, "Hi"), x.discord_message(2, "", "New", **NEW))
    },
    "teams type": {
        "a.json": [x.teams_message(1, "Hi"), x.teams_message(2, "", messageType="new", **NEW)]
    },
    "zulip": x.zulip(x.zulip_message(1, "", **NEW)),
    "google chat reply": x.google_chat(
        x.google_message(1, "", quoted_message_metadata={"text": "Rye?"}, **NEW)
    ),
    "messenger stand-in": x.messenger(x.messenger_message(0, "Ann sent an attachment.", **NEW)),
    "telegram": {"result.json": x.telegram(x.telegram_message(1, "", **NEW))},
    "telegram html": {"messages.html": x.telegram_page('<div class="hologram">Off</div>')},
    "telegram html media": {"messages.html": x.telegram_page(media("hologram", "Off"))},
    "google chat": x.google_chat(x.google_message(1, "", **NEW)),
    "google chat beside text": x.google_chat(x.google_message(1, "Hi", **integration(**NEW))),
    "matrix": {"a.json": x.matrix(x.matrix_event(1, {"msgtype": "x.new"} | NEW))},
    "zulip archive": {
        "3-a/b.json": [x.zulip_archive("")["3-caf-talk/.C3.A9clairs.3F.json"][0] | NEW]
    },
    "messenger": x.messenger(x.messenger_message(0, "", **NEW)),
    "chatgpt": chatgpt([NEW]),
    "claude": claude(content=[{"type": "new"} | NEW]),
    "claude beside text": claude(content=[{"type": "text", "text": "A"}, {"type": "new"} | NEW]),
    "json": {"a.json": [generic(1, "", **NEW)]},
    "json without the field": {"a.json": [generic(1, "Hi"), {"id": 2, "ts": x.T} | NEW]},
    "csv": {"a.csv": "time,author,text,hologram\n2026-03-02 09:00,Ann,,Rye is off\n"},
}


@pytest.mark.parametrize("kind", UNKNOWN_CONTENT)
def test_unknown_content_is_counted_and_its_field_named(report, kind):
    found = report(UNKNOWN_CONTENT[kind])
    [entry] = found.unread_in
    assert found.unread == entry.messages == 1
    assert "hologram" in entry.fields[0]
    assert f"Fields not read: {entry.fields[0]}" in found.describe()


def test_what_is_known_is_not_reported(report):
    thinking = claude(content=[{"type": "thinking", "thinking": "Hm"}])
    files = x.slack(x.slack_message(0, "Hi", **NEW), x.slack_message(1, "", files=[{}]))
    files |= {f"a/{name}": content for name, content in thinking.items()}
    files |= {f"b/{name}": content for name, content in chatgpt([""]).items()}
    assert report(files | {"c.json": [generic(1, "", files=["a.png"])]}).unread_in == []


def test_the_command_names_the_messages(stacks, tmp_path):
    files = {"a.json": discord(2, 1), "b.json": [generic(1, "Hi"), generic(2, "", **NEW)]}
    outcome = stacks("import", x.write(tmp_path / "in", files), "--json")
    assert (outcome.json["new"], outcome.json["unread"]) == (5, 3)
    assert outcome.json["unread_in"][1]["fields"] == ["hologram.caption", "hologram.kind"]
    assert " ".join(outcome.err.split()) == (
        "Some content was not read in 1 message: b.json (2026-03-02 09:00 in chat). "
        "Fields not read: hologram.caption, hologram.kind. "
        "Found no text in 2 messages: a.json (from 2026-03-02 10:01 in ovens)."
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": discord(24)}, "24 of 24 messages are blank.*Message Content intent"),
        ({"a.csv": DISCORD_CSV + '"ann","2026-03-02T09:00:00Z","",""\n' * 12}, "12 of 13.*intent"),
        ({"a.json": discord(10, 9)}, "10 of 19 messages are blank.*intent"),
        ({f"{n}.json": discord(4, id=str(n)) for n in range(3)}, "12 of 12.*intent.*0.json"),
        ({"a.json": [generic(n, "", said="Hi") for n in range(12)]}, "does not read: said"),
        (x.messenger(*(x.messenger_message(n, "") for n in range(12))), "12 of 12"),
        (x.slack(*(x.slack_message(n, "") for n in range(12))), "no right to read the text"),
    ],
)
def test_a_mostly_blank_export_is_refused_with_the_cause(report, files, cause):
    with pytest.raises(InputError, match=cause):
        report(files)


@pytest.mark.parametrize(("blank", "spoken"), [(9, 0), (12, 12)])
def test_fewer_blanks_are_only_reported(report, blank, spoken):
    [entry] = report({"a.json": discord(blank, spoken)}).unread_in
    assert (entry.messages, entry.refusal) == (blank, "")


def test_a_blank_file_does_not_hold_up_its_folder(read):
    messages = read({"polls.json": discord(12, 1, id="51"), "talk.json": discord(1, 20)})
    assert [sum(m.content == text for m in messages) for text in ("Rye today?", "")] == [21, 1]
    assert "Left out the blank messages of polls.json. 12 of 13" in read.report.describe()


def test_posted_records_are_refused_like_a_file(workspace):
    with pytest.raises(InputError, match="does not read: said"):
        import_records(workspace, [generic(n, "", said="Hi") for n in range(12)])


def test_a_blank_never_replaces_a_text_and_a_text_fills_it_in(workspace, tmp_path):
    for spoken, expected in ((1, 1), (2, 2), (0, 2)):
        import_paths(workspace, [x.write(tmp_path / "in", {"a.json": discord(3 - spoken, spoken)})])
        assert [m.content for m in x.archived(workspace)].count("Rye today?") == expected


def test_a_text_that_a_blank_once_replaced_comes_back(read, monkeypatch):
    read({"a.json": discord(0, 1)})
    with monkeypatch.context() as patch:
        patch.setattr(Post, "is_blank", False)
        assert [message.content for message in read({"a.json": discord(1)})] == [""]
    assert [message.content for message in read({"a.json": discord(0, 1)})] == ["Rye today?"]


def test_messages_of_unknown_kinds_are_read_or_set_aside(read):
    events = [
        x.matrix_event(1, "Hi"),
        x.matrix_event(2, {"body": "Rye is off"}, "org.example.note"),
        x.matrix_event(3, {"body": "The poll has ended"}, "m.poll.end"),
    ]
    newer = x.discord(x.discord_message(1, "Rye is off", "99"), x.discord_message(2, "Up", "8"))
    notice = '<div class="message service"><div class="body">This message is not supported by '
    page = x.telegram_page().replace("</div></html>", f"{notice}this version</div></div></html>")
    messages = read({"a.json": x.matrix(*events), "b.json": newer, "messages.html": page})
    assert [message.content for message in messages] == ["Hi", "Rye is off"]
    assert read.report.set_aside == 2


def test_telegram_says_the_same_in_html_and_json(parse):
    picture = '<div class="pull_left forwarded userpic_wrap"><div class="initials">C</div></div>'
    name = '<div class="from_name">Cy <span class="date details">01.03.2026</span></div>'
    pairs = [
        (
            f'{picture}<div class="forwarded body">{name}<div class="text">Shut</div></div>',
            {"text": "Shut", "forwarded_from": "Cy"},
            "Forwarded from Cy: Shut",
        ),
        (
            f'<div class="forwarded body">{media("media_file", "a.md")}<p class="text">b</p></div>',
            {"text": "b", "forwarded_from": "Cy", "file": "", "file_name": "a.md"},
            "[attachment: a.md]\nForwarded from Cy: b",
        ),
        (
            media("media_photo", "Sticker", description="Not included", status="🥖, 21.7 KB"),
            {"media_type": "sticker", "sticker_emoji": "🥖"},
            "[attachment: 🥖]",
        ),
        (media("media_photo", "Sticker", status="900 B"), {"file": ""}, "[attachment]"),
        (
            media("media_venue", "Mill", description="1 Weir Lane"),
            {"place_name": "Mill", "address": "1 Weir Lane", "location_information": {}},
            "[attachment: Mill]\n1 Weir Lane",
        ),
        (
            media("media_invoice", "Flour", description="Two sacks", status="€9"),
            {"invoice_information": {"title": "Flour", "description": "Two sacks"}},
            "[attachment: Flour]\nTwo sacks",
        ),
        (media("media_contact", "Bo"), {"contact_information": {}}, "[attachment: contact]"),
    ]
    bodies, records, expected = zip(*pairs, strict=True)
    chat = x.telegram(*(x.telegram_message(n, "") | one for n, one in enumerate(records, 1)))
    for files in ({"messages.html": x.telegram_page(*bodies)}, {"result.json": chat}):
        assert tuple(post.content for post in parse(files)) == expected


def test_google_chat_keeps_tasks_events_and_meetings(parse):
    task = {"title": "Order rye", "description": "Two sacks"}
    event = {"title": "Bake", "start_time": {"timed": "9:00"}, "end_time": {"timed": "10:00"}}
    notes = [
        integration(tasks_data={"task_properties": task, "creation": {}}),
        integration(tasks_data={"task_properties": task | {"completed": True}}),
        integration(tasks_data={"task_properties": task, "completion_change": {}}),
        integration(calendar_event_data={"calendar_event": event}),
        {"annotations": [{"video_call_metadata": {"meeting_space": {"meeting_url": "https://m"}}}]},
        {"annotations": [{"url_metadata": {"image_url": "https://gif"}}]},
        integration(call_data={"call_status": "CALL_MISSED"}),
    ]
    posts = parse(x.google_chat(*(x.google_message(n, "", **one) for n, one in enumerate(notes))))
    assert [post.content for post in posts if post.kind == "message"] == [
        *(f"Task{news}: Order rye\nTwo sacks" for news in ("", " completed", " reopened")),
        *("Event: Bake (9:00 to 10:00)", "https://m", "[attachment]"),
    ]


def test_a_record_with_only_files_names_them(read, monkeypatch):
    record = {"ts": x.T, "content": "", "files": [{"url": "https://x.org/a.png?b"}, "c.pdf"]}
    with monkeypatch.context() as patch:
        patch.setattr("stack_pipeline.ingest.formats.generic.records._file_names", lambda _: [])
        [blank] = read({"a.json": [record]})
    [message] = read({"a.json": [record]})
    assert (message.key, message.content) == (blank.key, "[attachment: a.png]\n[attachment: c.pdf]")


def test_a_count_or_a_flag_is_not_the_name_of_a_file(parse):
    cells = ("0", "0.0", "False", "2", "true")
    rows = (f"2026-03-02 09:0{n},,{cell}\n" for n, cell in enumerate(cells))
    posts = parse({"a.csv": "time,text,attachments\n" + "".join(rows)})
    assert [post.content for post in posts] == ["", "", "", "[attachment]", "[attachment]"]


def test_a_bots_layout_and_a_lone_picture_are_read(parse):
    section = {"type": 9, "components": [{"type": 10, "content": "Oven is hot"}]}
    layout = [{"type": 17, "components": [section, {"type": 1, "components": [{"label": "Ok"}]}]}]
    picture = '<div class="message_inline_image"><a href="/a" title="loaf.jpg"><img></a></div>'
    files = {"a.json": x.discord(x.discord_message(1, "", components=layout))}
    posts = parse(files | x.zulip_archive(picture))
    assert [post.content for post in posts] == ["Oven is hot", "[attachment: loaf.jpg]"]
