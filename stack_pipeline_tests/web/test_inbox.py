"""Catch up as an inbox: periods, marks, ticks, and each reader's own."""

import random
import re
from html import unescape

import pytest

from stack_pipeline.services import reading
from stack_pipeline.services.digest import build_digest
from stack_pipeline.store.archive import forgetting
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.readers import markings
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.claude_stand_in import StandIn
from stack_pipeline_tests.scribe import RETOLD, Scribe
from stack_pipeline_tests.services.told import Said, tell
from stack_pipeline_tests.web.serving import (
    CHAT,
    DATABASE,
    DAY,
    PRINTER,
    QUIZ,
    TOKEN,
    answer_to,
    guest_of,
    key_of,
    words_of,
)


def mark(client, address="/", stack=""):
    """Presses Mark as read on a page, as a browser would."""
    forms = re.findall(
        r'action="(/read(?:\?[^"]*)?)".*?name="arrival" value="(\d+)".*?name="stack" value="(\w*)"',
        client.get(address).text,
        re.DOTALL,
    )
    action, arrival, _ = next(form for form in forms if form[2] == stack)
    return client.post(unescape(action), data={"arrival": arrival, "stack": stack})


def undo(client, page):
    number = re.search(r'name="number" value="(\d+)"', page.text)[1]
    return client.post("/read/undo", data={"number": number})


def stacks_on(page):
    return list(dict.fromkeys(re.findall(r'href="/stacks/(\w+)/new', page.text)))


@pytest.mark.parametrize(
    ("address", "stack", "left"),
    [
        ("/", "", "You are all caught up"),
        ("/", DATABASE, "4 messages in 2 stacks"),
        ("/?since=2026-03-06", "", "6 messages in 2 stacks"),
        ("/?since=2026-03-02&until=2026-03-02", "", "3 messages in 2 stacks"),
        ("/?conversation=general", "", "2 messages in 1 stack"),
        ("/?until=2026-03-02&conversation=general", DATABASE, "5 messages in 3 stacks"),
    ],
)
def test_marking_covers_what_was_shown_and_can_be_undone(client, address, stack, left):
    marked = mark(client, address, stack)
    assert left in words_of(marked)
    assert f"{len(CHAT)} messages in 3 stacks" in words_of(undo(client, marked))


def test_an_old_page_cannot_undo_a_later_marking(client):
    first = mark(client, stack=DATABASE)
    mark(client, stack=QUIZ)
    assert "can no longer be undone" in words_of(undo(client, first), 422)
    assert stacks_on(client.get("/")) == [PRINTER]


def test_a_second_undo_does_not_take_back_the_next_marking(client):
    first = mark(client, stack=DATABASE)
    undo(client, first)
    mark(client, stack=QUIZ)
    assert "can no longer be undone" in words_of(undo(client, first), 422)
    assert QUIZ not in stacks_on(client.get("/"))


def test_a_first_marking_does_not_make_all_history_unread(workspace):
    tell(workspace, *(Said(f"s{day}.1", f"The news of day {day}", day=day) for day in range(12)))
    reading.mark_shown(workspace, "ann", 12, "last", stack_id="s9")
    assert build_digest(workspace, "last", mark_of="ann").message_count == 6


def test_unread_is_exactly_what_was_never_marked(workspace):
    rng = random.Random(0)
    chat = [
        Said(f"{rng.choice('abcd')}.{n}", "some words", day=rng.randrange(5)) for n in range(30)
    ]
    tell(workspace, *chat)
    with workspace.database.read() as connection:
        stored = fetch_messages(connection, [key_of(one.id) for one in chat]).values()
    arrival = {message.id: message.arrival for message in stored}
    unread = set(arrival.values())
    for _ in range(12):
        day, stack, through = rng.randrange(5), rng.choice([None, *"abcd"]), rng.randint(15, 30)
        when = f"2026-03-0{2 + day}"
        number = reading.mark_shown(workspace, "ann", through, when, when, stack_id=stack)
        if number and rng.random() < 0.3:
            reading.unmark(workspace, "ann", number)
        else:
            shown = (one for one in chat if one.day == day and stack in (None, one.stack))
            unread -= {arrival[one.id] for one in shown if arrival[one.id] <= through}
        with workspace.database.read() as connection:
            left = markings.unread(connection, "ann")
        assert {one for one in arrival.values() if one in left} == unread
    assert 0 < len(unread) < len(chat)


