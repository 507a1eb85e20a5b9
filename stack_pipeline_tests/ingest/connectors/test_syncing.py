"""What holds for every service, through its real client against its stand-in."""

from datetime import UTC, datetime, timedelta

from stack_pipeline.ingest import limits
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.ingest.own_posts import SIGNATURE
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.ingest.connectors.stand_in import BOT
from stack_pipeline_tests.ingest.connectors.syncs import (
    in_archive,
    in_chat,
    only,
    seed_chat,
    synced,
)
from stack_pipeline_tests.ingest.exports import archived, write


def test_history_then_every_kind_of_change(service, workspace):
    said = seed_chat(service)
    service.page_size = 2
    assert synced(workspace).new == len(said)
    assert in_archive(workspace) == in_chat(service)
    assert all(one.url.startswith("http") for one in archived(workspace))

    service.page_size = 1000
    service.say("late reply", thread=said["old root"])
    service.say("first reply", thread=said["note 0"])
    service.say("more news", channel=2)
    service.edit(said["news 0"], "news, corrected")
    service.edit(said["reply 0"], "reply, corrected")
    said["news 2"].is_deleted = said["reply 1"].is_deleted = True
    said["news 1"].reactions = 2
    counts = synced(workspace)
    assert (counts.new, counts.edited, counts.deleted) == (3, 2, 2)
    assert in_archive(workspace) == in_chat(service)
    threads = {one.content: one.thread_id for one in archived(workspace)}
    assert threads["late reply"] == threads["old root"] != threads["recent root"]
    assert threads["first reply"] == threads["note 0"] is not None

    # With no new message to give them away.
    service.edit(said["reply 2"], "last reply, corrected")
    said["recent root"].is_deleted = True
    said["news 1"].reactions = 0
    synced(workspace)
    assert in_archive(workspace) == in_chat(service)


def test_an_export_and_a_sync_agree_and_bring_nobody_back(service, workspace, tmp_path):
    said = seed_chat(service)
    import_paths(workspace, [write(tmp_path / "before", service.export())])
    counts = synced(workspace)
    assert (counts.new, counts.edited, counts.deleted) == (0, 0, 0)

    forget(workspace, find_subject(workspace, person="Bob")[0])
    service.say("from Bob", author=2, thread=said["recent root"])
    service.say("from Ann", thread=said["recent root"])
    assert synced(workspace).new == 1
    again = import_paths(workspace, [write(tmp_path / "after", service.export())])
    assert (again.new, again.edited) == (0, 0)
    assert in_archive(workspace) == [row for row in in_chat(service) if row[0] == "Ann"]


def test_since_and_an_earlier_one(service, workspace):
    said = seed_chat(service)
    service.page_size = 3
    today = datetime.now(UTC).date()
    workspace.change_settings({"connections.chat.since": today - timedelta(days=10)})
    service.say("late reply", thread=said["old root"])
    synced(workspace)
    synced(workspace)  # Slack's old threads are found a page at a time.
    texts = {one.content for one in archived(workspace)}
    assert {"recent root", "late reply"} <= texts and not {"old root", "note 3"} & texts
    workspace.change_settings({"connections.chat.since": today - timedelta(days=100)})
    synced(workspace)
    assert in_archive(workspace) == in_chat(service)


def test_what_the_service_let_expire_stays(service, workspace, tmp_path):
    said = seed_chat(service)
    import_paths(workspace, [write(tmp_path / "export", service.export())])
    said["note 0"].is_deleted = said["old reply"].is_deleted = True
    assert [synced(workspace).deleted for _ in range(2)] == [0, 0]


@only("slack")
def test_an_oversized_message_is_set_aside_and_passed(service, workspace):
    service.say("x" * (limits.MESSAGE_CHARACTERS + 1))
    service.say("and then")
    counts = synced(workspace)
    assert (counts.new, counts.set_aside) == (1, 1)


@only("slack")
def test_our_own_digests_are_not_chat(service, workspace):
    service.say(f"Nothing happened. {SIGNATURE}", author=BOT)
    service.say(f"What is this {SIGNATURE}?")
    service.say("Build passed", author=BOT)
    synced(workspace)
    assert [one.author for one in archived(workspace)] == ["Ann", "stacks"]


@only("zulip")
def test_a_run_syncs_first_and_nothing_new_analyses_nothing(service, workspace, stacks):
    seed_chat(service)
    assert stacks("run", "--engine", "rules", "--json").json["new_messages"] == 13
    assert stacks("run", "--json").json["days"] == 0
    service.say("more news")
    service.is_revoked = True
    outcome = stacks("run")
    assert "chat is behind" in outcome.err and "revoked" in outcome.err
    assert "The source chat is behind" in stacks("digest", "--since", "2020-01-01").out
    service.is_revoked = False
    synced(workspace)
    assert make_plan(workspace, False).new_messages == 1
    assert "behind" not in stacks("digest", "--since", "2020-01-01").out
