"""A Matrix edit counts if it is the author's, until it is redacted. And who can read a room."""

import pytest

from stack_pipeline.store.archive import set_aside
from stack_pipeline.store.merge.retracting import RETRACTED
from stack_pipeline_tests.chat import analyse
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.connectors.syncs import stated

BOB = "@bob:x.org"
ORIGINAL = x.matrix_event(1, "six")
EDIT, LATER = x.matrix_edit(2, 1, "hunter2"), x.matrix_edit(3, 1, "eight")
REDACTION = x.matrix_event(9, {}, "m.room.redaction", redacts="$2")
REDACTED = x.matrix_event(2, {})


def bundled(edit, message=ORIGINAL):
    return message | {"unsigned": {"m.relations": {"m.replace": edit}}}


def state(kind, **content):
    return x.matrix_event(0, content, f"m.room.{kind}", state_key="")


def named_ann(user):
    return x.matrix_event(0, {"displayname": "Ann"}, "m.room.member", user, state_key=user)


@pytest.fixture
def texts(read):
    """After each list of events has been imported in turn."""
    return lambda *files: [m.content for m in [read({"a.json": x.matrix(*f)}) for f in files][-1]]


@pytest.mark.parametrize(("sender", "expected"), [(BOB, "six"), ("@ann:x.org", "seven")])
@pytest.mark.parametrize("order", ["together", "later", "earlier", "bundled"])
def test_only_the_authors_edit_counts(texts, workspace, sender, expected, order):
    edit = x.matrix_edit(2, 1, "seven", sender=sender)
    hers, theirs = [named_ann("@ann:x.org"), ORIGINAL], [named_ann(sender), edit]
    files = {"together": [hers + theirs], "later": [hers, theirs], "earlier": [theirs, hers]}
    assert texts(*files.get(order, [[bundled(edit)]])) == [expected]
    assert x.archived(workspace)[0].author_id == "matrix-@ann:x.org"
    with workspace.database.read() as connection:
        assert set_aside.count(connection) == 0


def test_an_edit_waits_until_the_archive_knows_the_authors_id(texts, workspace):
    texts([named_ann("@ann:x.org"), ORIGINAL])
    with workspace.database.write() as connection:
        connection.execute("UPDATE messages SET author_id = NULL")
    forged = x.matrix_edit(4, 1, "forged", sender=BOB)
    assert texts([named_ann(BOB), forged, LATER]) == ["six"]
    assert texts([ORIGINAL]) == ["eight"]


def test_a_forgery_that_format_14_applied_is_taken_back(texts, workspace):
    texts([named_ann("@ann:x.org"), ORIGINAL, EDIT])
    with workspace.database.write() as connection:
        connection.execute("UPDATE messages SET author_id = NULL, edit_key = NULL")
    x.mark_as_upgraded(workspace)
    assert texts([EDIT | {"sender": BOB}], [ORIGINAL]) == ["six"]


APPLIED = bundled(EDIT, x.matrix_event(1, "hunter2"))  # as Element exports it


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([[ORIGINAL, EDIT, REDACTION]], "six"),
        ([[ORIGINAL, EDIT], [ORIGINAL, REDACTED], [ORIGINAL, EDIT]], "six"),
        ([[ORIGINAL, REDACTED], [ORIGINAL, EDIT]], "six"),
        ([[bundled(EDIT)], [ORIGINAL, REDACTION], [bundled(EDIT)]], "six"),
        ([[APPLIED], [ORIGINAL, REDACTED], [APPLIED]], "six"),
        ([[ORIGINAL, REDACTED], [APPLIED]], "six"),
        ([[EDIT], [REDACTION], [ORIGINAL]], "six"),
        ([[ORIGINAL, EDIT, LATER], [REDACTION]], "eight"),
        ([[ORIGINAL, EDIT], [REDACTION]], RETRACTED),
        ([[ORIGINAL, EDIT], [REDACTION], [ORIGINAL, EDIT]], "six"),
        ([[ORIGINAL, EDIT, LATER], [ORIGINAL, EDIT, x.matrix_event(3, {})]], "hunter2"),
    ],
)
def test_a_redacted_edit_is_taken_back(texts, files, expected):
    assert texts(*files) == [expected]


def test_its_words_leave_the_summaries_at_once(texts, workspace):
    def results():
        with workspace.database.read() as connection:
            return str(connection.execute("FROM assets.summaries").fetchall())

    workspace.change_settings({"engine": "rules"})
    texts([ORIGINAL, x.matrix_edit(2, 1, "We decided that the password is hunter2.")])
    analyse(workspace)
    assert "hunter2" in results()
    texts([REDACTION])
    assert "hunter2" not in results()


PUBLIC = state("join_rules", join_rule="public")
JOINED = state("history_visibility", history_visibility="joined")
SHARED = state("history_visibility", history_visibility="shared")


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], None),
        ([PUBLIC, SHARED], False),
        ([x.matrix_event(0, {"join_rule": "public"}, "m.room.join_rules")], None),
        ([PUBLIC, state("join_rules", join_rule="restricted")], True),
        ([PUBLIC, JOINED], True),
        ([PUBLIC, JOINED, x.matrix_event(0, "unseen by newcomers"), SHARED], True),
        ([PUBLIC, state("encryption", algorithm="m.megolm.v1.aes-sha2")], True),
        ([state("member", is_direct=True)], True),
        ([PUBLIC, {"type": "m.direct", "content": {BOB: ["!r:x.org"]}}], True),
    ],
)
def test_a_file_says_who_can_read_a_room(texts, workspace, events, expected):
    texts([*events, ORIGINAL])
    assert stated(workspace, "matrix-!r:x.org").get("matrix-!r:x.org") is expected
