"""Unread goes by arrival, whatever a message's date."""

from datetime import date

import duckdb
import pytest

from stack_pipeline.core.post import Post
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.ingest.staging import Spool
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services.digest import build_digest, mark_read
from stack_pipeline.store.archive import arrivals
from stack_pipeline.store.archive.messages import messages_by_day
from stack_pipeline.store.db import schema
from stack_pipeline.store.merge import merging
from stack_pipeline_tests.chat import START, analyse, record

DAY = 86_400
OVEN = record("oven", 2 * DAY, "We decided to replace the oven.", thread_id="a")
VAN = record("van", 0, "We decided to sell the van.", "bo", conversation_name="fleet")


@pytest.fixture
def team(workspace):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    return workspace


def cited(digest):
    return [line.point.citations[0].id for line in digest.lines]


def read(workspace, **options):
    digest = build_digest(workspace, "last", **options)
    mark_read(workspace, digest.arrival, **options)
    return digest


def test_a_message_dated_before_the_mark_is_unread_once(team):
    analyse(team, [OVEN])
    read(team)
    analyse(team, [VAN])
    digest = read(team)
    assert (cited(digest), digest.message_count, digest.topics[0].is_new) == (["van"], 1, True)
    assert digest.first_day == digest.last_day == START.date()
    analyse(team, [VAN, OVEN | {"content": "We decided to mend the oven."}])
    assert "Nothing is new" in read(team).note


def test_only_the_new_messages_of_a_day_are_shown(team):
    analyse(team, [OVEN])
    read(team)
    analyse(
        team,
        [
            record(
                "late",
                2 * DAY + 9,
                "The gas fitter can install the oven on Friday",
                "cy",
                thread_id="a",
            )
        ],
    )
    digest = read(team)
    (stack,) = digest.topics
    assert (cited(digest), stack.participants) == (["late"], ("cy",))
    assert (stack.is_new, stack.message_count) == (False, 1)


def test_marks_are_each_readers_own_and_never_go_back_or_ahead(team):
    analyse(team, [OVEN])
    old_tab = read(team)
    read(team, mark_of="bo")
    analyse(team, [VAN])
    mark_read(team, 10**9)
    for stale in (old_tab.arrival, 1, 0):
        mark_read(team, stale)
    analyse(team, [record("next", 9, "We decided to paint the shop.", conversation_name="shop")])
    assert cited(read(team)) == ["next"]
    assert sorted(cited(read(team, mark_of="bo"))) == ["next", "van"]


def test_a_number_is_not_given_again_after_its_message_is_deleted(team):
    analyse(team, [OVEN])
    read(team)
    analyse(team, [OVEN | {"deleted": True}])
    analyse(team, [VAN])
    assert cited(read(team)) == ["van"]


def test_what_waits_is_named_and_no_mark_passes_it(team):
    import_records(team, [VAN])
    assert "1 message is still waiting" in build_digest(team).note
    analyse(team)
    read(team)
    import_records(team, [OVEN])
    for since in ("last", "2026-03-04", None):
        note = build_digest(team, since).note
        assert "1 message is still waiting" in note and "othing" not in note
    read(team)
    mark_read(team)
    analyse(team)
    assert cited(read(team)) == ["oven"]


def test_the_last_word_on_reactions_stands_and_changes_nothing_else(team, tmp_path):
    def receive(*standings, content="The oven is broken"):
        with Spool(tmp_path, team.settings.zone) as spool:
            posts = (Post("1", START, "ann", content, "c", "c", **one) for one in standings)
            spool.add("chat", posts)
        with team.database.write() as connection:
            merging.merge(connection, spool.posts_file)
            [[message]] = messages_by_day(connection, date.min, date.max).values()
        return message.reactions, message.is_resolved

    assert receive({"reactions": 3}) == (3, False)
    analyse(team)
    read(team)
    assert receive({"reactions": 9}, {"reactions": 2, "is_resolved": True}) == (2, True)
    assert receive({}) == (2, True)
    assert not make_plan(team).days and not read(team).message_count
    assert receive({}, content="The oven is mended") == (2, True)
    assert receive({"reactions": 0, "is_resolved": False}) == (0, False)


@pytest.mark.parametrize(
    ("mark", "unread"),
    [
        ("2026-03-03", {"unanalysed", "future", "after"}),
        ("2099-01-01", {"unanalysed", "after"}),
        ("2098-01-01", None),  # its message was forgotten, so nothing says what was read
    ],
)
def test_the_mark_of_format_6_keeps_its_place(tmp_path, monkeypatch, mark, unread):
    days = {"old": "2026-03-02", "seen": "2026-03-03", "future": "2099-01-01"}
    days |= {"after": "2026-03-04", "unanalysed": "2026-03-01"}
    with duckdb.connect() as connection:
        with monkeypatch.context() as released:
            released.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:6])
            schema.migrate(connection, tmp_path)
        for key, (id, day) in enumerate(days.items()):
            connection.execute(
                "INSERT INTO messages VALUES "
                "($1, $2, $3, 'a', 't', 'c', 'c', NULL, NULL, NULL, NULL, NULL, false, $3, 0, $1)",
                [key, id, day],
            )
        connection.execute(
            "INSERT INTO placements SELECT day, key, '', '', '', '' FROM messages "
            f"WHERE id != 'unanalysed'; INSERT INTO read_marks VALUES ('', '{mark}')"
        )
        schema.migrate(connection, tmp_path)
        mark = arrivals.read_mark(connection)
        above = connection.execute("SELECT id FROM messages WHERE arrival > ?", [mark]).fetchall()
    assert (mark and {id for (id,) in above}) == unread
