"""A sync deletes only what it can tell was deleted, and such a deletion can be undone."""

from random import Random

import duckdb
import pytest

from stack_pipeline.core.post import Post
from stack_pipeline.ingest.importing import import_items, import_paths, import_records
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.db.schema import MIGRATIONS
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.ingest.connectors.syncs import (
    days_ago,
    in_archive,
    in_chat,
    only,
    seed_chat,
    synced,
)
from stack_pipeline_tests.ingest.exports import archived, write


def texts(workspace):
    return [one.content for one in archived(workspace)]


def identities(workspace):
    return {(m.id, m.key, m.arrival, m.thread_id, m.content) for m in archived(workspace)}


def export(service, workspace, folder):
    return import_paths(workspace, [write(folder, service.export())])


def test_a_long_pause_under_a_retention_policy_deletes_nothing(service, workspace):
    for day in range(46, 40, -1):
        service.say(f"day {day}", days_ago=day)
    with days_ago(40):
        synced(workspace)
    service.expire(30)
    service.say("back again")
    counts = synced(workspace)
    assert (counts.new, counts.deleted) == (1, 0)


def test_no_policy_deletes_anything_whatever_it_spares(service, workspace):
    chance, roots = Random(service.service), []
    service.say("the rules", days_ago=20).is_pinned = service.service != "zulip"
    for hour in range(150, 0, -10):
        thread = chance.choice(roots) if roots and chance.random() < 0.5 else None
        message = service.say(f"hour {hour}", hour / 24, thread=thread)
        roots += [] if thread else [message]
    service.say("late reply", thread=roots[0])
    synced(workspace)
    before = archived(workspace)
    for days in (5, 2, 0):
        service.expire(days)
        assert synced(workspace).deleted == 0
    assert archived(workspace) == before


@only("slack")
def test_a_parent_that_its_replies_keep_alive_proves_nothing(service, workspace):
    root = service.say("root", days_ago=6)
    expired = [service.say("note", days_ago=5), service.say("early reply", 4, thread=root)]
    service.say("late reply", thread=root)
    synced(workspace)
    for one in expired:
        one.is_deleted = True
    assert synced(workspace).deleted == 0


@only("slack")
def test_nor_does_another_organisations_message(service, workspace):
    service.flags[1] = {"is_ext_shared": True}
    service.say("theirs", days_ago=6, author=2)
    ours, also_theirs = service.say("ours", days_ago=5), service.say("oops", author=2)
    synced(workspace)
    ours.is_deleted = also_theirs.is_deleted = True
    synced(workspace)
    assert texts(workspace) == ["theirs", "ours"]


@only("discord")
def test_threads_that_are_removed_by_age_stay(service, workspace):
    service.forums.add(1)
    old = [service.say(f"question {day}", days_ago=day) for day in (6, 5)]
    service.say("new question")
    synced(workspace)
    service.deleted_threads += old
    service.expire(3)
    assert synced(workspace).deleted == 0


@only("zulip")
def test_a_history_that_becomes_protected_stays(service, workspace):
    service.say("the bot was sent this one", days_ago=9)
    week = [service.say(f"day {day}", days_ago=day) for day in (5, 3, 1)]
    synced(workspace)
    service.protected.add(1)
    service.hidden += week
    slip = service.say("slip")
    assert synced(workspace).deleted == 0
    slip.is_deleted = True
    assert synced(workspace).deleted == 1


def test_lost_access_deletes_nothing(service, workspace):
    seed_chat(service)
    synced(workspace)
    service.closed.add(1)
    assert synced(workspace).deleted == 0


@pytest.mark.parametrize("by", ["sync", "export"])
def test_an_inferred_deletion_is_undone(service, workspace, tmp_path, by):
    said = seed_chat(service)
    said["news 1"].reactions = 2
    synced(workspace)
    before = identities(workspace)
    for _ in range(2):
        said["news 1"].is_deleted = said["reply 1"].is_deleted = True
        assert synced(workspace).deleted == 2
        said["news 1"].is_deleted = said["reply 1"].is_deleted = False
        counts = synced(workspace) if by == "sync" else export(service, workspace, tmp_path / "e")
        assert (counts.new, counts.restored) == (0, 2) and "2 restored" in counts.describe()
        assert identities(workspace) == before
        synced(workspace)
    assert find_subject(workspace, deleted=True)[1] == 0


@only("zulip")
def test_one_that_was_moved_out_of_sight_comes_back_with_its_id(service, workspace):
    service.say("older", days_ago=2)
    moved = service.say("wrong channel", days_ago=1)
    synced(workspace)
    ids = [one.id for one in archived(workspace)]
    service.closed.add(2)
    moved.channel = 2
    assert synced(workspace).deleted == 1
    service.closed.clear()
    synced(workspace)
    assert [(one.id, one.conversation_name) for one in archived(workspace)] == [
        (ids[0], "general"),
        (ids[1], "kitchen"),
    ]


@only("discord")
@pytest.mark.parametrize("was_seen", [True, False])
def test_an_export_from_before_an_edit_restores_nothing(service, workspace, tmp_path, was_seen):
    service.say("older", days_ago=2)
    slip = service.say("the code is 1234")
    older = write(tmp_path / "older", service.export())
    was_seen and synced(workspace)
    service.edit(slip, "never mind")
    synced(workspace)
    slip.is_deleted = True
    synced(workspace)
    import_paths(workspace, [older])
    assert texts(workspace) == ["older"]


