"""Points whose kind is only possible, through every door."""

import asyncio

import duckdb
import pytest
from mcp import Client

from stack_pipeline.mcp.server import build_server
from stack_pipeline.services.digest import list_points
from stack_pipeline.services.feedback import mark_point
from stack_pipeline.store.sharing import seen_by
from stack_pipeline_tests.services.told import Said, tell
from stack_pipeline_tests.web.serving import client_of, words_of


@pytest.fixture
def bakery(workspace):
    tell(
        workspace,
        Said("a.0", "We open at six", "decision"),
        Said("a.1", "Rye sounds fine to me", "decision", to="a.0", is_sure=False),
        Said("a.2", "I'll order flour", "action", owner="Ana"),
        Said("a.3", "I could fix the sign, password: hunter2xyz", "action", is_sure=False),
        Said("b.0", "I may oil the mixer", "action", is_sure=False),
        Said("b.1", "The mixer is oiled", "outcome", closes="b.0"),
    )
    return workspace


@pytest.fixture
def listed(bakery, stacks):
    return lambda *words: [row["message_ids"][0] for row in stacks(*words, "--json").json]


def possible_key(workspace, kind):
    [one] = list_points(workspace, kind, possible=True).points
    return one.point.citations[0].key


def test_they_are_listed_apart_and_on_request(listed, stacks):
    assert (listed("decisions"), listed("decisions", "--possible")) == (["a.0"], ["a.1"])
    assert "--possible lists 1 more" in stacks("decisions").out
    shown = stacks("decisions", "--possible").out
    assert "1 POSSIBLE DECISION\n" in shown
    assert "Decided" not in shown
    assert "Answer" not in shown


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_an_export_has_the_possible_kind(bakery, stacks, tmp_path, form):
    file = tmp_path / f"stacks.{form}"
    assert stacks("export", "stacks", "--format", form, "--output", str(file)).status == 0
    sql = f"SELECT points[2].kind, points[2].possible_kind FROM '{file}' WHERE id = 'a'"
    assert duckdb.sql(sql).fetchall() == [("key_point", "decision")]


def test_what_was_reported_done_is_an_action(listed):
    assert listed("actions", "--all") == ["b.0", "a.2"]
    assert listed("actions", "--all", "--possible") == ["a.3"]


def test_a_command_confirms_one_and_takes_that_back(listed, stacks):
    assert stacks("tick", "a", "rye", "--confirm").out == "Confirmed: Rye sounds fine to me\n"
    assert (listed("decisions"), listed("decisions", "--possible")) == (["a.1", "a.0"], [])
    assert "no such possible point" in stacks("tick", "a", "six", "--confirm").err
    stacks("tick", "a", "--undo")
    assert (listed("decisions"), listed("decisions", "--possible")) == (["a.0"], ["a.1"])


def test_reopening_a_confirmed_action_leaves_it_confirmed(listed, stacks):
    for more, left in ((["--confirm"], ["a.3"]), ([], []), (["--undo"], ["a.3"]), (["--undo"], [])):
        assert stacks("tick", "a", "sign", *more).status == 0
        assert listed("actions") == [*left, "a.2"]


def test_a_tick_that_names_no_point_means_the_sure_one(bakery, stacks):
    assert stacks("tick", "a").out == "Ticked off: I'll order flour\n"


@pytest.mark.parametrize(("verdict", "closed"), [("done", ["a.3"]), ("wrong", [])])
def test_a_tick_holds_on_a_point_that_is_only_possible(bakery, listed, verdict, closed):
    mark_point(bakery, possible_key(bakery, "action"), "action", verdict, "")
    assert listed("actions", "--possible") == []
    assert listed("actions", "--all") == ["b.0", *closed, "a.2"]


def test_the_page_confirms_one_with_a_click(bakery):
    tick = {"key": possible_key(bakery, "decision"), "kind": "decision"}
    with client_of(bakery) as client:
        sure = words_of(client.get("/decisions"))
        assert "Possible ones (1)" in sure
        assert "Rye" not in sure
        assert 'value="confirmed"' in client.get("/decisions?possible=1").text
        client.post("/ticks", data=tick | {"verdict": "confirmed"})
        for page in ("/decisions", "/stacks/a", "/corrections"):
            assert "Confirmed Undo" in words_of(client.get(page))
        client.post("/ticks", data=tick)
        assert "Rye" in words_of(client.get("/decisions?possible=1"))


def test_the_api_lists_and_confirms_them(bakery):
    with client_of(bakery) as client:
        [row] = client.get("/api/decisions?possible=true").json()["decisions"]
        assert (row["kind"], row["possible_kind"]) == ("key_point", "decision")
        tick = {"stack_id": "a", "message_id": "a.1", "verdict": "confirmed"}
        assert client.post("/api/ticks", json=tick).status_code == 204
        page = client.get("/api/decisions").json()
        assert (page["total"], page["possible_total"]) == (2, 0)


def test_a_redacted_point_stays_possible(bakery):
    [one] = list_points(seen_by(bakery, "mcp"), "action", possible=True).points
    assert one.point.possible_kind == "action"
    assert "hunter2xyz" not in one.point.text


def test_an_assistant_can_ask_for_them(bakery):
    async def decisions():
        async with Client(build_server(bakery.root)) as client:
            return (await client.call_tool("decisions", {"possible": True})).structured_content

    assert [one["possible_kind"] for one in asyncio.run(decisions())["decisions"]] == ["decision"]
