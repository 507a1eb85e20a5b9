"""A text is encoded once, and its encoding goes when it does."""

import loky
import pytest

from stack_pipeline.core.records import Encoding
from stack_pipeline.defs.launch import launch_run
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.models.encoder import Encoder
from stack_pipeline.pipeline import encoding_queue, encodings, plan, pool
from stack_pipeline.store.db.database import column, scalar
from stack_pipeline.store.results import encodings as stored
from stack_pipeline_tests.chat import analyse, exports, record

DAY = 86_400
TEXTS = ("the zeppelin is ready", "who has the hangar key?", "the gondola leaks", "fixed the valve")
CHAT = [record(f"m{n}", n * DAY // 2, text, ("ann", "bo")[n % 2]) for n, text in enumerate(TEXTS)]


@pytest.fixture
def encoded(monkeypatch):
    """The first sentence of each text that goes through the encoder from now on."""
    seen, encode = [], Encoder.encode

    def watched(encoder, texts, threads):
        seen.extend(text.sentences[0].text for text in texts)
        return encode(encoder, texts, threads)

    monkeypatch.setattr(Encoder, "encode", watched)
    return seen


def stored_words(workspace):
    with workspace.database.read() as connection:
        return " ".join(column(connection, "SELECT title_words FROM encodings")).split()


@pytest.mark.parametrize("engine", ["local", "rules"])
def test_all_stages_share_one_pass_and_a_full_run_needs_none(workspace, encoded, engine):
    workspace.change_settings({"engine": engine})
    analyse(workspace, [*CHAT, record("again", 2 * DAY, TEXTS[0])])
    before = exports(workspace)
    analyse(workspace, full=True)
    assert sorted(encoded) == sorted(TEXTS)
    assert exports(workspace) == before


def test_a_worker_encodes_ahead_and_no_text_is_stored_twice(workspace, encoded, monkeypatch):
    monkeypatch.setattr(plan, "BATCH_MESSAGES", 8)
    monkeypatch.setattr(pool, "SHARDED_FROM", 1)
    monkeypatch.setattr(encoding_queue, "_TEXTS_PER_TASK", 1)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    texts = [f"the valve number {n % 9} leaks" for n in range(16)]
    chat = [record(f"m{n}", n * DAY // 2, text) for n, text in enumerate(texts)]
    import_records(workspace, chat)
    launch_run(workspace)
    with workspace.database.read() as connection:
        assert scalar(connection, "SELECT count(*) FROM encodings") == 9
    assert len(set(encoded)) == len(encoded) < 9  # The others were the worker's.


def test_a_late_edit_encodes_only_its_new_text_and_drops_the_old(workspace, encoded):
    analyse(workspace, CHAT)
    encoded.clear()
    import_records(
        workspace, [CHAT[0] | {"content": "the blimp is ready", "edited_at": "2026-03-09T00:00Z"}]
    )
    assert "zeppelin" not in stored_words(workspace)
    assert analyse(workspace).days == 2
    assert encoded == ["the blimp is ready"]


def test_encodings_are_found_anywhere_in_the_table(workspace, monkeypatch):
    monkeypatch.setattr(stored, "_ROWS_PER_RANGE", 4)
    made = {f"text {n}": Encoding(title_words=str(n)) for n in range(20)}
    wanted = [f"text {n}" for n in (0, 3, 4, 9, 11, 19)]
    with workspace.database.write() as connection:
        stored.save_encodings(connection, "model", made)
        stored.delete_encodings(connection, ["text 9"])
    with workspace.database.read() as connection:
        found = stored.load_encodings(connection, "model", [*wanted, "unseen"])
        assert stored.load_encodings(connection, "another", wanted) == {}
    assert found == {text: made[text] for text in wanted if text != "text 9"}


def test_a_correction_encodes_nothing(analysed, stacks, encoded):
    first, second, *_ = (row["id"] for row in stacks("export", "stacks").rows)
    assert stacks("correct", "merge", second, first).status == 0
    assert encoded == []


def test_bots_and_feeds_are_not_encoded(workspace, encoded):
    feed = [record(f"f{n}", n, f"Bug {n}: it fails https://b.io/{n}", "bz") for n in range(9)]
    analyse(workspace, [*CHAT, *feed, record("b", 99, "Build passed", "ci", is_bot=True)])
    analyse(workspace, [record("next", 3 * DAY, "we fly on Monday")])
    assert sorted(encoded) == sorted([*TEXTS, "we fly on Monday"])


@pytest.mark.parametrize("content", ["the zeppelin is ready", "the zeppelin is ready :tada:"])
@pytest.mark.parametrize("how", ["forgotten", "deleted at the source"])
def test_an_encoding_goes_with_its_message(workspace, stacks, content, how):
    chat = [
        one | {"conversation_id": "slack-C1"} for one in (CHAT[0] | {"content": content}, *CHAT[1:])
    ]
    analyse(workspace, chat)
    assert "zeppelin" in stored_words(workspace)
    if how == "forgotten":
        assert stacks("forget", "--message", "m0", "--yes").status == 0
    else:
        import_records(workspace, [chat[0] | {"deleted": True}])
    assert "zeppelin" not in stored_words(workspace) and "gondola" in stored_words(workspace)


def test_another_models_encodings_are_replaced(workspace, encoded, monkeypatch):
    analyse(workspace, CHAT)
    count = len(stored_words(workspace))
    monkeypatch.setattr(encodings, "VERSION", -1)
    assert analyse(workspace).mode == "full"
    assert sorted(encoded) == sorted(TEXTS * 2) and len(stored_words(workspace)) == count
