"""Each frame has a row for each thing that it is named after, and agrees with the exports."""

import json
import shutil
from datetime import UTC, date, timedelta

import duckdb
import pandas as pd
import pytest

from stack_pipeline.analysis.search.index import ENTRY
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services import corrections
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.db.database import scalar
from stack_pipeline.store.queries.search import indexed_days
from stack_pipeline.store.results.frames import asset_frame, row_counts
from stack_pipeline.store.sharing.view import seen_by
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import START, analyse, exports, record, sample_records
from stack_pipeline_tests.release.workspaces import FOLDER, unpack
from stack_pipeline_tests.services.told import DAY, Said, tell

DAILY = ("archive", *STAGES, "memberships", "points")
VIEWS = (*DAILY, "corrections")
FIRST, SECOND = START.date(), START.date() + timedelta(days=1)
CHAT = [
    record("a1", 0, "Decision: we'll use Kafka for the notification service.", thread_id="a1"),
    record("a2", 600, "That suits the billing team as well.", "bob", thread_id="a1"),
    record("b1", 7200, "Decision: lunch moves to noon from Monday.", "cy", thread_id="b1"),
]
NEXT_DAY = [
    record(
        "a3", DAY, "I'll write the\nmigration plan for it by Friday, with dates.", thread_id="a1"
    ),
    record("b2", DAY + 7200, "The canteen knows about it now.", "bob", thread_id="b1"),
]


def frame(workspace, asset, *days):
    with workspace.database.read() as connection:
        return asset_frame(connection, asset, days or None)


def rows(workspace, asset, *days):
    return frame(workspace, asset, *days).to_dict("records")


def by(workspace, asset, name):
    """Each thing's rows, in the order of their days."""
    return {one: own.sort_values("day") for one, own in frame(workspace, asset).groupby(name)}


def joined(lists):
    return [one for own in lists for one in own]


def span(parts):
    times = (parts.started_at.min(), parts.ended_at.max())
    return [time.to_pydatetime().replace(tzinfo=UTC) for time in times]


