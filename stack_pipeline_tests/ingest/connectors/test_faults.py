"""No fault loses a message, deletes one, or hangs."""

import multiprocessing
import shutil
import time
from random import Random
from threading import Event

import pytest

from stack_pipeline.ingest.connectors import client
from stack_pipeline.ingest.connectors.syncing import UNFINISHED, sync, sync_all
from stack_pipeline.services.connections import list_connections, stale_source_notes
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.ingest.connectors import stand_in as faults
from stack_pipeline_tests.ingest.connectors import syncs
from stack_pipeline_tests.ingest.connectors.syncs import (
    in_archive,
    in_chat,
    only,
    seed_chat,
    synced,
)
from stack_pipeline_tests.ingest.exports import archived


def is_page(path):
    return path.endswith(("/messages", ".history", ".replies", "/public"))


def test_passing_faults_are_waited_out(service, workspace, waits, monkeypatch):
    seed_chat(service)
    service.page_size = 3
    kinds = (faults.RATE_LIMIT, faults.SERVER_ERROR, faults.DROP, faults.HTML)
    service.faults = {number: kinds[number // 2 % 4] for number in range(0, 500, 2)}
    service.faults[10] = faults.HANG
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.3)
    synced(workspace)
    assert in_archive(workspace) == in_chat(service)
    assert waits[:4] == [3, 1, 1, 1]  # The first is what the service asked for.


def test_empty_pages_lose_and_delete_nothing(service, workspace):
    said = seed_chat(service)
    service.page_size, chance = 3, Random(1)
    for _ in range(2):
        service.fault_for = lambda path, _: is_page(path) and chance.random() < 0.4 and faults.EMPTY
        assert sync(workspace, "chat").imported.deleted == 0
        service.fault_for = lambda *_: None
        assert synced(workspace).deleted == 0
        assert in_archive(workspace) == in_chat(service)
        service.say("one more", thread=said["recent root"])


def test_a_revoked_token_keeps_what_was_read(service, workspace):
    seed_chat(service)
    service.page_size = 2

    def revoke(path, _):
        service.is_revoked = sum(is_page(one) for one, _ in service.requests) >= 3

    service.fault_for = revoke
    report = sync(workspace, "chat")
    assert "revoked" in report.error and 0 < report.imported.new < len(service.messages)
    assert list_connections(workspace)[0].error == report.error
    assert "not been read in full" in stale_source_notes(workspace)[0]

    service.is_revoked, service.fault_for = False, lambda *_: None
    synced(workspace)
    assert in_archive(workspace) == in_chat(service) and stale_source_notes(workspace) == []


@only("slack")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(faults.RATE_LIMIT, "limits the rate"), (faults.SERVER_ERROR, "502"), (faults.EMPTY, "never")],
)
def test_a_lasting_fault_ends_the_sync(service, workspace, monkeypatch, fault, cause):
    monkeypatch.setattr(client.PagingGuard, "_MAX_EMPTY_PAGES", 5)
    service.channels = {number: f"room-{number}" for number in range(1, 30)}
    for number in service.channels:
        service.say("hello", channel=number)
    service.fault_for = lambda path, _: is_page(path) and fault
    assert cause in sync(workspace, "chat").error
    assert len(service.requests) < 25


@only("slack")
def test_one_failing_channel_or_connection_stops_no_other(service, workspace):
    seed_chat(service)
    broken = service.options | {"service": "slack", "token_env": "UNSET_TOKEN"}
    working = workspace.settings.connections["chat"].model_dump(exclude_none=True)
    workspace.change_settings({"connections": {"broken": broken, "chat": working}})
    service.fault_for = lambda _, query: query.get("channel") == "C00000001" and faults.SERVER_ERROR
    first, second = sync_all(workspace)
    assert "UNSET_TOKEN is not set" in first.error and second.error.startswith("#general: ")
    assert [one.content for one in archived(workspace)] == ["note 1", "note 3"]


@only("slack")
def test_ctrl_c_keeps_the_pages_and_the_next_sync_goes_on_from_there(service, workspace):
    for number in range(40):
        service.say(f"note {number}", days_ago=60 - number)
    service.page_size = 4

    def interrupt(*_):
        if sum(is_page(path) for path, _ in service.requests) == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sync(workspace, "chat", interrupt)
    assert len(archived(workspace)) == 32 and list_connections(workspace)[0].error == UNFINISHED
    service.requests.clear()
    assert synced(workspace).new == 8
    assert sum(is_page(path) for path, _ in service.requests) < 8


def test_killed_syncs_end_in_the_same_archive(service, workspace, tmp_path):
    """Seven kills for each service, each a seeded time after a seeded request for a page."""
    said = seed_chat(service)
    for number in range(30):
        service.say(f"more {number}", channel=2, thread=said["note 1"] if number % 5 else None)
    service.page_size, chance = 3, Random(service.service)
    undisturbed = Workspace(shutil.copytree(workspace.root, tmp_path / "undisturbed"))
    synced(undisturbed)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([syncs.__name__, "pandas"])
    for turn in range(7):
        reached, pages = Event(), iter(range(turn + chance.randrange(2), -99, -1))

        def count(path, _, reached=reached, pages=pages):
            left = next(pages) if is_page(path) else 1
            if left <= 0:
                reached.set()
            return left < -1 and faults.HANG  # so that it cannot finish first

        service.fault_for = count
        process = processes.Process(target=syncs.sync_in_small_batches, args=(workspace.root,))
        process.start()
        while process.is_alive() and not reached.wait(0.01):
            pass
        time.sleep(chance.random() * 0.05)
        process.kill()
        process.join()
        assert process.exitcode == -9
    service.fault_for = lambda *_: None
    assert synced(workspace).new < len(service.messages)

    def rows(one):
        """Arrival numbers go by batch."""
        return [vars(message) | {"arrival": None} for message in archived(one)]

    assert rows(workspace) == rows(undisturbed)
