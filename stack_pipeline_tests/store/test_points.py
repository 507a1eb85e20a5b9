"""Whatever changes a summary changes its rows of `points` too."""

import json

import duckdb
import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services import corrections
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.db.database import column, select
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, record
from stack_pipeline_tests.release.workspaces import FOLDER, unpack
from stack_pipeline_tests.services.told import DAY, Said, tell

CHAT = [
    record("a", 0, "Decision: we'll use Kafka for the notification service.", thread_id="a"),
    record("b", DAY, "I'll write the migration plan for it by Friday.", "bob", thread_id="a"),
    record("c", 2 * DAY, "Decision: lunch moves to noon from Monday.", thread_id="c"),
]


def points(workspace):
    with workspace.database.read() as connection:
        return select(connection, "FROM points ORDER BY day, stack_id, position")


@pytest.fixture
def chat(workspace):
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, CHAT)
    return workspace


def test_a_point_repeats_each_day_and_is_matchable_only_on_its_first(chat, tmp_path):
    kafka = [row for row in points(chat) if "Kafka" in row["text"]]
    assert [row["subject"] is None for row in kafka] == [False, True]
    daily = Workspace(tmp_path / "daily")
    daily.change_settings({"engine": "rules"})
    for one in CHAT:
        analyse(daily, [one])
    assert points(daily) == points(chat)


def test_points_follow_a_merge_and_its_undoing(chat):
    before, (first, second) = points(chat), exports(chat)["stacks"]
    corrections.merge(chat, second["id"], first["id"])
    assert {row["stack_id"] for row in points(chat)} == {first["id"]}
    assert {row["text"] for row in points(chat)} == {row["text"] for row in before}
    corrections.undo(chat)
    assert points(chat) == before


def test_forgetting_removes_a_point(chat):
    assert "migration plan" in str(points(chat))
    forget(chat, find_subject(chat, message="b")[0])
    assert "Kafka" in str(points(chat)) and "migration plan" not in str(points(chat))


def test_a_deletion_removes_the_points_that_quote_or_cite_the_message(workspace):
    question = Said("a1", "Which oven do we buy?", "open_question")
    answer = Said("a2", "The larger one", "answer", to="a1", day=1)
    tell(workspace, question, answer, Said("a3", "I will order it", "action", day=1))
    import_records(workspace, [record("a1", 0, deleted=True)])
    assert [row["text"] for row in points(workspace)] == ["I will order it"]


@pytest.mark.parametrize(("format_", "matchable"), [(6, "decided"), (14, "loose_ends")])
def test_an_upgrade_keeps_every_point(workspace, format_, matchable):
    unpack(FOLDER / f"{format_}.zip", workspace.root)
    order = "ORDER BY day, stack_id"
    with duckdb.connect(workspace.database.path, read_only=True) as connection:
        before = column(connection, f"SELECT points FROM summaries {order}")
        sql = f"SELECT unnest({matchable}::JSON[]) ->> 'line' FROM summaries"
        lines = column(connection, sql)
    with Workspace(workspace.root).database.read() as connection:
        after = column(connection, f"SELECT points FROM assets.summaries {order}")
        kept = column(connection, "SELECT line FROM points WHERE subject NOT NULL")
    expected = [
        [{"weight": 0.0, "closes": None} | point for point in json.loads(text)] for text in before
    ]
    renamed = {"keys": "message_keys", "closed_by": "closed_by_key"}
    names = next(point for own in expected for point in own)
    assert expected == [
        [{name: point[renamed.get(name, name)] for name in names} for point in own] for own in after
    ]
    assert lines and sorted(kept) == sorted(lines)
