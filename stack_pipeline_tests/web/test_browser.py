"""The app in a real browser."""

import json
import os
import re
import shutil
from contextlib import ExitStack, suppress
from threading import Semaphore
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from stack_pipeline.core import ids
from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.app import create_app
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.claude_stand_in import StandIn
from stack_pipeline_tests.scribe import Scribe, answering, citing, looking
from stack_pipeline_tests.services.told import Said, tell
from stack_pipeline_tests.web.serving import CHAT, DATABASE, DAY, TOKEN, key_of, listening

_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser")  # The first costs least.
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH (apt install chromium)")
expect.set_options(timeout=15_000)

TANGLED_DAY = "/days?day=2026-03-02&channel=general"
PHONE = {"width": 390, "height": 700}


def follow(page, control):
    """Clicks it, and waits until the page that it leads to has loaded."""
    page.wait_for_load_state()  # Or this page's own loading could pass for the next one's.
    with page.expect_navigation():
        control.click()


def press(page, name):
    follow(page, page.get_by_role("button", name=name, exact=True).first)


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("#files").set_input_files(file)


def many_actions(workspace, count=20):
    things = (f"shelf {n} in aisle {n * 7}" for n in range(count))
    said = (
        Said(f"s{n}.1", f"I will mend {one}.", "action", day=n * 4) for n, one in enumerate(things)
    )
    tell(workspace, *said)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Chromium has an allocator of its own, and is not to get the one that `.ci/run` loads.
        own = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        yield playwright.chromium.launch(executable_path=CHROMIUM, env=own)


@pytest.fixture(scope="module")
def server():
    """One for all the tests. Each gives it its own `app`."""
    shared = SimpleNamespace()

    async def current(scope, receive, send):
        await shared.app(scope, receive, send)

    with listening(current) as shared.address:
        yield shared


@pytest.fixture
def open_app(browser, server):
    """A page on a workspace. Script errors, policy breaches and outside requests fail it."""
    trouble = []

    def start(workspace, token=None, failing="none", **options):
        address, server.app = server.address, create_app(workspace.root, token)
        cleanup.callback(server.app.state.site.launcher.stop)
        context = cleanup.enter_context(browser.new_context(base_url=address, **options))

        def block(route):
            trouble.append(route.request.url)
            route.abort()

        context.route(re.compile(f"^(?!{re.escape(address)}/)"), block)
        if token is None:
            key = server.app.state.access.owner_key
            context.request.get("/", params={"token": key}, max_redirects=0)
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

        def note(line):
            if line.type == "error" and not line.location["url"].endswith(failing):
                trouble.append(line.text)

        page.on("console", note)
        return page

    with ExitStack() as cleanup:
        yield start
    assert trouble == []


def test_a_dropped_export_becomes_a_digest(open_app, workspace):
    page = open_app(workspace, timezone_id="Europe/Lisbon")
    page.goto("/")
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Lisbon")
    carry = """text => {
        const carried = new DataTransfer();
        carried.items.add(new File([text], "chat.json"));
        return carried;
    }"""
    carried = page.evaluate_handle(carry, json.dumps(CHAT))
    page.dispatch_event("h1", "drop", {"dataTransfer": carried})
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("link", name="Up to date")).to_be_visible(timeout=120_000)
    expect(page.get_by_role("status")).to_contain_text(f"{len(CHAT)} new messages")
    expect(page.locator(".story .cite").first).to_be_visible()
    assert Workspace(workspace.root).settings.timezone == "Europe/Lisbon"
    press(page, "Mark as read")
    expect(page.get_by_role("heading", level=1)).to_have_text("You are all caught up")


def test_a_citation_leads_to_its_message_and_on_to_the_original(open_app, threads):
    page = open_app(threads, viewport={"width": 390, "height": 600})
    page.goto("/search?q=April")
    follow(page, page.locator(f".cite[href*='{key_of('db3')}?']"))
    cited = page.locator(".message:target")
    expect(cited.locator("mark")).to_have_text("April")
    expect(cited).to_contain_text("we move the billing database to Postgres")
    expect(cited).to_be_in_viewport()
    original = cited.get_by_role("link", name="Original")
    expect(original).to_have_attribute("href", "https://chat.example/db3")
    expect(cited.locator(".reason")).to_be_hidden()
    page.get_by_text("Why is this here?").first.click()
    expect(cited.locator(".reason")).to_be_visible()


