import gzip
import json
import os
import subprocess
import sys
import zipfile
from datetime import timedelta

import pytest

from stack_pipeline.ingest.importing import import_inbox, import_paths, import_records
from stack_pipeline.llm.gateway.cache import ReplyCache, cache_key
from stack_pipeline.llm.gateway.log import Log
from stack_pipeline.llm.prompt import Prompt
from stack_pipeline.llm.servers import server_for
from stack_pipeline.pipeline.plan import RESULT_TABLES
from stack_pipeline.services import corrections
from stack_pipeline.services.delivery.files import write_digests
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.archive import deliberations
from stack_pipeline.store.db.database import column, scalar, select
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.intake import import_or_queue_records
from stack_pipeline_tests.chat import START, analyse, exports, record, write_lines
from stack_pipeline_tests.ingest.exports import archived, said, write
from stack_pipeline_tests.release.workspaces import DELETED, FOLDER, unpack

SECRET = "quixotry"
DAY = 86_400
KEPT = [record("a", 0, "the oven is hot"), record("b", DAY + 9, "it cooled"), record("c", 2 * DAY)]
HERS = record("s", DAY, f"{SECRET} is the password", "Zelpha", conversation_name="vault")


@pytest.fixture(autouse=True)
def rules(workspace):
    workspace.change_settings({"engine": "rules"})


def files_holding(workspace, word):
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    return {path.name for path in files if word.encode() in path.read_bytes().lower()}


def forget_now(workspace, **subject):
    return forget(workspace, find_subject(workspace, **subject)[0])


def written_beside_the_database(workspace):
    """A stored reply, a log and a digest in two forms, each by the code that writes it."""
    prompt = Prompt(server_for("grouping", workspace.settings), "", [], {}, 1, None, False)
    ReplyCache(workspace.cache).note_failure(cache_key(prompt), SECRET)
    Log(workspace.logs).write("summary", prompt, "answered", SECRET)
    write_digests(workspace, START.date() + timedelta(days=2))


def hand_in(workspace, files, read=True):
    write(workspace.inbox, files)
    for entry in workspace.inbox.rglob("*"):
        os.utime(entry, (0, 0))  # long since copied
    if read:
        import_inbox(workspace)


@pytest.mark.parametrize(
    "subject", [("--message", "s"), ("--person", "zelpha"), ("--conversation", "#vault")]
)
def test_no_byte_is_left_and_no_import_brings_it_back(stacks, workspace, tmp_path, subject):
    file = write_lines(tmp_path / "a.jsonl", [*KEPT, HERS, HERS | {"id": None}])
    import_paths(workspace, [file])
    analyse(workspace)
    stack = next(r["stack_id"] for r in exports(workspace)["messages"] if r["id"] == "s")
    corrections.rename(workspace, stack, f"All about {SECRET}")
    key = next(message.key for message in archived(workspace) if message.id == "s")
    with workspace.database.write() as connection:
        turn = deliberations.Turn(START, "question", "What now?", f"Use {SECRET}", (key,), (key,))
        deliberations.add_turn(connection, "me", "d1", turn, 0)
    written_beside_the_database(workspace)
    hand_in(workspace, {"a.jsonl": file.read_text()})
    assert len(files_holding(workspace, SECRET)) == 6

    told = stacks("forget", *subject, "--yes", "--json").json
    assert told == {"forgotten": 1, "days": 2, "still_in": []}
    assert import_paths(workspace, [file]).forgotten == 1

    assert files_holding(workspace, SECRET) == files_holding(workspace, "zelpha") == set()
    never_told = Workspace(tmp_path / "other")
    never_told.change_settings({"engine": "rules"})
    analyse(never_told, KEPT)
    assert exports(workspace) == exports(never_told)


def test_the_users_own_files_stay(workspace):
    theirs = {
        "logs/export.jsonl": json.dumps(HERS),
        "logs/server-2026-03-02.log": "started",
        "cache/note.txt": SECRET,
        "cache/claude/ab/note.json": "{}",
        "digests/2026-03-02.md": "# My day",
        "dagster/history/notes.txt": "mine",
        "inbox/imported/other.jsonl": json.dumps(KEPT[0]),
        "inbox/failed/letter.txt": "Dear Zelpha, the oven is hot",
    }
    write(workspace.root, theirs)
    import_paths(workspace, [workspace.logs / "export.jsonl"])
    import_records(workspace, [*KEPT, record("z", 3, "the oven is hot", "Zelpha")])
    assert forget_now(workspace, person="Zelpha") == ([], [])
    assert {name: (workspace.root / name).read_text() for name in theirs} == theirs


def test_the_users_own_titles_and_tables_stay(workspace):
    analyse(workspace, [*KEPT, HERS | {"author": "Al"}])
    first, *_, last = exports(workspace)["stacks"]
    corrections.rename(workspace, first["id"], "Hall booking")
    corrections.rename(workspace, last["id"], "Ask al.")
    with workspace.database.write() as connection:
        connection.execute("CREATE TABLE mine AS SELECT DATE '2026-04-01' AS day")
    forget_now(workspace, person="Al")
    with workspace.database.read() as connection:
        assert column(connection, "SELECT title FROM corrections") == ["Hall booking"]
        assert scalar(connection, "SELECT count(*) FROM mine") == 1


