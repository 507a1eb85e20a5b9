"""Teams from Graph, from the admin tool, from a backup script and from the browser extension."""

import json

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.store.archive import places
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import said
from stack_pipeline_tests.ingest.exports import teams_browser_message as browser

CHAT = {"id": "19:c", "topic": "Ovens", "chatType": "group", "createdDateTime": "2026-01-01"}


def user(own_id, name=None):
    return {"user": {"id": own_id, "displayName": name}}


def post(number, html, sender, **more):
    return x.teams_message(number, html, **{"from": sender}, **more)


def attached(kind, content, **more):
    return {"id": "1", "contentType": kind, "content": json.dumps(content)} | more


def test_an_announcement_begins_with_its_headline(parse):
    kind = "application/vnd.microsoft.teams.messaging-announcementBanner"
    banner = attached(kind, {"title": "Shut", "cardImageDetails": {"colorTheme": "teal"}})
    (one,) = parse(
        {"a.json": [x.teams_message(1, "Till May", subject="All", attachments=[banner])]}
    )
    assert one.content == "Shut\nAll\nTill May"


def test_people_are_named_by_their_ids_from_any_file(parse):
    original = {"originalMessageContent": "Rye", "originalMessageSender": user("b")}
    words = [{"id": n, "mentioned": user("e", word)} for n, word in enumerate(["Eve", "Elm"])]
    messages = [
        post(1, "", user("a", ""), attachments=[attached("forwardedMessageReference", original)]),
        post(2, '<at id="0"></at>', user("c"), mentions=[{"id": 0, "mentioned": user("a")}]),
        post(3, '<at id="0">Eve</at> <at id="1">Elm</at>', user("x1"), mentions=words),
        post(4, "hi", user("x2")),
        post(5, "yo", user("e")),
    ]
    files = {
        "teams/t/messages_t.json": messages,
        "users/a/messages_a.json": [post(6, "ok", user("a", "Ann"), chatId="19:d")],
        "users/usersList.json": [{"Id": "b", "UserId": None, "DisplayName": "Bo"}],
        "chat.json": CHAT | {"members": [{"userId": "c", "displayName": "Cy"}]},
    }
    assert said(parse(files)[:5]) == [
        ("Ann", "Forwarded from Bo: Rye"),
        ("Cy", "@Ann"),
        ("x1", "@Eve Elm"),
        ("x2", "hi"),
        ("Eve Elm", "yo"),
    ]


def test_a_chat_has_one_name_in_all_folders(parse):
    files = {
        "users/a/messages_a.json": [post(1, "hi", user("a", "Ann"))],
        "users/b/messages_b.json": [post(2, "yo", user("b", "Bo"))],
    }
    assert [one.conversation_name for one in parse(files)] == ["Ann, Bo"] * 2
    listed = parse(files | {"z/chats.json": {"value": [CHAT]}})
    assert [one.conversation_name for one in listed] == ["Ovens"] * 2


def test_one_file_for_each_message(read, workspace, tmp_path):
    files = {
        "19_c.json": CHAT | {"members": [{"userId": "a", "displayName": "Ann"}]},
        "19_c/msg_1.json": post(1, "hi", user("a")),
        "19_c/msg_2.json": post(2, "yo", user("b", "Bo")),
        "19_c/hosted_content_2_aW": f"created_at,author,content\n{x.T},Cy,code\n",
    }
    import_paths(workspace, [x.write(tmp_path / "export", files) / "19_c/msg_1.json"])
    messages = read(files)
    assert said(messages) == [("Ann", "hi"), ("Bo", "yo")]
    assert {one.conversation_name for one in messages} == {"Ovens"}
    assert (read.report.known, read.report.skipped_files) == (1, [])


def test_what_is_not_understood_is_named_or_set_aside(read):
    code = attached("application/vnd.microsoft.card.codesnippet", {"name": "a.py"})
    messages = [
        x.teams_message(1, "see", attachments=[attached("x/loop", {"agenda": "flour and salt"})]),
        x.teams_message(2, "", summary="two words"),
        x.teams_message(3, "", attachments=[code]),
        x.teams_message(4, "words", messageType="unknownFutureValue"),
        x.teams_message(5, "<systemEventMessage/>", messageType="unknownFutureValue"),
    ]
    odd = [
        browser(6, "see", attachments=[{"kind": "poll", "ask": "Rye?"}]),
        browser(7, "", note="a"),
    ]
    texts = [one.content for one in read({"a.json": messages, "b.json": x.teams_browser(*odd)})]
    assert texts == ["see", "", "[attachment: a.py]", "see", ""]
    assert [(one.messages, set(one.fields)) for one in read.report.unread_in] == [
        (2, {"attachments.content.agenda", "attachments.contentType", "summary"}),
        (2, {"attachments.ask", "attachments.kind", "note"}),
    ]
    assert read.report.set_aside == 1


