"""What a view's tables hold, whichever conversations are private."""

from random import Random

import pytest

from stack_pipeline.core.post import Place
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services import corrections
from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.store.archive import places
from stack_pipeline.store.db.database import column, scalar, select
from stack_pipeline.store.sharing import secret_keys, seen_by
from stack_pipeline.store.sharing.redaction import Secrets
from stack_pipeline.text.words import words
from stack_pipeline_tests.chat import analyse, message, record
from stack_pipeline_tests.sharing.tangled import leaks

_FROM_CHAT = ("title", "summary", "news", "keywords", "participants", "conversations")


def state(workspace, *stated):
    with workspace.database.write() as connection:
        places.save_privacy(connection, stated)


def contents(workspace):
    with workspace.database.read() as connection:
        return column(connection, "SELECT content FROM messages ORDER BY created_at")


@pytest.mark.parametrize("seed", range(3))
def test_no_summary_has_a_word_that_only_withheld_messages_have(analysed, seed):
    chance, rows = Random(seed), list(EXPORTS["messages"].rows(analysed))
    conversations, threads, stacks = (
        sorted({row[name] for row in rows} - {None})
        for name in ("conversation_id", "thread_id", "stack_id")
    )
    private = {*chance.sample(conversations, 2), *chance.sample(threads, len(threads) // 3)}
    state(analysed, *(Place(one, True) for one in private))
    for _ in range(4):
        corrections.merge(
            analysed, stacks.pop(chance.randrange(len(stacks))), chance.choice(stacks)
        )
    shown = [row for row in rows if not private & {row["conversation_id"], row["thread_id"]}]

    def said(some):
        names = ("content", "author", "conversation_name")
        return {word for row in some for name in names for word in words(row[name])}

    withheld, view = said(rows) - said(shown), seen_by(analysed, "guests")
    with view.database.read() as connection:
        summaries = select(connection, "FROM summaries")
        points = column(connection, "SELECT concat_ws(' ', text, line, author, owner) FROM points")
        sql = "SELECT unnest([key, closed_by] || coalesce(other_keys, [])) FROM points"
        cited = set(column(connection, sql)) - {None}
        assert cited and cited <= set(column(connection, "SELECT key FROM messages"))
        episodes = column(connection, "SELECT title FROM episode_days")
    texts = [*points, *episodes, *(str(row[n]) for row in summaries for n in _FROM_CHAT)]
    assert withheld and {word for text in texts for word in words(text)} & withheld == set()
    assert sum(row["message_count"] for row in summaries) == len(shown)
    assert all(row["title"] for row in summaries)


def test_with_nothing_to_withhold_a_view_tells_the_same(analysed):
    view = seen_by(analysed, "guests")
    assert build_digest(view, "2026-03-01") == build_digest(analysed, "2026-03-01")
    assert list(EXPORTS["stacks"].rows(view)) == list(EXPORTS["stacks"].rows(analysed))


def test_no_column_of_a_point_holds_a_secret(workspace):
    workspace.change_settings({"engine": "rules"})
    text = "Decision: we use Postgres for billing, and the password is quixotry77"
    analyse(workspace, [record("a", 0, text)])

    def point(source):
        with source.database.read() as connection:
            [row] = select(connection, "FROM points")
        return row

    stored, shown = point(workspace), point(seen_by(workspace, "mcp"))
    assert all("quixotry" in str(stored[name]) for name in ("text", "line", "subject"))
    assert "quixotry" not in str(shown)
    assert "[secret]" in shown["text"] and set(shown["subject"]) & set(stored["subject"])


def test_a_table_that_the_view_does_not_know_reads_as_empty(workspace):
    import_records(workspace, [record("a", 0)])
    with workspace.database.write() as connection:
        connection.execute("CREATE TABLE later AS SELECT content FROM messages")
    with seen_by(workspace, "mcp").database.read() as connection:
        assert scalar(connection, "SELECT count(*) FROM later") == 0


def test_a_secret_is_masked_before_a_run_after_an_edit_and_under_new_rules(workspace, monkeypatch):
    workspace.change_settings({"engine": "rules"})
    view = seen_by(workspace, "mcp")
    import_records(workspace, [record("a", 0, "the password is hunter2x"), record("b", 1, "fine")])
    assert contents(view) == ["the password is [secret]", "fine"]
    analyse(workspace)
    edited = record("b", 1, "and the wifi password is tr0ub4dor", edited_at="2026-03-03T00:00:00Z")
    import_records(workspace, [edited])
    assert contents(view)[1] == "and the wifi password is [secret]"

    with monkeypatch.context() as blind:
        blind.setattr(secret_keys, "find_secrets", lambda text: [])
        blind.setattr(secret_keys, "rules_version", lambda: "older")
        analyse(workspace)
    assert "hunter2x" not in contents(view)[0] and "hunter2x" in contents(workspace)[0]


def test_the_name_of_a_private_channel_is_masked_unless_a_shown_one_has_it(workspace):
    text = "#layoffs, #Layoffs-Q3's pins, #**Top Brass>pay**, ~layoffs-q3, #general, #12."
    import_records(workspace, [record("a", 0, text)])
    named = ("layoffs-q3", "top brass", "general")
    state(workspace, *(Place(f"c-{name}", True, name) for name in named))
    assert contents(seen_by(workspace, "mcp")) == [
        "#layoffs, #[private]'s pins, #**[private]**, ~[private], #general, #12."
    ]
    workspace.change_settings({"sharing.mcp.private": True})
    assert contents(seen_by(workspace, "mcp")) == [text]


@pytest.mark.parametrize(
    ("made", "shown"),
    [
        ("Use Xy7_kelp*Forest9 to log in", "Use [secret] to log in"),
        ("Nothing of it here…", "Nothing of it here…"),
        ("Use xy7_kelp*forest9", None),
        ("Use Xy7kelpForest9", None),
        ("The password is Xy…", None),
        ("forest9", None),
    ],
)
def test_a_secret_is_found_in_a_title_though_it_was_cut_or_cleaned(made, shown):
    source = message("a", 0, "The password is Xy7_kelp*Forest9")
    assert Secrets([source]).removed_from(made) == shown


def test_a_reply_that_drew_on_what_is_withheld_is_withheld(tangled):
    def replies(workspace):
        with workspace.database.read() as connection:
            return str(select(connection, "FROM deliberation_turns"))

    assert leaks(replies(tangled)) and not leaks(replies(seen_by(tangled, "guests")))


@pytest.mark.parametrize(
    ("mention", "shown"),
    [
        ("_#layoffs_", "_#[private]_"),
        ("__#layoffs__", "__#[private]__"),
        ("#layoffsです", "#[private]です"),
        ("#🔒・layoffs", "#[private]"),
        ("#**layoffs>Firing Tom**", "#**[private]**"),
        ("#layoffs > Firing Tom (https://x.org/)", "#[private] (https://x.org/)"),
        (
            "https://x.org/#narrow/channel/2-top-brass/topic/Firing.20Tom",
            "https://x.org/#[private]",
        ),
        ("#layoffs_faq and #narrow/stream/3-general/topic/rye", None),
    ],
)
def test_a_private_channel_is_masked_however_it_is_mentioned(workspace, mention, shown):
    workspace.change_settings({"engine": "rules"})
    analyse(workspace, [record("a", 0, f"Decision: the plan is in {mention} from today on.")])
    named = ("layoffs", "🔒・layoffs", "top brass", "layoffs_faq")
    state(workspace, *(Place(f"c-{name}", name != "layoffs_faq", name) for name in named))
    view = seen_by(workspace, "mcp")
    assert contents(view) == [f"Decision: the plan is in {shown or mention} from today on."]
    told = str(list(EXPORTS["stacks"].rows(view)))
    assert "plan is in" in told and not (shown and leaks(told, ("layoffs", "firing", "brass")))
