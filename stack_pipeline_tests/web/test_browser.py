"""The app in a real browser."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from stack_pipeline.core import ids
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import SAMPLE, analyse, record
from stack_pipeline_tests.web.serving import DATABASE, DAY, key_of, listening

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH (apt install chromium)")
expect.set_options(timeout=15_000)

TANGLED_DAY = "/days?day=2026-03-02&channel=general"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_app(browser):
    """A page on a workspace. Script errors, policy breaches and outside requests fail it."""
    trouble = []

    def start(workspace, **options):
        address = cleanup.enter_context(listening(workspace))
        context = cleanup.enter_context(browser.new_context(base_url=address, **options))

        def block(route):
            trouble.append(route.request.url)
            route.abort()

        context.route(re.compile(f"^(?!{re.escape(address)}/)"), block)
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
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
        carried.items.add(new File([text], "sample.jsonl"));
        return carried;
    }"""
    carried = page.evaluate_handle(carry, SAMPLE.read_text(encoding="utf-8"))
    page.dispatch_event("h1", "drop", {"dataTransfer": carried})
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("link", name="Up to date")).to_be_visible(timeout=120_000)
    expect(page.locator(".story .cite").first).to_be_visible()
    assert Workspace(workspace.root).settings.timezone == "Europe/Lisbon"
    page.get_by_role("button", name="Mark as read").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("You are all caught up")


def test_a_citation_leads_to_its_message_and_on_to_the_original(open_app, threads):
    page = open_app(threads, viewport={"width": 390, "height": 600})
    page.goto("/decisions")
    page.locator(".cite").first.click()
    cited = page.locator(".message:target")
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
    page.get_by_role("button", name="Undo").click()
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
    addresses = ["/", "/topics", "/stacks", "/decisions", "/corrections", f"/search?q=oven{markup}"]
    for address in (*addresses, "/days", f"/stacks/{stack}"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("<img src=x")
        expect(page.locator("main :is(img, script, style, [href^=javascript])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    expect(page.locator(".chat").first).to_have_text(texts[0])
