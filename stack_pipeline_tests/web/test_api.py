import json

import pytest

from stack_pipeline.ingest.importing import import_inbox, inbox_files
from stack_pipeline.web import limits
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.web.serving import CHAT, DATABASE, DAY, PRINTER, QUIZ


def listed(client, **filters):
    page = client.get("/api/discussions", params=filters).json()
    return [discussion["id"] for discussion in page["discussions"]]


def test_discussions_are_paged_the_latest_first(client):
    assert listed(client) == [QUIZ, DATABASE, PRINTER]
    page = client.get("/api/discussions?limit=1&offset=1").json()
    assert [one["id"] for one in page.pop("discussions")] == [DATABASE]
    assert page == {"total": 3, "limit": 1, "offset": 1}
    assert listed(client, offset=3) == []


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"since": "2026-03-03"}, [QUIZ, DATABASE]),
        ({"until": "2026-03-02"}, [DATABASE, PRINTER]),
        ({"since": "2026-03-04", "until": "2026-03-05"}, []),
        ({"conversation": "social/fun & games"}, [QUIZ]),
        ({"person": "cat"}, [QUIZ, PRINTER]),
        ({"person": "cat", "conversation": "general"}, [PRINTER]),
        ({"title": "LABEL"}, [PRINTER]),
        ({"title": "%' OR true --"}, []),
    ],
)
def test_discussions_are_filtered(client, filters, expected):
    assert listed(client, **filters) == expected


def test_a_discussion_is_what_the_command_line_shows(client, stacks):
    found, shown = (
        client.get(f"/api/discussions/{DATABASE}").json(),
        stacks("show", DATABASE, "--json"),
    )
    assert found == shown.json | {"active": False, "limit": 500, "offset": 0}
    assert [message["id"] for message in found["messages"]] == ["db1", "db2", "db3", "db4"]
    assert client.get(f"/api/discussions/{QUIZ}").json()["active"]


def test_the_messages_of_a_discussion_are_paged(client):
    found = client.get(f"/api/discussions/{DATABASE}?limit=2&offset=1").json()
    assert [message["id"] for message in found["messages"]] == ["db2", "db3"]
    assert found["message_count"] == 4


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/api/discussions/printer", 404, "no stack"),
        ("/api/discussions?limit=0", 422, "limit"),
        ("/api/discussions?offset=99999999999999999999", 422, "offset"),
        ("/api/discussions?since=soon", 422, "since"),
        ("/api/discussions/analyze/preview?mode=half", 422, "mode"),
        ("/api/digest?since=whenever", 422, "whenever"),
        ("/api/nothing", 404, "Not Found"),
    ],
)
def test_a_bad_request_gets_one_line(client, address, status, cause):
    response = client.get(address)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_the_decision_log_cites_its_messages(client):
    log = client.get("/api/decisions").json()
    [decision] = log["decisions"]
    assert (decision["stack_id"], decision["message_ids"][0], log["total"]) == (DATABASE, "db3", 1)
    assert client.get("/api/decisions?since=2026-03-03").json()["total"] == 0


def test_search_and_ask_answer_as_their_commands_do(client, stacks):
    hits = client.get("/api/search?q=blank labels").json()
    assert hits == stacks("search", "blank labels", "--json").json
    assert hits[0]["stack_id"] == PRINTER
    question = "Where does the billing database move?"
    answer = client.post("/api/ask", json={"question": question}).json()
    assert answer == stacks("ask", question, "--json").json


def test_marking_as_read_empties_the_digest(client):
    digest = client.get("/api/digest?since=last").json()
    assert digest["message_count"] == len(CHAT)
    assert client.post("/api/digest/read", json={"until": digest["until"]}).status_code == 422
    assert client.get("/api/digest?since=last").json()["message_count"] == len(CHAT)
    assert client.post("/api/digest/read").status_code == 204
    assert client.get("/api/digest?since=last").json()["message_count"] == 0


def test_a_merged_stack_still_answers_and_can_be_restored(client):
    made = client.post(
        "/api/corrections", json={"kind": "merge", "stack_id": PRINTER, "into": QUIZ}
    )
    assert made.status_code == 201
    merged = client.get(f"/api/discussions/{PRINTER}").json()
    assert (merged["id"], merged["message_count"]) == (QUIZ, 4)
    assert client.get("/api/corrections").json() == [made.json()]
    assert client.delete(f"/api/corrections/{made.json()['id']}").status_code == 204
    assert client.get(f"/api/discussions/{PRINTER}").json()["id"] == PRINTER


