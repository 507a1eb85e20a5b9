from collections import Counter

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.services import corrections
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, record

DAY = 86_400
TEXTS = (
    "The oven in the north kitchen loses heat after about an hour",
    "Who wants to review the flour supplier's new contract terms?",
    "Delivery vans need their winter tyres fitted before November",
)


@pytest.fixture
def three_stacks(workspace):
    workspace.change_settings({"engine": "rules"})
    roots = [record(f"m{n}", n * 2 * DAY, text) for n, text in enumerate(TEXTS)]
    analyse(workspace, [*roots, record("reply", 7 * DAY, "It is the door seal", thread_id="m0")])
    return [stack["id"] for stack in exports(workspace)["stacks"]]


def sizes(workspace):
    found = exports(workspace)
    counted = Counter(row["stack_id"] for row in found["messages"])
    assert counted == {stack["id"]: stack["message_count"] for stack in found["stacks"]}
    return counted


def test_corrections_survive_later_and_full_runs_and_can_be_undone(workspace, three_stacks):
    oven, flour, vans = three_stacks
    before = exports(workspace)
    corrections.rename(workspace, oven, "Cold oven")
    corrections.merge(workspace, flour, oven)
    corrections.mute(workspace, vans)
    corrected = exports(workspace)
    assert sizes(workspace) == {oven: 3, vans: 1}
    assert [(s["title"] == "Cold oven", s["muted"]) for s in corrected["stacks"]] == [
        (True, False),
        (False, True),
    ]
    analyse(workspace, full=True)
    assert exports(workspace) == corrected
    for _ in range(3):
        corrections.undo(workspace)
    assert exports(workspace) == before


def test_new_messages_of_a_merged_stack_follow_it(workspace, three_stacks):
    oven, flour, vans = three_stacks
    corrections.merge(workspace, flour, oven)
    analyse(workspace, [record("more", 9 * DAY, "I can read it today", thread_id="m1")])
    assert sizes(workspace) == {oven: 4, vans: 1}


def test_a_unit_moves_with_all_its_days(workspace, three_stacks):
    _, flour, vans = three_stacks
    corrections.move(workspace, exports(workspace)["messages"][0]["unit_id"], vans)
    assert sizes(workspace) == {flour: 1, vans: 3}


def test_corrections_and_old_ids_hold_when_the_grouping_changes(stacks, workspace, three_stacks):
    corrections.rename(workspace, three_stacks[0], "Cold oven")
    analyse(workspace, [record("earlier", -30, "Morning all, bad news from the north kitchen")])
    first, *_ = exports(workspace)["stacks"]
    assert first["id"] not in three_stacks and first["title"] == "Cold oven"
    assert stacks("show", three_stacks[0], "--json").json["id"] == first["id"]


def test_from_the_command_line(stacks, workspace, three_stacks):
    oven, flour, _ = three_stacks
    assert stacks("correct", "merge", flour, oven).status == 0
    assert stacks("show", flour, "--json").json["id"] == oven
    assert [made["kind"] for made in stacks("correct", "list", "--json").json] == ["merge"]
    assert stacks("correct", "undo", 7).status == 2
    assert stacks("correct", "undo", 1).status == 0
    assert len(sizes(Workspace(workspace.root))) == 3


def test_senseless_corrections_are_refused(workspace, three_stacks):
    oven = three_stacks[0]
    for kind, *arguments in [
        ("merge", oven, oven),
        ("rename", oven, " "),
        ("rename", oven, "x" * 51),
        ("mute", "no such stack"),
        ("move", "no such unit", oven),
    ]:
        with pytest.raises(InputError):
            getattr(corrections, kind)(workspace, *arguments)
    assert corrections.list_corrections(workspace) == []


def test_a_correction_outlives_the_first_message_of_its_stack(workspace, three_stacks):
    corrections.rename(workspace, three_stacks[0], "Cold oven")
    analyse(workspace, [record("m0", 0, TEXTS[0], deleted=True)])
    found = exports(workspace)
    assert "m0" not in [row["id"] for row in found["messages"]]
    assert "Cold oven" in [stack["title"] for stack in found["stacks"]]


def labels(workspace):
    return {s["id"]: (s["title"], s["muted"]) for s in exports(workspace)["stacks"]}


def moved_out(workspace, message):
    """The number of the move, and the stack that it made."""
    rows = {row["id"]: row for row in exports(workspace)["messages"]}
    number = corrections.move(workspace, rows[message]["unit_id"], None).correction.id
    rows = {row["id"]: row for row in exports(workspace)["messages"]}
    return number, rows[message]["stack_id"]


def test_what_was_done_to_a_stack_lapses_with_the_move_that_made_it(
    stacks, workspace, three_stacks
):
    before = labels(workspace)
    number, made = moved_out(workspace, "m1")
    corrections.rename(workspace, made, "Flour")
    corrections.mute(workspace, made)
    corrections.merge(workspace, made, three_stacks[2])
    assert stacks("correct", "undo", number).out.count("what it was made on is gone") == 2
    assert labels(workspace) == before
    assert [one["has_lapsed"] for one in stacks("correct", "list", "--json").json] == [True] * 3


def test_a_rename_stays_on_its_stack_when_a_merge_into_it_is_undone(workspace, three_stacks):
    oven, flour, _ = three_stacks
    before = labels(workspace)
    merged = corrections.merge(workspace, oven, flour)
    corrections.rename(workspace, flour, "Flour")
    assert not corrections.undo(workspace, merged.correction.id).lapsed
    assert labels(workspace) == before | {flour: ("Flour", False)}


def test_a_merge_keeps_the_users_title_or_says_what_it_dropped(stacks, workspace, three_stacks):
    oven, flour, vans = three_stacks
    corrections.rename(workspace, oven, "Cold oven")
    corrections.rename(workspace, vans, "Vans")
    corrections.mute(workspace, flour)
    assert not corrections.merge(workspace, oven, flour).lapsed
    assert labels(workspace)[flour] == ("Cold oven", True)
    assert stacks("correct", "merge", flour, vans).out.count("was merged into another") == 2
    assert labels(workspace) == {vans: ("Vans", False)}
    corrections.undo(workspace)
    assert not any(one.has_lapsed for one in corrections.list_corrections(workspace))


def test_a_number_is_never_given_again(workspace, three_stacks):
    first = corrections.mute(workspace, three_stacks[0]).correction.id
    corrections.undo(workspace, first)
    corrections.mute(workspace, three_stacks[1])
    with pytest.raises(InputError, match="no such correction"):
        corrections.undo(workspace, first)
    assert labels(workspace)[three_stacks[1]][1]


def test_a_mute_lapses_when_its_whole_stack_is_deleted(workspace, three_stacks):
    corrections.mute(workspace, moved_out(workspace, "m1")[1])
    analyse(workspace, [record("m1", 2 * DAY, TEXTS[1], deleted=True)])
    assert [one.has_lapsed for one in corrections.list_corrections(workspace)] == [True, True]
