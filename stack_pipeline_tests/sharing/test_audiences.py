"""Nothing private and no secret reaches a post, a model, MCP, `digests/` or a guest unasked."""

import asyncio
import json
import re
from datetime import date
from html import unescape

import pytest
from mcp import Client

from stack_pipeline.mcp.server import build_server
from stack_pipeline.services.delivery.files import write_digests
from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.claude_answers import purpose_of
from stack_pipeline_tests.claude_stand_in import minimal
from stack_pipeline_tests.scribe import RETOLD, Scribe
from stack_pipeline_tests.services.delivery.hook import Hook
from stack_pipeline_tests.sharing.tangled import (
    BOARD,
    CHAT,
    DAY,
    GENERAL,
    PHRASE,
    PRIVATE,
    SECRETS,
    leaks,
)
from stack_pipeline_tests.web.serving import client_of, guest_of, key_of, words_of

QUERIES = ("office Leeds", "delivery vans", "staging database password", "backup key", "plan")
SINCE = "2026-03-01"


def messages_of(workspace):
    return {row["id"]: row for row in EXPORTS["messages"].rows(workspace)}


def through_the_app(client, workspace):
    """Every page that links lead to, and every answer of the API, given all the archive's ids."""
    rows = messages_of(workspace).values()
    stacks = {row["stack_id"] for row in rows}
    waiting = [
        *("/", "/settings", "/corrections", "/decide?id=d1", "/import/set-aside", "/analysis"),
        *(f"/search?q={query}" for query in QUERIES),
        *(f"/api/search?q={query}" for query in QUERIES),
        *(f"/messages/{key_of(r['id'], r['conversation_id'])}/text" for r in rows),
        *(f"/api/discussions/{stack}" for stack in stacks),
        *(f"/stacks/{stack}" for stack in stacks),
        *(f"/stacks/{stack}/matches?since={SINCE}" for stack in stacks),
        *(f"/api/{name}" for name in ("discussions", "decisions", "actions", "questions")),
        *(
            "/api/corrections",
            f"/api/digest?since={SINCE}&for=Bob",
            "/api/search?conversation=room",
        ),
    ]
    client.post("/reader", data={"name": "Bob"})
    seen, kinds, texts = set(waiting), set(), []
    while waiting:
        page = client.get(waiting.pop())
        assert page.status_code < 500, page.text
        texts.append(page.text)
        for link in map(unescape, re.findall(r'href="(/[^"#]*)', texts[-1])):
            kind = re.sub(r"(?<==)[^&]*|(?<=/messages/)\d+|/\d{4}-.*", "", link)
            if link not in seen and (kind not in kinds or "channel=" in link):
                seen.add(link), kinds.add(kind), waiting.append(link)
    for query in QUERIES:
        texts.append(client.post("/api/ask", json={"question": f"What of the {query}?"}).text)
    for text in ("new question: Should we move the office?", "I would move the office in June."):
        texts.append(client.post("/api/decide", json={"user": "bob", "text": text}).text)
    return "\n".join(texts)


def through_mcp(workspace):
    async def session():
        calls = [("digest", {"since": SINCE, "person": "Bob"}), ("search", {"person": "Zebede"})]
        calls += [(name, {}) for name in ("decisions", "actions", "questions")]
        calls += [(name, {"limit": 100}) for name in ("messages", "channels", "people")]
        calls += [("search", {"query": query}) for query in QUERIES]
        calls += [("stack", {"id": row["stack_id"]}) for row in messages_of(workspace).values()]
        async with Client(build_server(workspace.root)) as client:
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    return "\n".join(asyncio.run(session()))


def through_files(workspace):
    workspace.digests.mkdir()
    (workspace.digests / f"{SINCE}.html").touch()
    return "\n".join(path.read_text() for path in write_digests(workspace, date(2026, 3, 9)))


def through_guests(workspace):
    with guest_of(workspace) as client:
        return through_the_app(client, workspace)


def logs_of(workspace):
    return "\n".join(path.read_text() for path in workspace.logs.iterdir())


DOORS = {"mcp": through_mcp, "digests": through_files, "guests": through_guests}


@pytest.mark.parametrize("who", DOORS)
def test_by_default_they_get_public_chat_with_secrets_masked(tangled, who):
    text = DOORS[who](tangled)
    assert leaks(text) == []
    assert all(word in text for word in ("Leeds in June", "delivery vans", "secret"))