def run_up_to(workspace, stage):
    with workspace.writing(), Run(workspace) as run:
        for name in list(STAGES)[: list(STAGES).index(stage) + 1]:
            run.catch_up(STAGES[name], SECOND)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Shared, so only read it."""
    workspace = Workspace(tmp_path_factory.mktemp("frames") / "workspace")
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, sample_records())
    return workspace


@pytest.fixture
def chat(workspace):
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, CHAT)
    return workspace


def assert_agrees_with_exports(workspace):
    exported = exports(workspace)
    names = ["id", "atomic_unit_id", "unit_id", "stack_id", "episode_id"]
    members = frame(workspace, "memberships")
    assert members[names].values.tolist() == [[m[n] for n in names] for m in exported["messages"]]
    for asset, name in (
        *(("atomic_units", "atomic_unit_id"), ("validated_units", "unit_id")),
        *(("stacks", "stack_id"), ("episodes", "episode_id")),
    ):
        groups = frame(workspace, asset)
        assert not groups.duplicated(["day", name]).any()
        assert groups.message_count.tolist() == groups.message_keys.map(len).tolist()
        listed = groups.explode(["message_keys", "message_ids"])
        assert sorted(listed[["day", name, "message_keys", "message_ids"]].values.tolist()) == (
            sorted(members[["day", name, "key", "id"]].values.tolist())
        )
    shared = "day stack_id title started_at ended_at message_count participants conversations muted"
    pd.testing.assert_frame_equal(
        *(frame(workspace, asset)[shared.split()] for asset in ("stacks", "summaries"))
    )
    summaries = by(workspace, "summaries", "stack_id")
    assert summaries.keys() == {stack["id"] for stack in exported["stacks"]}
    for stack in exported["stacks"]:
        parts = summaries[stack["id"]]
        last = parts.iloc[-1]
        assert (last.title, last.muted) == (stack["title"], stack["muted"])
        assert parts.message_count.sum() == stack["message_count"]
        assert span(parts) == [stack["started_at"], stack["ended_at"]]
        assert [(one["text"], one["message_ids"]) for one in last.points] == [
            (one["text"], one["message_ids"]) for one in stack["points"]
        ]


def test_the_frames_agree_with_the_exports(sample):
    assert_agrees_with_exports(sample)
    for asset in ("archive", "raw_messages"):
        assert frame(sample, asset)[["id", "author", "content"]].values.tolist() == [
            [m["id"], m["author"], m["content"]] for m in exports(sample)["messages"]
        ]


def test_the_local_engines_groups_add_up_to_their_exports(analysed_once):
    assert_agrees_with_exports(analysed_once)
    exported = exports(analysed_once)
    units, episodes = (
        by(analysed_once, "atomic_units", "atomic_unit_id"),
        by(analysed_once, "episodes", "episode_id"),
    )
    for unit in exported["atomic-units"]:
        parts = units[unit["id"]]
        assert (joined(parts.message_ids), joined(parts.rules)) == (
            unit["message_ids"],
            unit["rules"],
        )
        assert sorted(set(joined(parts.authors))) == unit["authors"]
        assert "\n".join(parts.text) == unit["text"]
        assert span(parts) == [unit["started_at"], unit["ended_at"]]
    assert any(episode["signals"] for episode in exported["episodes"])
    for episode in exported["episodes"]:
        parts = episodes[episode["id"]]
        assert parts.signals.iloc[0] == episode["signals"]
        assert parts.title.iloc[-1] == episode["title"]


def test_they_agree_after_corrections(sample, workspace):
    shutil.copytree(sample.root, workspace.root)
    corrected = Workspace(workspace.root)
    day = frame(corrected, "stacks").day[0].date()
    kept, merged, renamed, emptied, muted, *_ = before = rows(corrected, "stacks", day)
    corrections.merge(corrected, merged["stack_id"], kept["stack_id"])
    corrections.rename(corrected, renamed["stack_id"], "My own title")
    corrections.move(corrected, emptied["unit_ids"][0], renamed["stack_id"])
    corrections.mute(corrected, muted["stack_id"])
    assert_agrees_with_exports(corrected)
    after = frame(corrected, "stacks", day).set_index("stack_id")
    assert len(after) == len(before) - 2 and after.muted.sum() == 1
    assert after.unit_ids[kept["stack_id"]] == kept["unit_ids"] + merged["unit_ids"]
    assert after.title[renamed["stack_id"]] == "My own title"
    merge, rename, move, _ = rows(corrected, "corrections", day)
    assert (merge["kind"], merge["stack_id"]) == ("merge", kept["stack_id"])
    assert merge["message_ids"] == merged["message_ids"][:1]
    assert (merge["target_key"], merge["target_id"]) == (
        kept["message_keys"][0],
        kept["message_ids"][0],
    )
    assert (rename["title"], move["stack_id"]) == ("My own title", renamed["stack_id"])


def test_counts_are_the_days_and_points_run_on(chat):
    analyse(chat, NEXT_DAY)
    kafka, lunch = rows(chat, "stacks", FIRST)
    assert (kafka["message_ids"], kafka["participants"]) == (["a1", "a2"], ["bob", "ann"])
    assert (kafka["conversations"], kafka["unit_count"], lunch["message_count"]) == (
        ["general"],
        1,
        1,
    )
    assert frame(chat, "atomic_units").index_in_day.tolist() == [0, 1, 0, 1]
    later, _ = rows(chat, "summaries", SECOND)
    assert (later["stack_id"], later["message_count"]) == (kafka["stack_id"], 1)
    quoted = {point["message_ids"][0]: point["quoted_day"] for point in later["points"]}
    assert (quoted["a1"], quoted["a3"]) == (FIRST, SECOND)
    unit, _ = rows(chat, "validated_units", FIRST)
    first, reply, _ = rows(chat, "memberships", FIRST)
    assert unit["unit_reasons"] == [first["unit_reason"], reply["unit_reason"]]
    assert unit["atomic_unit_ids"] == [first["atomic_unit_id"]]
    assert (reply["rule"], reply["verdict"], reply["unit_parent"]) == (
        "thread",
        "kept",
        first["key"],
    )
    assert frame(chat, "raw_messages").parent[1] == first["key"] > 2**53


def test_a_point_names_its_messages_by_key_and_by_id(workspace):
    tell(
        workspace,
        Said("a1", "Which oven do we buy?", "open_question"),
        Said("a2", "The larger one", "answer", to="a1", closes="a1", day=1),
        Said("b1", "Nothing of note", day=1),
    )
    key = frame(workspace, "archive").set_index("id").key
    question, answer = rows(workspace, "points", SECOND)
    assert (question["key"], question["id"], question["status"]) == (key.a1, "a1", "answered")
    assert (question["closed_by"], question["closed_by_key"]) == ("a2", key.a2)
    assert (answer["message_ids"], answer["message_keys"]) == (["a2", "a1"], [key.a2, key.a1])
    told, empty = frame(workspace, "summaries", SECOND).points
    assert empty == [] and [point["closed_by"] for point in told] == ["a2", None]
    assert answer.keys() - told[1].keys() == {"day", "stack_id", "position", "key", "id"}


def test_one_id_in_two_conversations_is_two_messages(chat):
    analyse(chat, [record("a1", 60, "Decision: we'll ship on Friday.", conversation_name="other")])
    quoted = frame(chat, "points").merge(frame(chat, "raw_messages"), on=["key", "id"])
    assert len(quoted) == len(frame(chat, "points"))
    assert set(quoted[quoted.id == "a1"].conversation_name) == {"general", "other"}


@pytest.mark.parametrize("stage", ["raw_messages", "atomic_units", "validated_units", "stacks"])
def test_a_frame_needs_no_later_stage(chat, stage):
    import_records(chat, NEXT_DAY)
    run_up_to(chat, stage)
    early = frame(chat, stage, SECOND)
    assert frame(chat, "memberships", SECOND).episode_id.isna().tolist() == [True, True]
    analyse(chat)
    late = frame(chat, stage, SECOND)
    if stage == "stacks":
        assert early.pop("title")[0] == "I'll write the migration plan for it by Friday, wi"
        assert not early.pop("is_summarised").any() and late.is_summarised.all()
        late = late.drop(columns=["title", "is_summarised"])
    pd.testing.assert_frame_equal(early, late)


@pytest.mark.parametrize("kind", ["merge", "move"])
def test_corrections_show_on_a_day_that_has_no_summaries_yet(chat, kind):
    kafka, lunch = rows(chat, "stacks")
    subject = lunch["stack_id"] if kind == "merge" else lunch["unit_ids"][0]
    getattr(corrections, kind)(chat, subject, kafka["stack_id"])
    corrections.rename(chat, kafka["stack_id"], "Both")
    import_records(chat, NEXT_DAY)
    run_up_to(chat, "stacks")
    [both] = rows(chat, "stacks", SECOND)
    assert (both["stack_id"], both["title"]) == (kafka["stack_id"], "Both")
    assert both["message_ids"] == ["a3", "b2"]


def is_plain(value):
    if type(value) in (list, dict):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return type(value) in (str, int, float, bool, date, type(None))


@pytest.mark.parametrize("asset", DAILY)
def test_cells_are_plain_and_an_empty_day_has_the_same_types(sample, workspace, asset):
    whole = frame(sample, asset)
    for name, values in whole.items():
        if values.dtype == object:
            assert all(type(one) in (list, dict) and is_plain(one) for one in values), name
        elif values.dtype == "str":
            assert not values.str.match(r'\[?\{"|\["|\[\]$|\{\}$').any(), name
    with sample.database.read() as connection:
        no_days = asset_frame(connection, asset, [])
    for empty in (frame(sample, asset, date(1999, 1, 1)), frame(workspace, asset), no_days):
        assert empty.empty and list(empty.dtypes.items()) == list(whole.dtypes.items())


@pytest.mark.parametrize("asset", DAILY)
def test_days_are_selected_and_counted(sample, asset):
    whole = frame(sample, asset)
    days = whole.day.dt.date
    first, second, third, *_ = sorted(set(days))
    expected = whole[days.isin([first, third])].reset_index(drop=True)
    pd.testing.assert_frame_equal(frame(sample, asset, third, first), expected)
    with sample.database.read() as connection:
        assert row_counts(connection, asset, date.min, date.max) == days.value_counts().to_dict()
        assert row_counts(connection, asset, second, second) == {second: sum(days == second)}
        assert row_counts(connection, "corrections", first, third) == {}


@pytest.mark.parametrize("asset", DAILY)
def test_the_days_reach_every_scan_but_those_by_key(sample, asset):
    def unbounded(nodes):
        for node in nodes:
            details = node.get("extra_info", {})
            if "Table" in details and "day" not in str(details.get("Filters")):
                yield details["Table"].split(".")[-1]
            yield from unbounded(node["children"])

    with sample.database.read() as connection:
        day = sorted(row_counts(connection, "archive", date.min, date.max))[3]
        sql = f"FROM assets.{asset} WHERE day BETWEEN '{day}' AND '{day + timedelta(days=1)}'"
        [(_, plan)] = connection.execute(f"EXPLAIN (FORMAT json) {sql}").fetchall()
    tables = [
        one for one in unbounded(json.loads(plan)) if one not in ("stack_labels", "corrections")
    ]
    cited, moved = ["messages"], ["placements"]
    by_key = {"points": cited, "summaries": cited, "stacks": moved, "memberships": moved}
    assert tables == by_key.get(asset, [])


def test_the_search_index_counts_what_it_holds(sample):
    with sample.database.read() as connection:
        stored = indexed_days(connection, date.min, date.max)
    index = frame(sample, "search_index")
    assert index.message_count.tolist() == [len(day.entries) // ENTRY.itemsize for day in stored]
    assert index.message_count.sum() == len(sample_records())
    assert index["size"].tolist() == [day.size for day in stored]
    assert not index.has_vectors.any()


def test_the_views_outlast_forgetting_sharing_and_a_backup(chat, stacks, tmp_path):
    forget(chat, find_subject(chat, message="a2")[0])
    analyse(chat)
    assert_agrees_with_exports(chat)
    assert frame(chat, "stacks").message_ids.tolist() == [["a1"], ["b1"]]
    with seen_by(chat, "mcp").database.read() as connection:
        assert scalar(connection, "SELECT count(*) FROM summaries") == 2
        with pytest.raises(duckdb.CatalogException):  # The frames are unfiltered, so out of reach.
            asset_frame(connection, "archive", None)
    assert stacks("backup", tmp_path / "copy").status == 0
    for asset in VIEWS:
        pd.testing.assert_frame_equal(
            frame(Workspace(tmp_path / "copy"), asset), frame(chat, asset)
        )


@pytest.mark.parametrize("format_", [6, 14])
def test_a_released_workspace_has_the_frames_before_its_next_run(workspace, format_):
    unpack(FOLDER / f"{format_}.zip", workspace.root)
    upgraded = Workspace(workspace.root)
    assert_agrees_with_exports(upgraded)
    assert not any(frame(upgraded, asset).empty for asset in VIEWS)
