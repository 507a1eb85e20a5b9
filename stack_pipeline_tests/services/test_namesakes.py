"""`forget --person` takes all of one person, and nothing of another."""

import re
import shlex

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths, import_records
from stack_pipeline.services.forgetting import find_subject
from stack_pipeline.store.archive import set_aside
from stack_pipeline.store.db.database import column
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.ingest import exports as x
from stack_pipeline_tests.services.test_forgetting import files_holding, forget_now, hand_in

FAR = 50 * 365 * 86_400


@pytest.fixture(autouse=True)
def empty(workspace):
    x.with_empty_archive(workspace)


@pytest.fixture
def take(workspace, tmp_path):
    def run(files):
        run.count += 1
        return import_paths(workspace, [x.write(tmp_path / str(run.count), files)])

    run.count = 0
    return run


def slack(names, *said):
    """`said` are pairs of a second and a user."""
    files = x.slack(*(x.slack_message(second, f"{user} {second}", user) for second, user in said))
    return files | {"users.json": [{"id": own, "name": name} for own, name in names.items()]}


def whatsapp(*lines, name="Family"):
    text = "".join(f"14/03/2026, 10:{n:02} - {line}\n" for n, line in enumerate(lines))
    return {f"WhatsApp Chat with {name}.txt": text}


def texts(workspace):
    return [message.content for message in x.archived(workspace)]


def choices(text):
    return [shlex.split(typed)[0] for typed in re.findall(r"--person ('.*?'|\S+) \(", text)]


def offered(workspace, name):
    with pytest.raises(InputError, match="more than one person") as refusal:
        find_subject(workspace, person=name)
    return choices(str(refusal.value))


def without_ids(workspace):
    """As a release stored them."""
    with workspace.database.write() as connection:
        connection.execute("UPDATE messages SET author_id = NULL")


def test_two_people_of_one_name_are_refused_and_then_told_apart(stacks, workspace, take):
    take(slack({"U1": "Alex", "U2": "alex"}, (0, "U1"), (1, "U2"), (2, "U2")))
    refused = stacks("forget", "--person", "Alex", "--yes")
    assert (refused.status, len(texts(workspace))) == (2, 3)
    assert choices(refused.err) == ["id:slack-U1", "id:slack-U2"]
    assert "2 messages in ovens, the last on 2026-03-02" in refused.err

    done = stacks("forget", "--person", "slack-U1", "--yes")
    assert (done.status, choices(done.err)) == (0, ["id:slack-U2"])
    later = take(
        slack({"U1": "Sasha", "U2": "Alex", "U4": "Alex"}, (5, "U1"), (6, "U2"), (7, "U4"))
    )
    assert (later.forgotten, texts(workspace)) == (1, ["U2 1", "U2 2", "U2 6", "U4 7"])
    assert stacks("export", "messages").rows[0]["author_id"] == "slack-U2"


@pytest.mark.parametrize("name", ["alex", "Sasha", "id:u1"])
def test_all_of_a_renamed_person_goes(workspace, name):
    def hers(own_id, second, author):
        return record(own_id, second, f"quixotry number {own_id}", author, author_id="u1")

    files = {"old.json": [hers("a", 0, "Alex")], "new.json": [hers("b", 1, "Sasha")]}
    files |= {"gone.json": [hers("c", 2, "Al")], "far.json": [hers("d", FAR, "S.")]}
    hand_in(workspace, files | {"bo.json": [record("e", 3, "stays", "Bo", author_id="u2")]})
    import_records(workspace, [hers("c", 2, "Al") | {"deleted": True}])
    assert find_subject(workspace, person=name)[1] == 4
    assert {file.name for file in forget_now(workspace, person=name).removed} == set(files)
    assert (texts(workspace), files_holding(workspace, "quixotry")) == (["stays"], set())


def test_one_person_in_several_apps_is_named_once_for_each(stacks, workspace, take):
    take(slack({"U1": "Alex", "U2": "Bo"}, (0, "U1"), (1, "U2")) | whatsapp("Alex: hi", "Bo: yo"))
    take({"a.json": [record("a", 0, "another", "Alex")]})
    assert set(offered(workspace, "Alex")) == {"id:slack-U1", "log:Alex", "records:Alex"}
    told = stacks("forget", "--person", "id:slack-U1", "--person", "log:Alex", "--yes", "--json")
    assert told.json["forgotten"] == 2
    assert take(whatsapp("Alex: new", name="Club")).forgotten == 1
    assert take({"a.json": [record("b", 9, "again", "Alex")]}).new == 1
    assert sorted(texts(workspace)) == ["U2 1", "again", "another", "yo"]


def test_messages_without_an_id_under_a_former_name_are_asked_about(workspace, take):
    before = slack({"U1": "Alex"}, (0, "U1"), (1, "U1"))
    take(before)
    without_ids(workspace)
    assert "import the export again" in find_subject(workspace, person="Alex")[0].notes[0]
    take(slack({"U1": "Sasha"}, (1, "U1"), (2, "U1")))
    assert offered(workspace, "Sasha") == ["id:slack-U1", "slack:Alex"]
    assert take(before).describe() == "0 new messages, 2 already known."
    assert find_subject(workspace, person="Sasha")[1] == 3