@pytest.mark.parametrize("who", ["mcp", "digests"])
def test_the_owner_allows_one_conversation_or_all_and_secrets_stay_masked(tangled, stacks, who):
    def read():
        for file in tangled.digests.glob("*"):
            file.unlink()
        tangled.digests.exists() and tangled.digests.rmdir()
        return DOORS[who](Workspace(tangled.root))

    stacks("sharing", "allow", who, "boardroom")
    assert leaks(read(), ("merger", "payrise", *SECRETS)) == ["merger"]
    stacks("sharing", "allow", who, "--all")
    assert leaks(read(), ("merger", "payrise", *SECRETS)) == ["merger", "payrise"]
    stacks("sharing", "revoke", who, "--all")
    assert leaks(read()) == []


def test_the_owner_sees_everything(tangled, stacks):
    with client_of(tangled, token="correct-horse-battery") as client:
        assert leaks(through_the_app(client, tangled)) == [*PRIVATE, *SECRETS]
    assert leaks(stacks("export", "messages").out) == [*PRIVATE, *SECRETS]


def test_a_post_holds_no_secret(tangled, stacks, monkeypatch):
    with Hook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        stacks("recipients", "add", "mattermost", "--secret-env", "HOOK", "--weekly", "monday")
        stacks("digest", "--post")
    assert leaks(stacks("digest", "--since", SINCE).out, SECRETS)
    assert leaks(hook.text) == [] and "secret" in hook.text and "Leeds in June" in hook.text


def test_a_writer_gets_nothing_private_and_the_owner_still_reads_it(tangled, stacks, model):
    model.answer = minimal
    assert "withheld" in stacks("config", "writer.provider", "anthropic").err
    stacks("digest", "--written", "--since", SINCE)
    for query in QUERIES:
        stacks("ask", f"What of the {query}?")
    for turn in ("What if we move the office later?", "summarise"):
        assert stacks("decide", turn, "--user", "ann").status == 0
    sent = json.dumps(model.requests) + logs_of(tangled)
    assert leaks(sent) == [] and "Leeds in June" in sent and "[secret]" in sent

    answer = stacks("ask", "When does Bob get the payrise?", "--json").json
    assert answer["message_ids"][0] == "pay2" and "private" in answer["note"]
    stacks("sharing", "allow", "model", "--all")
    stacks("ask", "When does Bob get the payrise?")
    assert "payrise in April" in json.dumps(model.requests[-1])


def test_a_written_digest_quotes_what_the_model_may_not_see(tangled, stacks, model):
    model.answer = Scribe()
    stacks("config", "writer.provider", "anthropic")
    text = stacks("digest", "--written", "--since", SINCE).out
    text = " ".join(text.split())
    assert all(part in text for part in (f"{RETOLD}Decision: we", "payrise in April", "are quoted"))
    only_private = stacks("digest", "--written", "--since", SINCE, "--conversation", "boardroom")
    assert "stacks sharing allow model" in only_private.err and len(model.requests) == 2


def test_nothing_private_reaches_a_writers_runs_or_its_checks(workspace, model):
    model.answer = Scribe()
    writer = {"provider": "anthropic", "since": SINCE}
    workspace.change_settings({"engine": "rules", "writer": writer})
    decisions = [
        ("Decision: billing moves to Postgres for the Globex merger.", BOARD),
        (f"Decision: billing moves to Postgres in April. The password is {PHRASE}.", GENERAL),
        ("Decision: the billing database stays off Postgres after all.", GENERAL),
    ]
    later = [
        record(f"l{n}", (5 + n) * DAY, text, f"person {n}", thread_root_id=f"l{n}", **place)
        for n, (text, place) in enumerate(decisions)
    ]
    analyse(workspace, [*CHAT, *later])
    assert written_digest(workspace, build_digest(workspace, SINCE)).written_by
    assert {"summaries", "check", "closings", "digest"} <= set(map(purpose_of, model.requests))
    sent = json.dumps(model.requests) + logs_of(workspace)
    assert leaks(sent) == [] and "[secret]" in sent


