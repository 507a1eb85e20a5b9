"""The whole lists, through the command line and the API."""

import pytest

from stack_pipeline_tests.services.told import Said, tell
from stack_pipeline_tests.web.serving import client_of


@pytest.fixture
def bakery(workspace):
    shop = {"conversation_name": "shop"}
    tell(
        workspace,
        Said("a.0", "We open at six", "decision"),
        Said("a.1", "I'll order flour", "action", owner="Ana"),
        Said("a.2", "Bo, please fix the sign", "action", owner="bo"),
        Said("b.0", "Who has the keys?", "open_question", author="Bo Berg", more=shop),
        Said("b.1", "Is the oven on?", "open_question", more=shop),
        Said("c.0", "Where is the ladder?", "open_question", is_resolved=True),
        Said("a.3", "Flour is ordered", "outcome", day=1, closes="a.1"),
        Said("b.2", "Yes, since five", "answer", day=1, to="b.1", closes="b.1", more=shop),
        Said("a.4", "We open at seven instead", "decision", day=2, closes="a.0", more=shop),
    )
    return workspace


def test_each_list_holds_what_still_stands_and_can_be_narrowed(bakery, stacks):
    def listed(*arguments):
        return [row["message_ids"][0] for row in stacks(*arguments, "--json").json]

    assert listed("decisions") == ["a.4", "a.0"]
    assert listed("decisions", "--conversation", "shop") == ["a.4"]
    [old] = stacks("decisions", "--until", "2026-03-02", "--json").json
    assert (old["status"], old["closed_by"]) == ("superseded", "a.4")
    assert listed("actions") == listed("actions", "--for", "Bo Berg") == ["a.2"]
    assert listed("actions", "--all") == ["a.2", "a.1"]
    assert listed("actions", "--for", "ana") == listed("actions", "--since", "2026-03-03") == []
    assert listed("questions") == listed("questions", "--since", "last") == ["b.0"]
    assert listed("questions", "--all") == ["c.0", "b.1", "b.0"]
    assert "1 OPEN ACTION\n" in stacks("actions").out
    assert "Nobody named Zoe" in stacks("actions", "--for", "Zoe").err


def test_the_api_gives_the_same_in_pages(bakery):
    with client_of(bakery) as client:
        page = client.get("/api/questions?all=true&conversation=shop&limit=1&offset=1").json()
        assert (page["total"], page["questions"][0]["text"]) == (2, "Who has the keys?")
        assert client.get("/api/actions?for=bo").json()["actions"][0]["owner"] == "bo"
        assert client.get("/api/digest?until=2026-03-02").json()["message_count"] == 6


def test_a_command_ticks_off_strikes_out_and_takes_back(bakery, stacks):
    def left(name):
        return [row["message_ids"][0] for row in stacks(name, "--json").json]

    assert stacks("tick", "a").out == "Ticked off: Bo, please fix the sign\n"
    assert stacks("tick", "a", "SEVEN", "--wrong").status == 0
    assert (left("actions"), left("decisions")) == ([], ["a.0"])
    assert "no such open action" in stacks("tick", "a").err
    assert "2 points match" in stacks("tick", "a", "--undo").err
    stacks("tick", "a", "a.2", "--undo")
    stacks("tick", "a", "--undo")
    assert (left("actions"), left("decisions")) == (["a.2"], ["a.4", "a.0"])


def test_the_api_ticks_off_a_row_of_a_list(bakery):
    with client_of(bakery) as client:
        [row] = client.get("/api/questions").json()["questions"]
        point = {"stack_id": row["stack_id"], "message_id": row["message_ids"][0]}
        assert client.post("/api/ticks", json=point | {"message_id": "keys"}).status_code == 404
        for verdict, left in (({}, 0), ({"verdict": None}, 1)):
            assert client.post("/api/ticks", json=point | verdict).status_code == 204
            assert client.get("/api/questions").json()["total"] == left


def test_an_outcome_that_was_marked_wrong_finishes_no_action(bakery, stacks):
    assert stacks("tick", "a", "a.3", "--wrong").status == 0
    assert [row["message_ids"][0] for row in stacks("actions", "--json").json] == ["a.2", "a.1"]