def test_every_table_has_been_thought_of(workspace):
    """A new table fails here until `erase` purges it, or it is known to hold no chat or name."""
    purged = """messages conversation_days set_aside corrections stack_labels deliberation_turns
        runs syncs read_marks markings stack_choices ticks encodings"""
    no_chat = """past_texts forgotten thread_roots facts migrations cursors deliveries places
        place_names delivery_log joined_chats"""
    with workspace.database.read() as connection:
        tables = column(connection, "SELECT table_name FROM duckdb_tables()")
    assert set(tables) == {*RESULT_TABLES, *purged.split(), *no_chat.split()}


def test_a_file_with_more_than_was_imported_is_left_and_named(stacks, workspace):
    workspace.create()
    for name, more in {
        "chat.zip": {},
        "photos.zip": {"a.jpg": ""},
        "own.zip": {"a.json": "{}"},
    }.items():
        with zipfile.ZipFile(workspace.inbox / name, "w") as packed:
            for member, text in {"all.json": json.dumps([HERS]), **more}.items():
                packed.writestr(member, text)
    folder = {"export/all.json": [HERS, {"id": "no time"}], "export/notes.txt": HERS["content"]}
    hand_in(workspace, {"cut.json": f"[{json.dumps(HERS)}, {json.dumps(KEPT[0])}, {{", **folder})
    outcome = stacks("forget", "--message", "s", "--yes", "--json")
    left = [
        "failed/cut.json",
        "imported/export/notes.txt",
        "imported/own.zip",
        "imported/photos.zip",
    ]
    assert outcome.json["still_in"] == [str(workspace.inbox / name) for name in left]
    assert {*workspace.inbox.rglob("*.*")} == {workspace.inbox / name for name in left}
    assert outcome.err.count("It is still in") == len(left)


def test_what_waits_in_the_inbox_goes_and_its_other_messages_stay(workspace):
    with Workspace(workspace.root).writing():
        assert import_or_queue_records(workspace, [HERS, KEPT[0]]) is None
    folder = {"export/hers.json": [HERS, KEPT[1]], "export/rest.json": KEPT[2:], "export/a.png": ""}
    hand_in(workspace, folder, read=False)
    with gzip.open(workspace.inbox / "export/packed.json.gz", "wt") as packed:
        json.dump([HERS], packed)
    hand_in(workspace, {}, read=False)
    removed = forget_now(workspace, message="s").removed
    assert [file.name for file in removed] == ["hers.json", "packed.json.gz"]
    assert [message.id for message in archived(workspace)] == ["a", "b", "c"]
    assert {file.name for file in workspace.inbox.rglob("*.*")} == {"rest.json", "a.png"}
    assert files_holding(workspace, SECRET) == set()


def test_a_post_that_is_queued_later_leaves_no_copy(workspace):
    import_records(workspace, [HERS, *KEPT])
    forget_now(workspace, message="s")
    with Workspace(workspace.root).writing():
        assert import_or_queue_records(workspace, [HERS]) is None
    hand_in(workspace, {})
    assert files_holding(workspace, SECRET) == set()


@pytest.mark.parametrize(
    ("subject", "is_analysed_again"),
    [({"message": "s"}, False), ({"person": "Zelpha"}, True), ({"deleted": True}, True)],
)
def test_what_was_deleted_at_the_source_can_be_forgotten(workspace, subject, is_analysed_again):
    hand_in(workspace, {"all.json": [HERS, *KEPT]})
    analyse(workspace)
    written_beside_the_database(workspace)
    deletion = {name: HERS[name] for name in ("id", "created_at", "conversation_name")}
    hand_in(workspace, {"deletion.json": [deletion | {"deleted": True}]})
    if is_analysed_again:
        analyse(workspace)
    assert find_subject(workspace, **subject)[1] == 1
    forget_now(workspace, **subject)
    assert files_holding(workspace, SECRET) == set()
    analyse(workspace, [HERS])
    assert [row["id"] for row in exports(workspace)["messages"] if row["stack_id"]] == [*"abc"]


def test_a_title_that_retells_a_deleted_message_goes_with_it(workspace):
    analyse(workspace, [HERS, record("t", DAY + 5, "noted", conversation_name="vault")])
    corrections.rename(workspace, exports(workspace)["stacks"][0]["id"], f"All about {SECRET}")
    import_records(workspace, [HERS | {"deleted": True}])
    forget_now(workspace, message="s")
    assert files_holding(workspace, SECRET) == set()