@only("slack")
def test_a_stated_deletion_is_final(service, workspace, tmp_path):
    said = seed_chat(service)
    older = write(tmp_path / "older", service.export())
    synced(workspace)
    said["recent root"].is_deleted = said["news 0"].is_deleted = True
    assert synced(workspace).deleted == 2
    log = [{"type": "message", "subtype": "message_deleted", "ts": f"{said['news 0'].sent:.6f}"}]
    import_paths(
        workspace, [write(tmp_path / "log", service.export() | {"general/2026-01-02.json": log})]
    )
    assert import_paths(workspace, [older]).restored == 0
    assert in_archive(workspace) == in_chat(service)


@only("zulip")
@pytest.mark.parametrize("subject", ["message", "person", "conversation", "deleted"])
def test_what_was_forgotten_while_absent_stays_forgotten(service, workspace, tmp_path, subject):
    service.say("older", days_ago=2)
    slip = service.say("the code is 1234", author=2)
    synced(workspace)
    named = {"message": archived(workspace)[1].id, "person": "Bob", "conversation": "general"}
    slip.is_deleted = True
    assert synced(workspace).deleted == 1
    forget(workspace, find_subject(workspace, **{subject: named.get(subject, True)})[0])
    slip.is_deleted = False
    for slip.channel in (1, 2):
        synced(workspace)
        export(service, workspace, tmp_path / "export")
        assert slip.text not in texts(workspace)


def as_format_14(workspace, deleted):
    """The workspace as that release left it, had its sync deleted these texts."""
    posts = [
        Post(m.id, m.created_at, m.author, "", m.conversation_id, "", kind="deletion")
        for m in archived(workspace)
        if m.content in deleted
    ]
    import_items(workspace, "chat", posts, also=lambda connection: None)
    old = Workspace(workspace.root.with_name("old"))
    write(old.root, {"settings.toml": workspace.settings_file.read_bytes()})
    with workspace.database.read() as source, duckdb.connect(old.database.path) as target:
        target.execute("CREATE TABLE migrations AS SELECT range AS version, '' FROM range(1, 15)")
        for migration in MIGRATIONS[:14]:
            target.execute(migration.read_text(encoding="utf-8"))
        target.execute("DELETE FROM facts")
        for table in ("messages", "past_texts", "conversation_days", "cursors", "facts"):
            names = [name for name, *_ in target.execute(f"DESCRIBE {table}").fetchall()]
            rows = source.execute(f"SELECT {', '.join(names)} FROM {table}").fetchall()
            target.executemany(f"INSERT INTO {table} VALUES ({'?,' * len(names)})", rows)
        target.execute("DELETE FROM cursors WHERE place ~ '.*/(listed|topics|absent|sweep)'")
        target.execute("UPDATE cursors SET position = replace(position, 'floor', 'reached')")
    return Workspace(old.root)


@pytest.mark.parametrize("by", ["sync", "export"])
def test_what_format_14_inferred_is_undone(service, workspace, tmp_path, by):
    seed_chat(service)
    for number in range(110):  # more than Discord reads of a quiet channel
        service.say(f"filler {number}")
    synced(workspace)
    import_records(workspace, [record("1", 0), record("1", 0, deleted=True)])
    before = identities(workspace)
    old = as_format_14(workspace, {"old reply", "note 0", "note 1", "news 0"})
    counts = synced(old) if by == "sync" else export(service, old, tmp_path / "export")
    assert (counts.new, counts.restored) == (0, 4)
    import_records(old, [record("1", 0)])
    assert identities(old) == before


@only("slack")
def test_what_format_14_was_told_or_forgot_is_not(service, workspace, tmp_path):
    seed_chat(service)
    synced(workspace)
    forget(workspace, find_subject(workspace, message=archived(workspace)[-1].id)[0])
    old = as_format_14(workspace, {"recent root"})  # which leaves a tombstone
    assert export(service, old, tmp_path / "export").restored == 0
    assert not {"recent root", "news 2"} & set(texts(old))


@only("slack", "discord")
def test_a_sync_under_a_clock_that_was_ahead_hides_no_edit_from_the_next(service, workspace):
    said = seed_chat(service)
    with days_ago(-365):
        synced(workspace)
    service.edit(said["news 1"], "other news")
    assert synced(workspace).edited == 1


def test_what_an_older_export_restored_is_deleted_again(service, workspace, tmp_path):
    said = seed_chat(service)
    older = write(tmp_path / "older", service.export())
    synced(workspace)
    said["news 1"].is_deleted = True
    assert [synced(workspace).deleted for _ in range(2)] == [1, 0]
    assert import_paths(workspace, [older]).restored == 1
    assert synced(workspace).deleted == 1


def test_the_first_sync_after_format_14_gives_all_authors_their_ids(service, workspace):
    seed_chat(service)
    synced(workspace)
    old = as_format_14(workspace, {"news 0"})
    assert synced(old).edited == 0
    with old.database.read() as connection:
        assert not connection.execute("FROM messages WHERE author_id IS NULL").fetchall()
