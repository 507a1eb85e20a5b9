"""What is dated days ahead waits outside the archive, and is not lost."""

from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.archive import postponing, set_aside
from stack_pipeline.store.db import schema
from stack_pipeline.store.results import ledger
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.ingest import exports as x


def span(workspace):
    with workspace.database.read() as connection:
        return ledger.archive_span(connection)


def waiting(workspace):
    with workspace.database.read() as connection:
        return set_aside.list_records(connection)


@pytest.fixture
def ahead(workspace):
    """A record of next month, which has been imported beside an ordinary one."""
    created_at = datetime.now(UTC) + timedelta(days=30)
    one = record("far", 0, "We open at 8 " * 1000) | {"created_at": created_at.isoformat()}
    report = import_records(workspace, [record("near", 0), one])
    assert (report.new, report.set_aside) == (1, 1)
    return one


def test_the_future_waits_whole_until_its_day_comes(workspace, ahead, monkeypatch):
    again = import_records(workspace, [ahead])
    assert (again.known, again.set_aside, len(set(span(workspace)))) == (0, 1, 1)
    assert ["future" in one["reason"] for one in waiting(workspace)] == [True]
    monkeypatch.setattr(postponing, "_DAYS_AHEAD", 40)
    assert import_records(workspace, [record("near", 0)]).new == 1
    near, far = x.archived(workspace)
    assert (far.content, far.arrival > near.arrival) == (ahead["content"], True)
    assert not waiting(workspace) and span(workspace)[1] == far.created_at.date()


@pytest.mark.parametrize("fate", ["mended", "deleted", "forgotten"])
def test_what_waits_can_be_mended_deleted_and_forgotten(workspace, ahead, fate):
    if fate == "forgotten":
        forget(workspace, find_subject(workspace, message="far")[0])
        import_records(workspace, [ahead])
    else:
        change = {"deleted": True} if fate == "deleted" else {"created_at": "2026-03-03T08:00Z"}
        import_records(workspace, [ahead | change])
    assert len(x.archived(workspace)) == 1 + (fate == "mended")
    assert not waiting(workspace)


def test_an_edit_from_the_future_does_not_outrank_later_ones(workspace):
    import_records(workspace, [record("1", 0, "We open at 8", edited_at="2099-01-01T00:00Z")])
    import_records(workspace, [record("1", 0, "We open at 9", edited_at="2026-03-03T00:00Z")])
    assert [message.content for message in x.archived(workspace)] == ["We open at 9"]


def test_a_workspace_of_format_6_is_healed(workspace, monkeypatch):
    workspace.create()
    with duckdb.connect(workspace.database.path) as connection, monkeypatch.context() as released:
        released.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:6])
        schema.migrate(connection, workspace.database.path)
        connection.execute(
            """
            INSERT INTO messages BY NAME SELECT 1 AS key, 1 AS family, 'far' AS id, 'ann' AS author,
                'We open at 8' AS content, 'c' AS conversation_id, 'c' AS conversation_name,
                '2099-01-01' AS created_at, '2099-01-01' AS day, false AS is_bot, 0 AS position;
            INSERT INTO conversation_days VALUES ('2099-01-01', 'c', 1, '');
            """
        )
    assert span(workspace) == [] and "We open at 8" in waiting(workspace)[0]["record"]
    monkeypatch.setattr(postponing, "_DAYS_AHEAD", 36_500)
    assert import_records(workspace, [record("near", 0)]).new == 2
    assert x.archived(workspace)[1].content == "We open at 8"
