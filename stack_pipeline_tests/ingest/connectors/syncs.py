"""Helpers for the tests of syncing."""

import os
import time
from contextlib import contextmanager
from datetime import datetime
from unittest.mock import patch

import pytest

from stack_pipeline.core.sharing import Audience
from stack_pipeline.ingest.connectors import connector, syncing
from stack_pipeline.store.archive import places
from stack_pipeline.store.sharing.screen import Screen
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.ingest.connectors.stand_in import DAY, PEOPLE, TOKEN
from stack_pipeline_tests.ingest.exports import archived


def only(*services):
    return pytest.mark.parametrize("service", services, indirect=True)


def synced(workspace):
    """The counts of a sync that must succeed."""
    report = syncing.sync(workspace, "chat")
    assert report.error is None, report.error
    return report.imported


def seed_chat(service):
    """Two channels, an old thread and a recent one. Returns the messages by their text."""
    old = service.say("old root", days_ago=40)
    service.say("old reply", days_ago=39, author=2, thread=old)
    for number in range(4):
        service.say(f"note {number}", days_ago=30 - number, channel=1 + number % 2)
    recent = service.say("recent root", days_ago=3, author=2)
    for number in range(3):
        service.say(f"reply {number}", days_ago=2, author=1 + number % 2, thread=recent)
    for number in range(3):
        service.say(f"news {number}", days_ago=1)
    return {message.text: message for message in service.messages}


@contextmanager
def days_ago(days):
    """A sync in here takes place at that time."""
    with patch.object(connector, "datetime", wraps=datetime) as clock:
        clock.now = lambda zone: datetime.fromtimestamp(time.time() - days * DAY, zone)
        yield


def stated(workspace, *ids):
    with workspace.database.read() as connection:
        return places.load_privacy(connection, ids)


def public(workspace):
    """The texts that a recipient gets by default."""
    anyone = Audience((), gets_unstated=False, gets_everything=False)
    with workspace.database.read() as connection:
        screen = Screen(connection, workspace.settings.sharing, [anyone])
    return [one.content for one in archived(workspace) if screen.shows(one)]


def in_archive(workspace):
    return sorted((one.author, one.content, one.reactions) for one in archived(workspace))


def in_chat(service):
    return sorted((PEOPLE[one.author], one.text, one.reactions) for one in service.standing())


def sync_in_small_batches(root):
    """For a process that will be killed."""
    os.environ["CHAT_TOKEN"] = TOKEN
    syncing.BATCH_ITEMS = 4
    syncing.sync(Workspace(root), "chat")
