from stack_pipeline.analysis.stacks.following import follow_into_rounds
from stack_pipeline.analysis.stacks.overlay import Overlay
from stack_pipeline.core import ids
from stack_pipeline.core.records import Placement
from stack_pipeline.pipeline.groupers.rules import RulesGrouper
from stack_pipeline.services import corrections
from stack_pipeline_tests.chat import analyse, exports, record

DAY = 86_400
ROUNDS = [("b", "a"), ("c", "b"), ("d", "c")]


def test_later_units_on_a_moved_units_subject_follow_it(workspace, monkeypatch):
    def all_in_one(self, day):
        return [Placement(unit.id, ids.stack_id(1), "") for unit in day.units]

    def rows():
        return {row["id"]: row for row in exports(workspace)["messages"]}

    monkeypatch.setattr(RulesGrouper, "assign", all_in_one)
    workspace.change_settings({"engine": "rules"})
    oven = record("oven", 0, "The oven in the north kitchen loses heat")
    analyse(workspace, [oven, record("printer", 2 * DAY, "The label printer jams on thick rolls")])
    corrections.move(workspace, rows()["printer"]["unit_id"], None)
    ordered = record("ordered", 4 * DAY, "A new label printer is ordered")
    analyse(workspace, [ordered, record("seal", 6 * DAY, "It was the seal of the kitchen oven")])
    stack = {id: row["stack_id"] for id, row in rows().items()}
    assert stack["ordered"] == stack["printer"] != stack["oven"] == stack["seal"]
    taught = exports(workspace)
    analyse(workspace, full=True)
    assert exports(workspace) == taught
    corrections.undo(workspace)
    assert len({row["stack_id"] for row in rows().values()}) == 1


def test_once_two_rounds_are_merged_the_later_ones_join_them():
    overlay = Overlay(merged={"c": "b"})
    follow_into_rounds(overlay, ROUNDS)
    assert [overlay.survivor(stack) for stack in "abcd"] == list("abbb")


def test_rounds_merged_into_a_later_one_make_no_cycle():
    overlay = Overlay(merged={"a": "d", "b": "d"})
    follow_into_rounds(overlay, ROUNDS)
    assert {overlay.survivor(stack) for stack in "abcd"} == {"d"}


def test_the_rounds_after_a_muted_one_are_muted():
    overlay = Overlay(mutes={"b": ["the correction"]})
    follow_into_rounds(overlay, ROUNDS)
    assert overlay.mutes == {stack: ["the correction"] for stack in "bcd"}
