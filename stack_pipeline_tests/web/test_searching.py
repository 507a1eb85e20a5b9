import re
from html import unescape

import pytest

from stack_pipeline.web.pages.stack import PAGE_MESSAGES
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.web.serving import client_of, key_of, words_of


def link_to(page, label):
    return unescape(re.search(f'href="([^"]+)"[^>]*>{label}<', page.text)[1])


def test_a_long_stack_opens_at_its_first_match_and_leads_on_to_the_next(workspace):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    matches = [PAGE_MESSAGES + n for n in (20, 21, 22, 23, PAGE_MESSAGES + 5)]
    text = "**Thermal** <b>labels</b> & [more](https://example.com/thermal), lot {}"
    lines = [text.format(n) if n in matches else f"Batch {n} is baked" for n in range(230)]
    analyse(workspace, [record(f"m{n}", n, s, thread_root_id="m0") for n, s in enumerate(lines)])
    with client_of(workspace) as client:
        results = client.get("/search?q=thermla&person=ann")
        assert "Showing results for thermal" in words_of(results)
        assert client.get("/api/search?q=thermla").headers["x-corrected-query"] == "thermal"
        page = client.get(link_to(results, "2 more messages"))
        assert (page.url.params["page"], page.url.fragment) == ("2", f"m{key_of('m120')}")
        assert page.text.count('class="message found"') == 4
        assert "<strong><mark>Thermal</mark></strong> &lt;b&gt;labels&lt;/b&gt; &amp; " in page.text
        assert 'href="https://example.com/thermal"' in page.text
        onward = re.findall(r'href="([^"]+)">Next match', page.text)[-1]
        for address in (unescape(onward), page.url.path + link_to(page, "3")):
            assert "Match 5 of 5" in words_of(client.get(address))
        cited = re.search(r'class="cite" href="([^"]+)"', results.text)[1]
        assert "<mark>" in client.get(unescape(cited)).text
        assert "<mark>" not in client.get(page.url.path + "?page=2").text


@pytest.mark.parametrize("path", ["/search", "/", "/decisions"])
def test_a_long_year_is_explained_and_stays_in_its_form(client, path):
    page = client.get(path, params={"since": "20260-03-02", "until": "2026-03-09"})
    assert "“20260-03-02” is not a date" in words_of(page, 422)
    for name, value in page.url.params.items():
        assert re.search(f'type="date"[^>]* name="{name}" value="{value}"', page.text)


@pytest.mark.parametrize(
    ("kept", "bad", "cause"),
    [
        ("/days?channel=general", "day=20260-03-02", "“20260-03-02” is not a date"),
        ("/topics?span=14", "until=2026-02-30", "“2026-02-30” is not a date"),
        ("/search?q=thermal", "page=two", "“two” is not a whole number"),
        ("/stacks?title=a", "page=0", "“0” is too small. The least is 1"),
        ("/topics?bots=1", "span=999999999", "“999999999” is too large"),
        ("/days?day=2026-03-02", "by=colour", "The field “by” cannot have that value"),
    ],
)
def test_a_bad_field_is_explained_on_its_page_which_keeps_the_others(client, kept, bad, cause):
    page = client.get(f"{kept}&{bad}")
    assert cause in words_of(page) and page.url.raw_path.decode() == kept


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("/settings/writer/preview", {"provider": "none", "since": "20260-03-02"}, "is not a date"),
        (
            "/settings/writer",
            {"provider": "ollama", "context_tokens": "5"},
            "The least is 8,000",
        ),
        ("/analysis", {"max_cost": "-1"}, "“-1” is too small. The least is 0"),
    ],
)
def test_a_bad_date_or_number_leads_back_to_its_form(client, path, form, cause):
    page = client.post(path, data=form, headers={"referer": "http://localhost:8000/settings"})
    assert cause in words_of(page) and page.url.path == "/settings"
