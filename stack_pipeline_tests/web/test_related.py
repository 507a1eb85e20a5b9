from stack_pipeline.core import ids
from stack_pipeline.core.records import Placement
from stack_pipeline.pipeline.groupers.rules import RulesGrouper
from stack_pipeline.services import corrections
from stack_pipeline_tests.chat import analyse, exports, record

WEEK = 7 * 86_400


def test_each_round_names_its_neighbours_through_every_door(
    stacks, workspace, empty_client, monkeypatch
):
    def next_round(self, day):
        follows = day.stacks[0].id if day.stacks else None
        return [
            Placement(unit.id, ids.stack_id(unit.messages[0].key), "", follows=follows)
            for unit in day.units
        ]

    def related(stack):
        found = stacks("show", stack, "--json").json["related"]
        return [(one["relation"], one["id"]) for one in found]

    monkeypatch.setattr(RulesGrouper, "assign", next_round)
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, [record(f"m{n}", n * WEEK, f"Agenda of meeting {n}") for n in range(3)])
    first, second, third = (row["stack_id"] for row in exports(workspace)["messages"])
    assert related(second) == [("earlier", first), ("later", third)]
    assert "earlier, Mon 02 Mar 2026" in stacks("show", second).out
    assert f'href="/stacks/{third}"' in empty_client.get(f"/stacks/{second}").text
    answer = empty_client.get(f"/api/discussions/{first}").json()
    assert [one["id"] for one in answer["related"]] == [second]
    corrections.merge(workspace, third, second)
    assert related(second) == [("earlier", first)]