def test_corrections_survive_a_full_run(client, threads):
    client.post("/api/corrections", json={"kind": "rename", "stack_id": QUIZ, "title": "Trivia"})
    client.post("/api/corrections", json={"kind": "mute", "stack_id": PRINTER})
    analyse(threads, full=True)
    assert listed(client, title="Trivia") == [QUIZ]
    assert PRINTER not in listed(client)
    assert PRINTER in listed(client, include_muted=True)


@pytest.mark.parametrize(
    ("wanted", "status"),
    [
        ({"kind": "mute", "stack_id": "printer"}, 404),  # words of a title are no id
        ({"kind": "mute"}, 422),
        ({"kind": "merge", "stack_id": QUIZ}, 422),
        ({"kind": "merge", "stack_id": QUIZ, "into": QUIZ}, 422),
        ({"kind": "rename", "stack_id": QUIZ, "title": " "}, 422),
        ({"kind": "move", "unit_id": "unone"}, 404),
    ],
)
def test_a_bad_correction_changes_nothing(client, wanted, status):
    assert client.post("/api/corrections", json=wanted).status_code == status
    assert client.get("/api/corrections").json() == []


ONE, TWO = record("n1", 5 * DAY), record("n2", 5 * DAY + 1)


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (json.dumps(ONE), 1),
        (json.dumps([ONE, TWO]), 2),
        (json.dumps({"messages": [ONE, TWO]}), 2),
        (f"{json.dumps(ONE)}\n{json.dumps(TWO)}\n", 2),
        ("[]", 0),
    ],
)
def test_posted_messages_are_added_once(empty_client, body, count):
    as_curl_sends_it = {"content-type": "application/x-www-form-urlencoded"}
    first, again = (
        empty_client.post("/api/messages", content=body, headers=as_curl_sends_it) for _ in range(2)
    )
    assert (first.status_code, first.json()["new"]) == (200, count)
    assert (again.json()["new"], again.json()["known"]) == (0, count)


def test_an_unusable_record_is_counted(empty_client):
    outcome = empty_client.post(
        "/api/messages", json=[ONE, {"id": "n3", "content": "when?"}]
    ).json()
    assert (outcome["new"], outcome["set_aside"]) == (1, 1)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"7",
        b"[1]",
        b"\xff\xfe",
        b"[" * 50_000,
        b'{"created_at": "\\ud800"}',
        b"9" * 9000,
    ],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_without_messages_is_refused(client, body):
    assert client.post("/api/messages", content=body).status_code == 422


def test_messages_and_uploads_wait_in_the_inbox_while_another_writes(client, threads):
    with threads.writing():
        posted = client.post("/api/messages", json=ONE)
        uploaded = client.post("/api/uploads", files={"files": ("two.json", json.dumps([TWO]))})
        refused = client.post("/api/messages", json={"content": "no time"})
    assert (posted.status_code, uploaded.status_code, refused.status_code) == (202, 202, 422)
    assert posted.json()["queued"]
    assert client.get("/api/discussions/analyze/preview").json()["inbox_files"] == 2
    assert import_inbox(threads).new == 2


@pytest.mark.parametrize("name", ["../../../out.json", "..\\out.json", "..", "é" * 400 + ".json"])
def test_the_name_of_an_upload_is_never_a_path(empty_client, workspace, name):
    response = empty_client.post("/api/uploads", files={"files": (name, json.dumps([ONE]))})
    assert response.json()["new"] == 1
    assert not list(workspace.root.parent.rglob("*.json"))


def test_a_bad_upload_is_named_as_the_user_knows_it_and_stores_nothing(empty_client, workspace):
    photo = {"files": ("photo.png", b"\x89PNG\0\0\0")}
    response = empty_client.post("/api/uploads", files=photo, data={"timezone": "Asia/Tokyo"})
    assert response.status_code == 422
    assert response.json()["detail"].startswith("photo.png: ")
    assert not inbox_files(workspace)
    empty_client.post("/api/messages", json=ONE)
    assert not workspace.settings_file.exists()


@pytest.mark.parametrize(
    ("address", "limit"),
    [
        ("/api/ask", limits.BODY_BYTES),
        ("/api/messages", limits.MESSAGES_BYTES),
        ("/api/uploads", limits.UPLOAD_BYTES),
        ("/import", limits.UPLOAD_BYTES),
    ],
)
def test_a_body_past_its_limit_is_refused_unread(empty_client, address, limit):
    def status(size):
        claimed = {"content-length": str(size), "content-type": "application/json"}
        return empty_client.post(address, content=b"{}", headers=claimed).status_code

    assert (status(limit), status(limit + 1)) == (422, 413)


def test_a_body_of_unstated_length_is_limited_too(empty_client):
    chunks = (b" " * 1_000_000 for _ in range(11))
    assert empty_client.post("/api/messages", content=chunks).status_code == 413