FILE = [{"label": "a.pdf", "href": "https://x.org/a.pdf"}]
PREVIEWS = [
    {"kind": "preview", "label": "x.org", "metaText": "A site"},
    {"kind": "preview", "label": "CI", "metaText": "Build is red"},
]
AS_JSON = [
    browser(0, "@Bo is the\noven hot?", subject="Rye", reactions=[{"count": 2}]),
    browser(1, "Ann added Bo", "[system]"),
    browser(2, "", "Bo", forwarded={"originalAuthor": "Cy", "originalText": "Note: at six"}),
    browser(3, "", attachments=FILE),
    browser(4, "Yes", "Bo", edited=True, replyTo={"id": browser(0, "")["id"], "text": "@Bo"}),
    browser(5, "https://x.org", attachments=PREVIEWS),
    browser(6, "", deleted=True),
]
AS_CSV = [
    browser(0, "'@Bo is the\noven hot?", subject="Rye", reactions_json='[{"count": 2}]'),
    AS_JSON[1],
    browser(2, "", "Bo", forwarded="Cy: Note: at six"),
    browser(3, "[file: a.pdf]", attachments_json=json.dumps(FILE)),
    browser(4, "Yes", "Bo", edited="true", reply_to="Ann: @Bo is the oven…"),
    browser(5, "https://x.org", attachments_json=json.dumps(PREVIEWS)),
    browser(6, "", deleted="true"),
]
BROWSER = {
    "json": {"a.json": x.teams_browser(*AS_JSON)},
    "json without an id": {"a.json": x.teams_browser(*AS_JSON, conversationId=None)},
    "csv": {"TeamsExport_Ovens_2026-03-02_10-00-00 (1).csv": x.teams_csv(*AS_CSV)},
    "csv among many": {"Ovens/messages.csv": x.teams_csv(*AS_CSV)},
}


@pytest.mark.parametrize("files", BROWSER.values(), ids=BROWSER)
def test_the_browser_extension(parse, files):
    first, _, _, reply, _, deleted = messages = parse(files)
    assert said(messages[:5]) == [
        ("Ann", "Rye\n@Bo is the\noven hot?"),
        ("Bo", "Forwarded from Cy: Note: at six"),
        ("Ann", "[attachment: a.pdf]"),
        ("Bo", "Yes"),
        ("Ann", "https://x.org\nBuild is red"),
    ]
    assert (first.conversation_name, first.reactions, deleted.kind) == ("Ovens", 2, "deletion")
    assert (reply.reply_to, reply.edited_at) == (first.id, "2026-03-02T09:04:00")


def test_the_extensions_tables_are_kept_once(parse):
    tables = [[["Rye", "2"]], {"rows": [["Oats"]]}]
    (one,) = parse({"a.json": x.teams_browser(browser(0, "Oats", tables=tables, system="false"))})
    assert one.content == "Oats\n| Rye | 2 |\n| --- | --- |"


def test_a_channels_threads_in_the_extension(parse):
    root, alone = browser(0, "Rye?"), browser(1, "Hi")
    posts = [root, alone | {"threadId": alone["id"]}, browser(2, "Yes", threadId=root["id"])]
    first, second, reply = parse({"a.json": x.teams_browser(*posts)})
    assert (first.thread_id, reply.thread_id) == (first.id, first.id)
    assert not hasattr(second, "thread_id")


def test_the_first_csv_escapes_line_feeds_and_a_spreadsheet_spoils_ids_and_dates(parse):
    header = "ID;Author;Timestamp;Text;Edited;System;Reactions JSON;Attachments JSON\n"
    rows = "".join(f"1,77E+12;Ann;03/02/26 09:0{n};a\\nb;FALSE;FALSE;;\n" for n in (0, 1))
    with pytest.raises(InputError, match="date-order"):
        parse({"a.csv": header + rows})
    first, second = parse({"a.csv": header + rows}, date_order="mdy")
    assert (first.content, first.created_at.month, first.key != second.key) == ("a\nb", 3, True)


@pytest.mark.parametrize("other", ["graph", "json"])
def test_a_csv_joins_the_chat_that_has_its_messages(parse, other):
    one = browser(1, "hi")
    sources = {
        "graph": [x.teams_message(1, "hi", id=one["id"], chatId="19:o@thread.v2")],
        "json": x.teams_browser(one),
    }
    files = {"a.csv": x.teams_csv(one), "b.json": sources[other]}
    own, known, unrelated = parse(files | {"c.csv": x.teams_csv(one | {"author": "Bo"})})
    assert own.key == known.key != unrelated.key
    assert known.id == f"teams-19:o@thread.v2-{one['id']}"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (BROWSER["json"], [True]),
        (BROWSER["csv"], [True]),
        ({"a.json": x.teams_browser(*AS_JSON, conversationId="19:o@thread.tacv2")}, []),
    ],
)
def test_the_extensions_chats_are_private_and_its_channels_unstated(
    read, workspace, files, expected
):
    own_id = read(files)[0].conversation_id
    with workspace.database.read() as connection:
        assert list(places.load_privacy(connection, [own_id]).values()) == expected