def test_a_stack_that_was_read_comes_back_at_what_is_new(client, threads):
    mark(client, stack=DATABASE)
    later = record("db9", 5 * DAY, "The Postgres migration starts tonight.", thread_root_id="db1")
    analyse(threads, [later])
    page = client.get("/")
    assert "Continuing" in words_of(page)
    opened = client.get(unescape(re.search(f'"(/stacks/{DATABASE}/new[^"]*)', page.text)[1]))
    assert re.search(r"New from here ann .{0,30} The Postgres migration starts", words_of(opened))


def test_behind_one_token_each_reader_has_their_own(threads, stacks):
    with guest_of(threads) as client:

        def sign_in(name):
            client.post("/sign-out")
            return client.post("/sign-in", data={"token": TOKEN, "name": name})

        sign_in("ANN")
        mark(client, stack=QUIZ)
        client.post("/following", data={"stack": DATABASE, "choice": "mute"})
        client.post("/decide", data={"text": "Should we buy a second oven?"})
        for stranger in ("bob", ""):
            assert {DATABASE, QUIZ} <= set(stacks_on(sign_in(stranger)))
            assert "second oven" not in client.get("/decide").text
            mark(client)
        assert stacks_on(sign_in("ann")) == [PRINTER]
        assert "second oven" in client.get("/decide").text
    hers = stacks("digest", "--since", "last", "--for", "Ann", "--json").json
    assert (hers["message_count"], hers["left_out"]["muted"]) == (6, 1)
    assert stacks("digest", "--since", "last", "--for", "Ann", "--json").json["message_count"] == 0
    assert stacks("digest", "--since", "last", "--json").json["message_count"] == len(CHAT)


def test_what_a_guest_missed_goes_by_their_own_mark(threads):
    with guest_of(threads) as client:
        question = "What did I miss?"
        unread = answer_to(client, question)
        assert "Postgres" in words_of(unread) and 'role="alert"' not in unread.text
        mark(client, stack=DATABASE)
        assert "Postgres" not in words_of(answer_to(client, question))


def test_giving_a_name_keeps_ones_place(client):
    mark(client, stack=QUIZ)
    assert QUIZ not in stacks_on(client.post("/reader", data={"name": "dan"}))


def test_a_followed_stack_comes_first_however_slight(workspace):
    big = [Said(f"big{n}.1", f"We decided on oven {n}", "decision", 0.9) for n in range(30)]
    tell(workspace, *big, Said("cake1", "There is cake in the kitchen"))
    assert "cake" not in [line.stack_id for line in build_digest(workspace).lines]
    reading.choose_stack(workspace, "ana", "cake", "follow")
    assert build_digest(workspace, reader="Ana").topics[0].stack_id == "cake"
    assert "cake" not in [line.stack_id for line in build_digest(workspace).lines]


@pytest.mark.parametrize(
    ("kind", "name", "closed"),
    [("action", "actions", "done"), ("open_question", "questions", "answered")],
)
@pytest.mark.parametrize("verdict", ["done", "wrong"])
def test_a_tick_counts_in_every_door(workspace, empty_client, stacks, kind, name, closed, verdict):
    said = Said("oven2", "Mend the oven door before Friday?", kind)
    tell(workspace, Said("oven1", "The oven door is broken again", "key_point"), said)

    def statuses():
        points = empty_client.get("/api/discussions/oven").json()["points"]
        digest = build_digest(workspace, reader="Ana")
        told = [one.point for one in (*digest.for_reader, *digest.lines)]
        return {
            "stack": [point["status"] for point in points if point["kind"] == kind],
            "open in the digest": any((p.kind, p.status) == (kind, "current") for p in told),
            "API": empty_client.get(f"/api/{name}").json()["total"],
            "command": [one["status"] for one in stacks(name, "--all", "--json").json],
        }

    before, tick = statuses(), {"key": key_of("oven2"), "kind": kind}
    assert list(before.values()) == [["current"], True, 1, ["current"]]
    empty_client.post("/ticks", data=tick | {"verdict": verdict})
    left = [closed] if verdict == "done" else []
    assert list(statuses().values()) == [left, False, 0, left]
    assert f"About oven {said.text}" in words_of(empty_client.get("/corrections"))
    empty_client.post("/ticks", data=tick)
    assert statuses() == before