def test_a_correction_is_made_and_undone(open_app, threads):
    page = open_app(threads)
    page.goto(f"/stacks/{DATABASE}")
    heading = page.get_by_role("heading", level=1)
    before = heading.inner_text()
    page.get_by_role("textbox", name="Title").fill("Goodbye, old server")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("Goodbye, old server")
    page.goto("/corrections")
    follow(page, page.get_by_role("link", name="Goodbye, old server"))
    page.go_back()
    press(page, "Undo")
    expect(heading).to_have_text(before)


def test_clicking_a_conversation_dims_the_rest(open_app, threads):
    page = open_app(threads)
    page.goto(TANGLED_DAY)
    page.get_by_text("The printer needs thermal labels").click()
    expect(page.locator(".row:not(.dim) .author")).to_have_text(["cat", "dan"])
    expect(page.locator(".row .said").first).to_have_css("opacity", "0.25")
    page.keyboard.press("Escape")
    expect(page.locator(".dim")).to_have_count(0)


def test_it_works_from_the_keyboard(open_app, threads):
    page = open_app(threads)
    page.goto(TANGLED_DAY)
    for key in ("Tab", "Enter", "j", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".row:not(.dim) .author")).to_have_text(["cat", "dan"])
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("billing jk\n")
    expect(page.locator(".entries")).to_contain_text("Postgres")
    for key in ("/", "Escape", "j"):
        page.keyboard.press(key)
    expect(page.locator(".entries h2 a").first).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("billing jk")


def test_a_key_counts_as_soon_as_there_is_something_to_see(open_app, threads):
    page = open_app(threads)
    page.add_init_script("""new MutationObserver((_, observer) => {
        if (!document.querySelector("[data-step]")) return;
        observer.disconnect();
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "j", bubbles: true }));
    }).observe(document, { childList: true, subtree: true })""")
    page.goto("/search?q=billing")
    expect(page.locator(".entries h2 a").first).to_be_focused()


