import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services import corrections
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, record

DAY = 86_400
THREAD = {"thread_root_id": "s"}
PASTED = record("s", 0, "Decision: we use the password quixotry for the billing server.", **THREAD)
CHAT = [
    PASTED,
    record("a", 9, "I'll write the migration plan for billing by Friday.", "bob", **THREAD),
    record("b", DAY, "Who has the invoices of last year?", "cat", **THREAD),
    record("c", DAY + 9, "Decision: lunch moves to noon.", conversation_name="kitchen"),
]
READINGS = ("digest --since 2026-03-01", "digest", "export stacks", "export episodes")


@pytest.fixture
def chat(workspace):
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, CHAT)
    return workspace


@pytest.mark.parametrize("change", [{"deleted": True}, {"content": "Ask me for the password."}])
def test_what_the_source_took_back_is_not_shown_until_the_next_run(chat, stacks, change):
    def shown():
        commands = (*READINGS, f"show {billing['id']}", "search billing", "ask which password")
        outcomes = [stacks(*command.split()) for command in commands]
        assert [outcome.err for outcome in outcomes if outcome.status] == []
        return " ".join(outcome.out for outcome in outcomes).lower()

    billing, lunch = exports(chat)["stacks"]
    assert "quixotry" in shown()
    import_records(chat, [PASTED | change])
    assert "quixotry" not in shown()
    assert exports(chat)["stacks"][1] == lunch
    assert "migration plan" in str(exports(chat)["stacks"][0]["points"])
    corrections.merge(chat, lunch["id"], billing["id"])  # It builds on the stored summaries.
    assert "quixotry" not in shown()


def test_an_edit_that_is_undone_before_the_next_run_leaves_no_gap(chat):
    before = exports(chat)["stacks"]
    import_records(chat, [PASTED | {"content": "Oops", "edited_at": "2026-03-04T10:00Z"}])
    import_records(chat, [PASTED | {"edited_at": "2026-03-04T11:00Z"}])
    analyse(Workspace(chat.root))
    assert exports(chat)["stacks"] == before