def test_learning_ids_leaves_nothing_to_analyse_again(workspace):
    workspace.change_settings({"engine": "rules"})
    assert analyse(workspace, [record("a", 0)]).days == 1
    assert analyse(workspace, [record("a", 0, author_id="u1")]).days == 0
    assert x.archived(workspace)[0].author_id == "u1"


def test_a_name_without_an_id_is_skipped_in_its_app_but_not_for_an_account_elsewhere(
    workspace, take
):
    take(slack({"U1": "Alex"}, (0, "U1")) | whatsapp("Bo: hi"))
    without_ids(workspace)
    forget_now(workspace, person=["Alex", "Bo"])
    take(slack({"U1": "Alex", "U2": "Bo"}, (5, "U1"), (6, "U2")))
    assert texts(workspace) == ["U2 6"]


def test_a_namesakes_deleted_messages_records_and_marks_stay(workspace, take):
    files = slack({"U1": "Alex", "U2": "Alex"}, (0, "U1"), (1, "U2"), (2, "U2"))
    files["ovens/2026-03-03.json"] = [
        x.slack_message(3, "", u, subtype="odd") for u in ("U1", "U2")
    ]
    take(files)
    take(x.slack(x.slack_message(2, "", subtype="tombstone")))
    with workspace.database.write() as connection:
        connection.execute("INSERT INTO read_marks VALUES ('alex', 1)")
    forget_now(workspace, person="slack-U1")
    assert find_subject(workspace, person="Alex")[1] == 2
    with workspace.database.read() as connection:
        assert ["U2" in row["record"] for row in set_aside.list_records(connection)] == [True]
        assert column(connection, "SELECT reader FROM read_marks") == ["alex"]


def test_someone_whose_messages_are_all_deleted_can_be_chosen(workspace):
    gone = record("a", 0, author="Alex", author_id="u1")
    import_records(workspace, [gone, record("b", 1, "stays", "Alex", author_id="u2")])
    import_records(workspace, [gone | {"deleted": True}])
    forget_now(workspace, person=offered(workspace, "Alex")[1])
    assert import_records(workspace, [gone | {"id": "c", "author": "Al"}]).forgotten == 1
    assert texts(workspace) == ["stays"]


def test_one_small_number_in_two_files_is_not_taken_for_one_person(workspace):
    other = record("b", 1, author="Priya", user_id=1, conversation_name="elsewhere")
    import_records(workspace, [record("a", 0, author="Alex", user_id=1), other])
    assert offered(workspace, "Alex") == ["id:1"]


def test_a_name_that_is_anothers_id_is_refused(workspace):
    named = record("b", 1, author="Ann", author_id="u2")
    import_records(workspace, [record("a", 0, author="Annie", author_id="ann"), named])
    assert offered(workspace, "ann") == ["id:ann", "id:u2"]


def test_a_waiting_message_of_an_earlier_format_comes_back_beside_a_new_one(workspace):
    import_records(workspace, [record("a", FAR), record("b", FAR + 1, author_id="u1")])
    with workspace.database.write() as connection:
        older = """json_merge_patch(record, '{"author_id": null}')"""
        connection.execute(f"UPDATE set_aside SET record = {older} WHERE place = 'id a'")
    import_records(workspace, [record("c", 0, author="bo")])
    assert find_subject(workspace, person="u1")[1] == 1


def chat(contact, length):
    lines = (f"{contact if n % 2 else 'Me'}: line {n}" for n in range(length))
    return whatsapp(*lines, name=contact)


def test_a_renamed_contact_is_one_person(workspace, take):
    take(chat("Alex", 24))
    assert take(chat("Sasha", 28)).new == 4
    forget_now(workspace, person="Sasha")
    assert {message.author for message in x.archived(workspace)} == {"Me"}
    assert take(chat("Sasha", 30)).new == 1


def test_a_forgotten_contact_stays_forgotten_under_a_new_name(workspace, take):
    take(chat("Alex", 24))
    forget_now(workspace, person="Alex")
    report = take(chat("Sasha", 28))
    assert (report.new, report.forgotten) == (2, 14)


def test_forgetting_a_contacts_only_message_does_not_silence_them(workspace, take):
    lines = ["Me: a", "Me: b", "{}: at six", "Me: c", "{}: later"]
    take(whatsapp(*(line.format("Alex") for line in lines[:4])))
    forget_now(workspace, message=x.archived(workspace)[2].id)
    take(whatsapp(*(line.format("Sasha") for line in lines)))
    assert texts(workspace) == ["a", "b", "c", "later"]


def test_nothing_is_set_aside_of_a_forgotten_person_who_has_a_new_name(workspace):
    import_records(workspace, [record("a", 0, "Hello", "Alex", author_id="u1")])
    forget_now(workspace, person="Alex")
    late = record("b", 0, "Hello again", "Sasha", author_id="u1") | {"created_at": "9000-01-01"}
    import_records(workspace, [record("c", 0), late, late | {"id": "d", "author_id": "u2"}])
    with workspace.database.read() as connection:
        assert [row["place"] for row in set_aside.list_records(connection)] == ["id d"]