def test_ticks_and_choices_outlast_a_full_run_and_go_with_a_forgotten_person(client, threads):
    client.post("/reader", data={"name": "cat"})
    client.post("/ticks", data={"key": key_of("db4"), "kind": "action", "verdict": "done"})
    client.post("/following", data={"stack": DATABASE, "choice": "follow"})
    analyse(threads, full=True)
    assert "Ticked off, says cat" in words_of(client.get("/corrections"))
    assert DATABASE in client.get("/following").text
    with threads.database.write() as connection:
        forgetting.erase(connection, forgetting.Subject("person", "Cat (she/her)"), ())
    assert "Ticked off Reopen" in words_of(client.get("/corrections"))
    assert DATABASE not in client.get("/following").text


def test_all_that_waits_for_a_reader_can_be_opened(workspace, empty_client):
    asked = [Said(f"ask{n}.1", f"@Bo please check shelf {n}.", day=n // 20) for n in range(45)]
    tell(workspace, Said("hello1", "Good morning", author="Bo"), *asked)
    page = empty_client.post("/reader", data={"name": "bo"})
    assert "And 40 earlier" in words_of(page)
    address = unescape(re.search(r'href="(/mentions[^"]*)', page.text)[1])
    pages = "".join(empty_client.get(f"{address}&page={number}").text for number in (1, 2))
    assert re.findall(r"shelf (\d+)", pages) == [str(n) for n in reversed(range(45))]


def test_each_announcement_has_its_own_heading_and_its_label(workspace, empty_client):
    news = ("The shop is shut on Monday.", "Wages come a day early in May.")
    said = (Said(f"s{n}x", text, "announcement", 0.9) for n, text in enumerate(news))
    tell(workspace, *said)
    page = empty_client.get("/")
    assert page.text.count('class="card story"') == 2
    assert all(f"Announced {text} Ana, 2 Mar" in words_of(page) for text in news)


def test_a_bad_period_is_explained_beside_the_form(client):
    for address in ("/", "/actions"):
        page = words_of(client.get(f"{address}?since=2026-03-05&until=2026-03-01"), 422)
        assert "ends (2026-03-01) before it begins" in page
        assert "Dates and channels" in page


def test_a_list_names_the_days_of_its_period(client):
    week = re.search(r'href="([^"]+)">7 days', client.get("/actions").text)[1]
    assert "since 28 Feb 2026 Actions" in words_of(client.get(week))
    assert "since" not in words_of(client.get("/actions?since=last"))


def test_the_written_version_is_paid_for_by_a_button_and_never_by_a_page(workspace, empty_client):
    tell(workspace, Said("db1", "We go with Postgres for the orders.", "decision"))
    with StandIn(Scribe()) as model:
        writer = {"provider": "openai", "base_url": f"{model.url}/v1", "model": "small"}
        empty_client.post("/settings/writer", data=writer)
        model.requests.clear()  # of the trial
        assert "Write it up" in words_of(empty_client.get("/"))
        assert not model.requests
        empty_client.post("/written")
        written = words_of(empty_client.get("/"))
        assert re.search(f"Written by small.* {RETOLD}We go with Postgres", written)
        assert "Said" not in written
        quoted = words_of(empty_client.get("/?quoted=1"))
        assert "We go with Postgres" in quoted and RETOLD not in quoted
        assert len(model.requests) == 2


def test_a_readers_action_can_be_ticked_off_beside_the_written_version(workspace, empty_client):
    tell(workspace, Said("shop1", "I'll order flour.", "action", owner="Ana"))
    with StandIn(Scribe()) as model:
        writer = {"provider": "openai", "base_url": f"{model.url}/v1", "model": "small"}
        empty_client.post("/settings/writer", data=writer)
        empty_client.post("/reader", data={"name": "ana"})
        page = empty_client.post("/written")
    assert f"{RETOLD}I'll order flour." in words_of(page)
    assert page.text.count('value="done"') == 1