def test_an_edit_that_waits_for_its_message_can_be_forgotten(workspace, tmp_path):
    edit = {"msgtype": "m.text", "body": SECRET}
    relation = {"rel_type": "m.replace", "event_id": "$old"}
    event = {"type": "m.room.message", "event_id": "$new", "sender": "@z:x", "room_id": "!r:x"}
    event["origin_server_ts"] = int(START.timestamp()) * 1000
    event["content"] = edit | {"m.new_content": edit, "m.relates_to": relation}
    file = write(tmp_path / "export", {"room.json": {"room_name": "r", "messages": [event]}})
    assert import_paths(workspace, [file]).set_aside == 1
    forget_now(workspace, message="$old")
    import_paths(workspace, [file])
    assert files_holding(workspace, SECRET) == set()


def test_what_was_edited_away_goes_and_the_message_stays(workspace):
    analyse(workspace, [HERS, *KEPT])
    import_records(workspace, [HERS | {"content": "ask me for it"}])
    forget_now(workspace, deleted=True)
    assert files_holding(workspace, SECRET) == set()
    assert import_records(workspace, [HERS | {"content": "or ask Bo"}]).edited == 1


def test_a_message_that_was_deleted_in_a_released_workspace_is_found(workspace):
    unpack(FOLDER / "6.zip", workspace.root)
    assert find_subject(workspace, message=DELETED)[1] == 1


def test_what_a_forgotten_person_writes_later_is_skipped_too(workspace):
    import_records(workspace, [HERS, *KEPT])
    forget_now(workspace, person="Zelpha")
    report = import_records(workspace, [record("t", 5, author="ZELPHA"), record("u", 6)])
    assert (report.forgotten, report.new) == (1, 1)


@pytest.mark.parametrize("subject", ["message", "conversation"])
def test_whatsapp_stays_forgotten_in_other_words_and_another_file(workspace, tmp_path, subject):
    def chat(name, text):
        lines = f"14/03/2026, 10:00 - Ann: {text}\n14/03/2026, 10:00 - Bo: hi\n"
        lines += "14/03/2026, 10:01 - Bo: bye\n"
        return [write(tmp_path / name, {f"{name}.txt": lines})]

    import_paths(workspace, chat("new", "at seven <This message was edited>"))
    forget_now(workspace, **{subject: archived(workspace)[0].id if subject == "message" else "new"})
    import_paths(workspace, chat("old", "at six"))
    assert said(archived(workspace)) == (
        [("Bo", "hi"), ("Bo", "bye")] if subject == "message" else []
    )


def test_a_muted_stack_stays_muted_when_its_first_message_goes(workspace):
    analyse(workspace, [record("a", 0), record("b", 5)])
    corrections.mute(workspace, exports(workspace)["stacks"][0]["id"])
    forget_now(workspace, message="a")
    analyse(workspace)
    with workspace.database.read() as connection:
        muted = select(connection, "SELECT stack_id FROM stack_labels WHERE muted")
    assert muted == [{"stack_id": exports(workspace)["stacks"][0]["id"]}]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--yes"], "name one of"),
        (["--person", "ann", "--conversation", "general", "--yes"], "name one of"),
        (["--person", "Zelfa", "--yes"], "did you mean 'Zelpha'"),
        (["--conversation", "attic", "--yes"], "no conversation"),
        (["--message", "s", "--yes"], "choose with --conversation"),
        (["--message", "s", "--conversation", "vault"], "1 message with the id 's'"),
    ],
)
def test_nothing_goes_unless_it_is_clear_and_agreed(stacks, workspace, arguments, cause):
    import_records(workspace, [HERS, record("s", 0)])
    outcome = stacks("forget", *arguments)
    assert (outcome.status, len(archived(workspace))) == (2, 2)
    assert cause in outcome.err


def test_claude_is_not_paid_to_analyse_again_unasked(stacks, workspace):
    analyse(workspace, [HERS, *KEPT])
    workspace.change_settings({"engine": "claude"})
    workspace.save_settings()
    outcome = stacks("forget", "--message", "s", "--yes", "--json")
    assert (outcome.json["days"], "stacks run" in outcome.err) == (0, True)
    assert [bool(row["stack_id"]) for row in exports(workspace)["messages"]] == [True, False, False]


_DIES_IN = """
import os, pathlib, shutil, sys
from stack_pipeline.services import forgetting
from stack_pipeline.store.workspace import Workspace
{} = lambda *arguments, **options: os._exit(9)
workspace = Workspace(pathlib.Path(sys.argv[1]))
forgetting.forget(workspace, forgetting.find_subject(workspace, message="s")[0])
"""


@pytest.mark.parametrize("step", ["forgetting.sweep", "pathlib.Path.replace"])
def test_killed_half_way_it_has_changed_nothing_and_can_be_repeated(workspace, step):
    analyse(workspace, [HERS, *KEPT])
    before = exports(workspace)
    killed = subprocess.run([sys.executable, "-c", _DIES_IN.format(step), workspace.root])
    assert (killed.returncode, exports(workspace)) == (9, before)
    forget_now(workspace, message="s")
    assert (len(archived(workspace)), files_holding(workspace, SECRET)) == (3, set())