def test_html_and_script_in_chat_stay_text(open_app, threads):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'>"
    texts = [
        f"Decision: we ship the oven {markup} today.",
        "[click](javascript:alert(3)) ![pixel](http://tracker.invalid/p.png) <style>*{color:red}",
        f"```\n</code></pre>{markup}\n```\n" + "unbroken" * 80,
    ]
    hostile = {"author": markup, "conversation_name": markup, "url": "javascript:alert(4)"}
    records = [
        record(f"x{n}", 9 * DAY + n, text, thread_root_id="x0", **hostile)
        for n, text in enumerate(texts)
    ]
    analyse(threads, records)
    stack = ids.stack_id(key_of("x0", markup))
    # On a narrow phone, and with the policy off: escaping must hold by itself.
    page = open_app(threads, viewport={"width": 360, "height": 700}, bypass_csp=True)
    renamed = json.dumps({"kind": "rename", "stack_id": stack, "title": markup[:45]})
    headers = {"content-type": "application/json"}
    assert page.request.post("/api/corrections", data=renamed, headers=headers).ok
    addresses = ["/", "/topics", "/stacks", "/channels", "/corrections", f"/search?q=oven{markup}"]
    for address in (*addresses, "/days?day=2026-03-11", f"/stacks/{stack}"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("<img src=x")
        expect(page.locator("main :is(img, script, style, [href^=javascript])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    expect(page.locator(".chat").first).to_have_text(texts[0])


def test_a_period_and_channels_are_kept_by_every_link_and_form(open_app, threads):
    page = open_app(threads)
    page.goto("/")
    page.get_by_text("Dates and channels").click()
    page.get_by_label("From").fill("2026-03-02")
    page.get_by_label("To", exact=True).fill("2026-03-02")
    page.get_by_label("general").check()
    press(page, "Apply")
    chosen = page.url
    page.get_by_label("Your name in the chat").fill("Bob")
    for button in ("Show", "Follow", "Mark as read", "Undo", "Mark as read"):
        press(page, button)
        assert page.url == chosen
    expect(page.locator(".lede")).to_contain_text("5 messages in 2 stacks")
    follow(page, page.get_by_role("link", name="Open actions", exact=True))
    expect(page).to_have_url(re.compile("since=2026-03-02&until=2026-03-02&conversation=general"))
    page.go_back()
    page.get_by_role("link", name="Unread").click()
    expect(page.locator(".lede")).to_contain_text("1 message in 1 stack")
    page.locator(".story h2 a").click()
    expect(page.locator("#new + .message")).to_contain_text("migration plan")


def test_ticking_off_and_the_keys_keep_the_readers_place(open_app, workspace):
    many_actions(workspace)
    page = open_app(workspace)
    page.goto("/actions")
    tenth = page.locator("article").nth(10)
    tenth.evaluate("card => card.scrollIntoView()")
    for _ in range(2):
        page.keyboard.press("j")
    expect(page.locator(".cite:focus")).to_be_in_viewport()
    done = tenth.get_by_role("button", name="Done")
    done.hover()  # Or the click itself may scroll, depending on the fonts.
    top = page.evaluate("scrollY")
    follow(page, done)
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(page.locator(".lede")).to_contain_text("19 open actions")
    assert page.evaluate("scrollY") == top > 1000
    press(page, "Undo")
    expect(page.locator(".lede")).to_contain_text("20 open actions")


@pytest.mark.parametrize("has_script", [True, False])
def test_research_shows_its_steps_and_then_the_answer(open_app, threads, monkeypatch, has_script):
    threads.change_settings({"writer.provider": "anthropic"})
    threads.save_settings()
    page, may_reply = open_app(threads, java_script_enabled=has_script), Semaphore(0)
    answer = answering(citing("needs thermal labels", "The roll is the wrong paper."))
    replies = iter([lambda body: looking({"words": "thermal"}), answer] * 2)
    with StandIn(
        Scribe(ask=lambda body: may_reply.acquire(timeout=30) and next(replies)(body))
    ) as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        page.goto("/ask")
        for count, question in enumerate(("Why are the labels blank?", "Are you sure?"), 1):
            page.get_by_label("Question").fill(question)
            press(page, "Ask")
            may_reply.release()
            expect(page.get_by_role("status")).to_contain_text("Searching for “thermal”")
            may_reply.release()
            expect(page.get_by_label("Answer")).to_have_count(count)
    follow(page, page.get_by_role("link", name="New question"))
    expect(page.get_by_label("Answer")).to_have_count(0)


def test_back_never_sends_a_form_again(open_app, threads):
    page, sent = open_app(threads), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.goto("/ask")
    page.get_by_label("Question").fill("   ")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("question")
    page.get_by_label("Question").fill("Why does the label printer print blank labels?")
    press(page, "Ask")
    follow(page, page.locator("a.footnote").first)
    page.go_back()
    expect(page.get_by_label("Answer")).to_contain_text("labels")
    page.goto("/decide")
    page.get_by_label("Your question").fill("  ")
    press(page, "Begin")
    page.goto("/topics")
    page.go_back()
    expect(page.get_by_role("alert")).to_be_visible()
    assert len(sent) == 3


def test_signing_in_goes_on_to_the_page_that_was_wanted(open_app, threads):
    page, wanted = open_app(threads, token=TOKEN), f"/stacks/{DATABASE}?page=1"

    def sign_in():
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        expect(page).to_have_url(wanted)

    page.goto(wanted)
    sign_in()
    page.context.clear_cookies(name=re.compile("stacks_session"))
    press(page, "Follow")
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has ended")
    sign_in()
    page.get_by_text("More", exact=True).click()
    press(page, "Sign out")
    page.goto("/")
    expect(page).to_have_url("/sign-in")


def test_the_owners_link_is_one_click_even_from_another_site(open_app, threads, server):
    page = open_app(threads, token=TOKEN)
    link = f"{server.address}/?token={server.app.state.access.owner_key}"
    page.set_content(f'<a href="{link}">In a web terminal</a>')
    follow(page, page.get_by_role("link"))
    expect(page).to_have_url("/")
    page.goto("/settings")
    expect(page.get_by_label("Provider")).to_be_enabled()


@pytest.mark.parametrize("has_script", [True, False])
def test_a_webhook_is_pasted_beside_its_steps(open_app, threads, has_script):
    page = open_app(threads, java_script_enabled=has_script)
    page.goto("/settings")

    def add(address, is_open=False):
        if not is_open:
            page.get_by_text("Add a place to post to").click()
            page.locator("#delivery summary", has_text="Discord").click()
        expect(page.get_by_text("Press Copy Webhook URL").locator("visible=true")).to_have_count(1)
        field = page.locator("#delivery input:visible")
        expect(field).to_have_value("")  # and it is the only one
        field.fill(address)
        press(page, "Add")

    add("not-an-address")
    expect(page.get_by_role("alert")).to_contain_text("must be an http(s) address")
    add("http://127.0.0.1:9/never-posted-to", is_open=has_script)
    expect(page.locator("#delivery .facts")).to_contain_text("secret pasted")
    assert "never-posted-to" not in page.content()


def test_during_a_run_a_correction_waits_and_a_lost_server_is_noticed(open_app, threads):
    page = open_app(threads, failing="/status")
    with threads.writing(), Run(threads, full=True):
        page.goto(f"/stacks/{DATABASE}")
        page.get_by_role("textbox", name="Title").fill("Goodbye, old server")
        press(page, "Rename")
        expect(page.get_by_role("alert")).to_contain_text("try again")
        expect(page.get_by_role("alert")).not_to_contain_text("stacks status")
        expect(page.get_by_role("textbox", name="Title")).to_have_value("Goodbye, old server")
        page.goto("/")
        page.route("**/status", lambda route: route.abort())
        expect(page.get_by_role("status")).to_contain_text("The server does not answer")
        page.unroute("**/status")
        expect(page.get_by_role("status")).to_contain_text("the run goes on")


def test_a_stopped_run_leaves_room_for_the_navigation(open_app, threads):
    with suppress(KeyboardInterrupt), threads.writing(), Run(threads, full=True):
        raise KeyboardInterrupt
    page = open_app(threads, viewport={"width": 1000, "height": 700})
    page.request.post("/reader", form={"name": "Wolfgang Amadeus"})
    page.goto("/")
    expect(page.get_by_role("link", name="Last run stopped")).to_be_visible()
    assert page.get_by_label("Main").evaluate("nav => nav.scrollWidth == nav.clientWidth")


def test_on_a_phone_controls_are_near_the_top_and_bars_are_wide(open_app, workspace):
    many_actions(workspace)
    page = open_app(workspace, viewport=PHONE)
    page.goto("/")
    expect(page.get_by_label("Your name in the chat")).to_be_in_viewport()
    page.goto("/stacks/s3")
    for name in ("Follow", "Rename", "Mute for everyone"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport()
    page.goto("/days?day=2026-03-06")
    before, after = (page.locator(f"[rel={way}]").bounding_box() for way in ("prev", "next"))
    assert before["y"] == after["y"]
    page.goto("/topics")
    assert page.locator("rect:visible").first.bounding_box()["width"] > 8
    follow(page, page.get_by_role("link", name="2 weeks"))
    follow(page, page.get_by_role("link", name="Earlier"))
    page.get_by_role("link", name="All", exact=True).click()
    expect(page.locator(".eyebrow")).to_have_text("2 Mar – 17 May 2026")


def test_an_ambiguous_date_is_asked_about_and_claude_keeps_to_its_cap(
    open_app, workspace, monkeypatch
):
    workspace.change_settings({"engine": "claude", "sharing.model.private": True})
    workspace.save_settings()
    with StandIn() as claude:
        for name, value in claude.environment.items():
            monkeypatch.setenv(name, value)
        page = open_app(workspace)
        page.goto("/")
        page.get_by_label("Time zone").select_option("Asia/Tokyo")
        lines = (f"03/04/2026, 10:0{n} - {m['author']}: {m['content']}" for n, m in enumerate(CHAT))
        upload(page, "WhatsApp Chat with Bakery.txt", "\n".join(lines))
        expect(page.get_by_role("heading", level=1)).to_have_text("3 April or 4 March?")
        press(page, "4 March")
        expect(page.locator(".figures")).to_contain_text("$")
        page.get_by_label("Stop before it costs more").fill("0.0001")
        press(page, "Start the run")
        expect(page.locator(".notice.bad")).to_contain_text("cap of", timeout=120_000)
        assert not claude.requests
        press(page, "Start")
        press(page, "Start the run")
        expect(page.locator(".eyebrow")).to_have_text("Wednesday 4 March 2026", timeout=120_000)
        assert claude.requests
    assert Workspace(workspace.root).settings.timezone == "Asia/Tokyo"
