import json
import re
from html import unescape
from urllib.parse import urljoin

from stack_pipeline.core import ids
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.web import limits
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.web.serving import (
    CHAT,
    DATABASE,
    DAY,
    PRINTER,
    QUIZ,
    answer_to,
    key_of,
    words_of,
)


def messages_on(page):
    return [int(key) for key in re.findall(r'id="m(\d+)"', page.text)]


def landing(client, address):
    """Follows a link, and checks that its anchor is on the page."""
    target = client.get(address, follow_redirects=False).headers["location"]
    page = client.get(target)
    assert f'id="{target.partition("#")[2]}"' in page.text
    return page


def test_every_link_leads_somewhere(client):
    seen, waiting = set(), ["/"]
    while waiting:
        address = waiting.pop()
        page = client.get(address)
        assert page.status_code == 200, address
        for link in re.findall(r'(?:href|src)="([/?][^"#]*)', page.text):
            target = urljoin(str(page.url), unescape(link))
            shape = re.sub(r"(=[^&]*|\d{6,})", "", target)  # one of each kind is enough
            if shape not in seen:
                seen.add(shape)
                waiting.append(target)
    assert len(seen) > 30


def test_every_page_of_an_empty_workspace_answers(empty_client):
    assert re.search("Drop an export here.* connect Slack", words_of(empty_client.get("/")))
    lists = ("/decisions", "/mentions", "/following", "/corrections", "/import/set-aside")
    for address in ("/days", "/topics", "/stacks", "/search?q=a", "/decide", "/settings", *lists):
        assert empty_client.get(address).status_code == 200
    assert "Not found" in words_of(answer_to(empty_client, "Who won?"))


def test_what_arrives_after_the_page_was_shown_stays_unread(client, threads):
    shown = client.get("/")
    assert f"{len(CHAT)} messages in 3 stacks" in words_of(shown)
    analyse(threads, [record("new", 4 * DAY + 9000, "The oven in the bakery is broken.")])

    def mark_read(page):
        arrival = re.search(r'name="arrival" value="([^"]+)"', page.text)[1]
        return client.post("/read", data={"arrival": arrival})

    rest = mark_read(shown)
    assert "1 message in 1 stack" in words_of(rest)
    assert "all caught up" in words_of(mark_read(rest))
    assert "Postgres" in words_of(client.get("/?since=2026-03-01"))


def test_a_reader_sees_their_own_actions(client):
    page = words_of(client.post("/reader", data={"name": "bob"}))
    assert re.search(r"For bob .{0,60} Action I'll write the Postgres migration plan", page)
    assert "For bob" not in words_of(client.post("/reader", data={"name": ""}))


def test_a_stack_shows_its_account_reasons_and_originals(client):
    page = client.get(f"/stacks/{DATABASE}")
    said = words_of(page)
    assert "Decisions we move the billing database to Postgres in April" in said
    assert said.index("Monday 2 March 2026") < said.index("Tuesday 3 March 2026")
    assert 'href="https://chat.example/db3"' in page.text
    for stored in client.get(f"/api/discussions/{DATABASE}").json()["messages"]:
        assert f"In this stack: {stored['stack_reason']}" in said
        assert f"In this unit: {stored['unit_reason']}" in said


def test_a_decision_that_another_stack_reversed_is_struck_out(client, threads):
    text = "Decision: we reverse the billing move to Postgres in April, it is cancelled."
    analyse(threads, [record("undo", 8 * DAY, text, conversation_name="board")])
    for address in ("/decisions", f"/stacks/{DATABASE}"):
        page = client.get(address)
        assert page.text.count('class="quotation superseded"') == 1
        assert f"/messages/{key_of('undo', 'board')}" in page.text
    [old] = client.get("/api/decisions?offset=1").json()["decisions"]
    assert (old["status"], old["closed_by"]) == ("superseded", "undo")


