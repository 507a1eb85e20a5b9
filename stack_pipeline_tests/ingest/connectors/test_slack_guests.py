"""People of other organisations are in no list of members, and their messages have no profile."""

from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest.connectors.stand_in import SERVER_ERROR
from stack_pipeline_tests.ingest.connectors.syncs import only, synced
from stack_pipeline_tests.ingest.exports import archived, said, write

pytestmark = only("slack")

GUESTS = {7: "Gita", 8: "Hugo"}


def asked_for(service):
    return sorted(query["user"] for path, query in service.requests if path.endswith("users.info"))


def test_guests_are_asked_for_once_and_keep_their_names(service, workspace, tmp_path):
    service.guests, service.page_size, service.direct[5] = GUESTS, 2, 8
    workspace.change_settings({"connections.chat.direct": True})
    root = service.say("hello from @USA", author=7)
    service.say("thanks <@U00000007> and <@U00000008>!", thread=root)
    service.say("again", author=7, channel=2)
    service.say("who am I, <@U00000001>?", author=9)
    service.say("between us", author=8, channel=5)
    expected = [
        ("Gita", "hello from @USA"),
        ("Ann", "thanks @Gita and @Hugo!"),
        ("Gita", "again"),
        ("U00000009", "who am I, @Ann?"),
        ("Hugo", "between us"),
    ]
    synced(workspace)
    assert said(archived(workspace)) == expected
    assert archived(workspace)[-1].conversation_name == "Hugo, stacks"
    assert asked_for(service) == ["U00000007", "U00000008", "U00000009"]

    service.fault_for = lambda path, query: SERVER_ERROR if path.endswith("users.info") else None
    assert synced(workspace).edited == 0
    assert import_paths(workspace, [write(tmp_path / "export", service.export())]).edited == 0
    assert said(archived(workspace)) == expected


def test_what_was_stored_under_an_id_gets_the_name_though_slack_lost_it(service, workspace):
    service.say("long ago", days_ago=100, author=7)
    service.say("ask <@U00000008> or <@U00000009>, not @U00000001", days_ago=100)
    edited = service.say("draft", days_ago=1, author=7)
    synced(workspace)
    before = [(one.id, one.arrival, one.url) for one in archived(workspace)]
    service.guests = GUESTS
    service.expire(90)
    service.edit(edited, "for <@U00000008>")
    synced(workspace)
    assert said(archived(workspace)) == [
        ("Gita", "long ago"),
        ("Ann", "ask @Hugo or @U00000009, not @U00000001"),
        ("Gita", "for @Hugo"),
    ]
    assert [(one.id, one.arrival, one.url) for one in archived(workspace)] == before
