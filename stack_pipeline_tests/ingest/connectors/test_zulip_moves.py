"""A message that moves to another channel keeps its id, which lies below that channel's cursor."""

from itertools import product

import pytest

from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.ingest.connectors.stand_in import PEOPLE
from stack_pipeline_tests.ingest.connectors.syncs import only, public, synced
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import ANNOUNCER
from stack_pipeline_tests.ingest.exports import archived

pytestmark = only("zulip")

GENERAL, KITCHEN, BOARD, UNREAD, UNREAD_PRIVATE, UNSEEN = range(1, 7)
READ, PUBLIC = (GENERAL, KITCHEN, BOARD), (GENERAL, KITCHEN, UNREAD)
ALL, END, MIDDLE, START = slice(None), slice(1, None), slice(1, 2), slice(1)
MOVES = [  # from where, to where, and which part of a topic
    (GENERAL, KITCHEN, START),
    (GENERAL, BOARD, ALL),
    (GENERAL, UNREAD_PRIVATE, MIDDLE),
    (GENERAL, UNSEEN, END),
    (GENERAL, UNSEEN, MIDDLE),
    (BOARD, GENERAL, END),
    (UNREAD, GENERAL, ALL),
    (UNSEEN, GENERAL, MIDDLE),
]


@pytest.fixture(autouse=True)
def channels(service, workspace):
    service.channels = {number: f"channel {number}" for number in range(1, 7)}
    service.private, service.closed = {BOARD, UNREAD_PRIVATE, UNSEEN}, {UNSEEN}
    workspace.change_settings({"connections.chat.channels": list(map(str, READ))})
    for number in READ:
        service.say(f"first in {number}", days_ago=60, channel=number)


def topic(service, name, days_ago, channel):
    root = service.say(f"{name} 0", days_ago, channel=channel)
    return [root, *(service.say(f"{name} {n}", days_ago, 1, channel, root) for n in (1, 2))]


def move(service, messages, there, has_notice=False):
    for channel in (messages[0].channel, there) * has_notice:
        root = messages[0].thread or messages[0]
        service.say("Moved: #**a>b**", author=ANNOUNCER, channel=channel, thread=root)
    for one in messages:
        one.channel = there


def check(service, workspace):
    """All that is read is stored once and in its place, and only what is public is shared."""
    stored, shared = archived(workspace), set(public(workspace))
    places = {one.content: int(one.conversation_id.rpartition("-")[2]) for one in stored}
    assert len(places) == len(stored)
    for one in (one for one in service.messages if one.author != ANNOUNCER):
        if one.channel in READ:
            assert places.get(one.text) == one.channel, one.text
            assert (one.text in shared) == (one.channel in PUBLIC), one.text
        elif one.channel not in PUBLIC:
            assert one.text not in shared


@pytest.mark.parametrize("has_notice", [False, True])
def test_nothing_is_doubled_lost_or_leaked_there_and_back(service, workspace, has_notice):
    moves = [
        (topic(service, f"{age} days, {here} to {there}, {part}", age, here)[part], here, there)
        for age, (here, there, part) in product((30, 2), MOVES)
    ]
    for number in READ:
        service.say(f"last in {number}", channel=number)
    synced(workspace)
    ids = {one.content: one.id for one in archived(workspace)}
    for messages, _, there in moves:
        move(service, messages, there, has_notice)
    synced(workspace)
    check(service, workspace)
    for messages, here, _ in moves:
        move(service, messages, here, has_notice)
    synced(workspace)
    check(service, workspace)
    assert ids.items() <= {one.content: one.id for one in archived(workspace)}.items()


def test_a_long_channel_gets_a_topic_at_once_and_a_lone_message_in_its_turn(service, workspace):
    whole, answered = topic(service, "whole", 50, UNREAD), topic(service, "answered", 50, UNREAD)
    lone = topic(service, "lone", 50, GENERAL)[1]
    lone.channel = UNREAD
    topic(service, "later", 30, GENERAL), topic(service, "latest", 20, GENERAL)
    service.page_size = 6
    synced(workspace)
    move(service, [*whole, *answered, lone], GENERAL)
    service.say("an answer", thread=answered[0])
    assert [synced(workspace).new for _ in range(2)] == [7, 1]
    check(service, workspace)


def test_an_author_with_a_new_name_doubles_nothing(service, workspace, monkeypatch):
    moved = topic(service, "plan", 30, GENERAL)
    synced(workspace)
    monkeypatch.setitem(PEOPLE, 1, "Ann Baker")
    move(service, moved, BOARD)
    assert synced(workspace).moved == 3
    check(service, workspace)


def test_a_topic_that_expires_from_its_start_stays_public(service, workspace):
    root = service.messages[0]
    for age in (50, 30, 1):
        service.say(f"{age} days ago", age, thread=root)
    synced(workspace)
    root.is_deleted = service.messages[3].is_deleted = True
    synced(workspace)
    assert {root.text, "50 days ago"} <= set(public(workspace))


def test_what_moves_into_a_forgotten_channel_does_not_stay_public(service, workspace):
    topics = [topic(service, f"pay {age}", age, GENERAL) for age in (30, 2)]
    synced(workspace)
    forget(workspace, find_subject(workspace, conversation=f"channel {BOARD}")[0])
    for messages in topics:
        move(service, messages, BOARD, has_notice=True)
    synced(workspace)
    assert public(workspace) == [f"first in {GENERAL}", f"first in {KITCHEN}"]