def test_a_long_stack_is_paged_and_links_find_their_page(client, threads):
    many = [
        record(f"t{n}", (9 + n // 210) * DAY + n // 3, f"line {n}", thread_root_id="t0")
        for n in range(250)
    ]
    analyse(threads, many)
    keys, stack = [key_of(one["id"]) for one in many], f"/stacks/{ids.stack_id(key_of('t0'))}"
    pages = [messages_on(client.get(f"{stack}?page={number}")) for number in (1, 2, 3, 99)]
    assert pages == [keys[:100], keys[100:200], keys[200:], keys[200:]]
    for key in (keys[99], keys[100], keys[199], keys[200]):
        landing(client, f"/messages/{key}")
        landing(client, f"/messages/{key}/channel")
    assert messages_on(landing(client, f"{stack}/2026-03-12")) == keys[200:]


def test_a_day_shows_the_log_in_order_with_a_number_for_each_conversation(client):
    page = client.get("/days?day=2026-03-02&channel=general")
    assert messages_on(page) == [key_of(name) for name in ("db1", "ink1", "db2", "ink2", "db3")]
    assert re.findall(r"Conversation (\d): dim", page.text) == list("12121")
    assert "Episode" in words_of(page)
    focused = client.get(f"/days?day=2026-03-02&channel=general&focus={PRINTER}")
    assert re.findall(r'class="row c\d( dim)?"', focused.text) == [" dim", "", " dim", "", " dim"]


def test_a_day_without_messages_gives_the_nearest(client):
    page = words_of(client.get("/days?day=2026-03-06&channel=general"))
    assert "Tuesday 3 March 2026" in page
    assert "no messages on 6 Mar 2026" in page


def test_channels_are_listed_with_bots_last_and_next_stays_in_one(client, threads):
    analyse(threads, [record("ci", 9 * DAY, conversation_name="builds", is_bot=True)])
    listed = words_of(client.get("/days"))
    assert re.search(r"social.* 2 messages 2 people.* general 6 messages.* builds bots", listed)
    assert 'rel="next"' not in client.get("/days?day=2026-03-03&channel=general").text
    assert "1 stack from bots left out" in words_of(client.get("/topics"))
    assert ids.stack_id(key_of("ci", "builds")) in client.get("/topics?bots=1").text


def test_days_and_times_are_in_the_zone_of_the_workspace(client, threads):
    threads.change_settings({"timezone": "Pacific/Honolulu"})
    analyse(threads, CHAT)
    page = words_of(landing(client, f"/messages/{key_of('db1')}/channel"))
    assert "Sunday 1 March 2026" in page
    assert "23:00" in page


def test_a_message_can_be_read_before_it_is_analysed(client, threads):
    long = "word " * limits.SHOWN_CHARACTERS + "<b>the end</b>"
    import_records(threads, [record("raw", 9 * DAY, long)])
    page = words_of(client.get(f"/messages/{key_of('raw')}"))
    assert "not been analysed yet" in page
    assert "the end" not in page
    whole = client.get(f"/messages/{key_of('raw')}/text")
    assert (whole.text, whole.headers["content-type"]) == (long, "text/plain; charset=utf-8")


def test_links_to_a_merged_stack_still_work(client):
    choices = client.get(f"/corrections/destination?stack={PRINTER}")
    assert set(re.findall(r'name="into" value="(\w+)"', choices.text)) == {DATABASE, QUIZ}
    client.post("/corrections", data={"kind": "merge", "stack_id": PRINTER, "into": QUIZ})
    assert client.get(f"/stacks/{PRINTER}").url.path == f"/stacks/{QUIZ}"
    assert landing(client, f"/messages/{key_of('ink2')}").url.path == f"/stacks/{QUIZ}"


def test_a_unit_is_moved_and_put_back(client):
    unit = ids.unit_id(key_of("ink1"))
    moved = client.post("/corrections", data={"kind": "move", "unit_id": unit, "into": QUIZ})
    assert moved.url.path == f"/stacks/{QUIZ}"
    assert "you put it here" in words_of(moved)
    assert client.post("/corrections/1/undo").url.path == f"/stacks/{PRINTER}"


def test_a_muted_stack_leaves_the_lists_until_it_is_unmuted(client):
    def shown():
        return [DATABASE in client.get(address).text for address in ("/", "/topics", "/decisions")]

    client.post("/corrections", data={"kind": "mute", "stack_id": DATABASE})
    assert shown() == [False] * 3
    unmute = re.search(r'action="([^"]+)"><button>Unmute', client.get(f"/stacks/{DATABASE}").text)
    client.post(unmute[1])
    assert shown() == [True] * 3


def test_search_marks_its_words_and_explains_a_bad_filter(client):
    found = client.get("/search?q=thermal&person=&since=&until=")
    assert "<mark>thermal</mark>" in found.text
    assert f"/messages/{key_of('ink2')}?q=thermal" in found.text
    assert "Nobody named" in words_of(client.get("/search?q=thermal&person=zed"), 404)


def test_an_answer_links_its_citations(client):
    page = answer_to(client, "Why does the label printer print blank labels?")
    assert f'<a class="footnote" href="/messages/{key_of("ink1")}">' in page.text


def test_a_decision_goes_from_question_to_advice_to_closed(client):
    unclear = client.post("/decide", data={"text": "hello"})
    assert ">hello</textarea>" in unclear.text
    asked = client.post("/decide", data={"text": "Should we move billing to Postgres?"})
    assert "how would you handle this yourself" in words_of(asked)
    to = asked.url.params["id"]
    advised = client.post("/decide", data={"text": "I would keep the old server", "to": to})
    assert f"/messages/{key_of('db3')}" in advised.text
    assert "Closed" in words_of(client.post("/decide", data={"text": "Thanks", "to": to}))
    assert "A new condition" in words_of(client.post("/decide/reopen", data={"to": to}))
    assert "Your own approach" in words_of(client.post("/decide/undo", data={"to": to}))
    other = client.post("/decide", data={"text": "Tea", "kind": "question"})
    assert other.url.params["id"] != to


def test_an_upload_says_what_came_of_it(client):
    def upload(content):
        return client.post("/import", files={"files": ("chat.json", content)})

    assert f"0 new messages, {len(CHAT)} already known" in words_of(upload(json.dumps(CHAT)))
    assert "chat.json: it is empty" in words_of(upload(""), 422).replace("Chat", "chat")


def test_broken_settings_are_explained_until_they_are_mended(client, threads):
    threads.settings_file.write_text("timezone = ")
    assert "not valid TOML" in words_of(client.get("/"), 422)
    threads.settings_file.write_text('engine = "rules"')
    assert "Up to date" in words_of(client.get("/"))
