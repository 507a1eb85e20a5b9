"""Importing Teams again mends what earlier readers stored. Generic records stand in for them."""

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import said
from stack_pipeline_tests.ingest.exports import teams_browser_message as browser

ROWS = [
    browser(0, "'@Bo hi"),
    browser(1, "Ann added Bo", "[system]"),
    browser(2, "", "Bo", forwarded="Cy: at six", reply_to="Ann: @Bo hi"),
]


def store(workspace, records):
    import_records(workspace, records)
    x.mark_as_upgraded(workspace)
    return x.archived(workspace)


def test_the_extensions_messages_leave_chat_under_their_keys(workspace, read):
    first, _, last = store(workspace, ROWS)
    after = read({"Ovens.csv": x.teams_csv(*ROWS)})
    assert said(after) == [("Ann", "@Bo hi"), ("Bo", "Forwarded from Cy: at six")]
    assert [(one.key, one.conversation_name) for one in after] == [
        (first.key, "Ovens"),
        (last.key, "Ovens"),
    ]
    assert after[1].reply_to == after[0].id
    assert read({}) == after


@pytest.mark.parametrize(
    ("subject", "expected"),
    [({"message": ROWS[2]["id"]}, ["Ann", "Bo"]), ({"conversation": "chat"}, [])],
)
def test_what_was_forgotten_in_chat_stays_forgotten(workspace, read, subject, expected):
    store(workspace, ROWS)
    forget(workspace, find_subject(workspace, **subject)[0])
    after = read({"Ovens.csv": x.teams_csv(*ROWS, browser(3, "new", "Bo"))})
    assert [one.author for one in after] == expected


def test_a_list_of_writers_gives_way_to_a_longer_one_and_to_a_topic(read):
    def names(number, authors, *chats):
        senders = ({"from": {"user": {"displayName": name}}} for name in authors.split())
        page = [x.teams_message(number + n, "hi", **one) for n, one in enumerate(senders)]
        return {one.conversation_name for one in read({"a.json": page, "c.json": [*chats]})}

    assert names(1, "Bo") == {"Bo"}
    assert names(2, "Ann Bo") == {"Ann, Bo"}
    assert names(4, "Bo", {"id": "19:c", "topic": "Ovens"}) == {"Ovens"}
    assert names(5, "Cy") == {"Ovens"}


def test_forgetting_finds_the_file_before_it_is_imported_again(workspace):
    *_, forward = store(workspace, ROWS)
    file = x.write(workspace.inbox / "imported", {"Ovens.csv": x.teams_csv(*ROWS)}) / "Ovens.csv"
    forget(workspace, find_subject(workspace, message=forward.id)[0])
    assert not file.exists()
