"""Importing again mends what the first release misread. Generic records stand in for it."""

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.ingest.exports import said

RIGHT = ("Jiří Dvořák", "Příliš brzy, sejdeme se ve čtvrtek u řeky.")
GARBLED = ("Jiøí Dvoøák", "Pøíliš brzy, sejdeme se ve ètvrtek u øeky.")
CZECH = {
    "a.csv": ("created_at;author;content\n" + f"{x.T};{';'.join(RIGHT)}\n" * 2).encode("cp1250")
}
MISREAD = {
    "code page": (CZECH, [(x.T, *GARBLED, "chat")] * 2, [RIGHT] * 2),
    "slackdump": (
        x.ONE_OF_EACH["slackdump"],
        [(x.ts(0), "U1", "Hi", "C2"), (x.ts(9), "U1", "<@U1> has joined the channel", "C2")],
        [("U1", "Hi"), ("U1", "Yo")],
    ),
    "messenger": (
        x.ONE_OF_EACH["messenger encrypted"],
        [(x.T, "Bo", "Hi", "chat")],
        [("Bo", "Hi")],
    ),
    "whatsapp contact": (
        {
            "Чат WhatsApp с контактом Иван.txt": "14.03.2026, 21:00 - Иван: <Без медиафайлов>\n"
            "14.03.2026, 21:00 - Иван: null\n"
        },
        [("2026-03-14 21:00", "Иван", text, "контактом Иван") for text in ("[attachment]", "null")],
        [("Иван", "[attachment]")] * 2,
    ),
    "whatsapp web": (
        x.WHATSAPP_WEB,
        [
            ("2026-03-14 21:00:10", "Ann", "Rye today?", "chat"),
            ("2026-03-14 21:00:20", "- Ann set the rule", "admins only", "chat"),
            ("2026-03-14 21:01:30", "You", "<image omitted> Baked", "chat"),
        ],
        [("Ann", "Rye today?"), ("You", "[attachment]\nBaked")],
    ),
}


def store(workspace, rows):
    names = ("created_at", "author", "content", "conversation_name")
    import_records(workspace, [dict(zip(names, row, strict=True)) for row in rows])
    x.mark_as_upgraded(workspace)
    return x.archived(workspace)


@pytest.mark.parametrize(("files", "misread", "expected"), MISREAD.values(), ids=MISREAD)
def test_a_misread_message_is_mended_under_its_key(workspace, read, files, misread, expected):
    before = store(workspace, misread)
    after = read(files)
    assert said(after) == expected
    assert after[0].key == before[0].key
    assert len({message.conversation_id for message in after}) == 1
    assert read(files) == after
    assert (read.report.new, read.report.edited) == (0, 0)


@pytest.mark.parametrize("case", ["code page", "slackdump", "messenger"])
def test_what_was_forgotten_as_misread_stays_forgotten(workspace, read, case):
    files, misread, expected = MISREAD[case]
    first, *_ = store(workspace, misread[:1])
    forget(workspace, find_subject(workspace, message=first.id)[0])
    assert said(read(files)) == expected[1:]


def test_a_person_who_was_forgotten_under_a_garbled_name_stays_forgotten(workspace, read):
    store(workspace, [(x.T, *GARBLED, "chat")] * 2)
    forget(workspace, find_subject(workspace, person=GARBLED[0])[0])
    assert read(CZECH) == []


def test_a_matrix_edit_that_waits_without_its_senders_id_applies_by_name(workspace, read):
    read({"a.json": [x.matrix_edit(2, 1, "seven"), x.matrix_edit(3, 1, "no", sender="@bo:x.org")]})
    with workspace.database.write() as connection:
        connection.execute("UPDATE set_aside SET author_id = NULL")
    x.mark_as_upgraded(workspace)
    assert [one.content for one in read({"a.json": [x.matrix_event(1, "six")]})] == ["seven"]


def test_slack_ids_give_way_to_names_and_never_the_reverse(read):
    post = x.slack_message(0, "hi", "U77")
    named = x.slack_message(1, "yo", "U77", user_profile={"real_name": "Paz"})
    assert said(read(x.slack(post))) == [("U77", "hi")]
    assert said(read(x.slack(post, named)))[0] == ("Paz", "hi")
    assert said(read(x.slack(post)))[0] == ("Paz", "hi")