def test_what_a_writer_wrote_of_private_chat_or_had_removed_reaches_no_guest(tangled, model):
    model.answer = Scribe(doubts="merger papers|payrise in April")
    writer = {"provider": "anthropic", "since": SINCE}
    tangled.change_settings({"writer": writer, "sharing.model.private": True})
    tangled.save_settings()
    analyse(tangled)
    assert written_digest(tangled, build_digest(tangled)).written_by
    stacks = [messages_of(tangled)[id]["stack_id"] for id in ("office1", "vans1")]
    pages = ["/", "/decisions", "/api/digest?written=true", *(f"/stacks/{id}" for id in stacks)]
    with client_of(tangled) as owner, guest_of(tangled) as guest:
        assert re.search("The check removed .*merger papers", words_of(owner.get(pages[-2])))
        read = " ".join(words_of(guest.get(page)) for page in pages)
    assert "Leeds in June" in read and leaks(read + through_mcp(tangled)) == []


@pytest.mark.parametrize("is_analysed", [False, True])
def test_the_claude_engine_is_sent_nothing_private(tangled, model, is_analysed):
    """The corrections that put private and public messages in one stack are in force."""
    tangled.change_settings({"engine": "claude", "claude.review": "all"})
    loose = [
        record(f"l{n}", 200_000 + 900 * n, one["content"], **BOARD)
        for n, one in enumerate(CHAT[:6])
    ]
    if is_analysed:
        analyse(tangled)
    assert analyse(tangled, loose).status == "completed"
    sent = json.dumps(model.requests) + logs_of(tangled)
    assert leaks(sent) == [] and "delivery vans" in sent and "[secret]" in sent
    assert all(row["stack_id"] for row in messages_of(tangled).values())
    assert "payrise" in json.dumps(list(EXPORTS["stacks"].rows(tangled)), default=str)

    if not is_analysed:
        tangled.change_settings({"sharing.model.private": True})
        analyse(tangled, full=True)
        assert leaks(json.dumps(model.requests), ("merger", *SECRETS)) == ["merger"]


def test_a_guest_cannot_open_a_conversation_or_correct_what_they_do_not_see(tangled):
    plan = messages_of(tangled)["plan1"]
    with guest_of(tangled) as client:
        forged = record("x1", 0, "Hello there", conversation_name="boardroom", is_private=False)
        assert client.post("/api/messages", json=forged).json()["new"] == 1
        for change in (
            {"kind": "mute", "stack_id": plan["stack_id"]},
            {"kind": "move", "unit_id": plan["unit_id"]},
        ):
            assert client.post("/api/corrections", json=change).status_code == 404
        assert client.delete("/api/corrections/1").status_code == 404
        allow = {"who": "guests", "everything": "true"}
        assert client.post("/settings/sharing/allow", data=allow).status_code == 403
        office = {"kind": "mute", "stack_id": messages_of(tangled)["office1"]["stack_id"]}
        made = client.post("/api/corrections", json=office)
        assert made.status_code == 201
        assert leaks(made.text + client.get("/channels").text) == []


def test_the_owner_allows_and_revokes_in_the_app_and_guests_follow_at_once(tangled):
    with client_of(tangled) as owner, guest_of(tangled) as guest:
        owner.post("/settings/sharing/allow", data={"who": "guests", "conversation": "boardroom"})
        assert "boardroom" in guest.get("/channels").text
        owner.post("/settings/sharing/revoke", data={"who": "guests"})
        assert "boardroom" not in guest.get("/channels").text


def test_a_guest_who_takes_the_owners_name_does_not_get_their_dialogues(tangled):
    with client_of(tangled) as owner, guest_of(tangled) as guest:
        turn = {"user": "ann", "to": "d1", "text": "What if we wait?"}
        assert owner.post("/api/decide", json=turn).status_code == 200
        assert guest.post("/api/decide", json=turn).status_code == 404


def test_posted_messages_are_private_if_the_object_around_them_says_so(tangled):
    said = record("x1", 0, "The merger is off", conversation_name="lawyers")
    with client_of(tangled) as owner, guest_of(tangled) as guest:
        owner.post("/api/messages", json={"is_private": True, "messages": [said]})
        assert "lawyers" in owner.get("/channels").text
        assert "lawyers" not in guest.get("/channels").text


def test_a_guest_is_not_told_where_the_digest_is_posted(tangled, stacks, monkeypatch):
    monkeypatch.setenv("BOT", "xoxb-1")
    stacks(
        "recipients",
        "add",
        "slack",
        "--secret-env",
        "BOT",
        "--to",
        "#upstairs",
        "--url",
        "http://127.0.0.1:9",
    )
    with client_of(tangled) as owner, guest_of(tangled) as guest:
        assert "upstairs" in owner.get("/settings").text
        assert "upstairs" not in guest.get("/settings").text
