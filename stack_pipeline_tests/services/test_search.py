import pytest

from stack_pipeline.services.finding import index_cache
from stack_pipeline.services.finding.search import search
from stack_pipeline_tests.chat import analyse, record

DAY = 86_400
CHAT = [
    record("db", 0, "The postgres upgrade is on Sunday", "Ann Lee"),
    record("db2", DAY, "The postgres backup finished", "Bob Ray", conversation_name="ops"),
    record("db3", 3 * DAY, "Postgres is slow again", "Ann Lee", conversation_name="ops"),
    record("near", 5 * DAY, "ERR 4012, 4012 and 4012 again: see wiki.example.com, runbook 7 or 77"),
    record("code", 7 * DAY, "After a long wait the client gave up with ERR-4012 and then it quit"),
    record("url", 9 * DAY, "Steps are at https://wiki.example.com/runbook/77 if anyone needs them"),
    record("uk", 11 * DAY, "Завтра оновлюємо сервери у Львові"),
    record("zh", 13 * DAY, "我们明天升级数据库服务器"),
    record("photo", 15 * DAY, "Can someone send me the photos from the wedding?"),
    record("sign", 17 * DAY, "To be or not to be 🥖 \x1b[31m zebra"),
]


without_a_model = pytest.mark.parametrize("chat", ["rules"], indirect=True)


@pytest.fixture(params=["local", "rules"])
def chat(request, workspace):
    workspace.change_settings({"engine": request.param})
    workspace.save_settings()
    analyse(workspace, CHAT)
    return workspace


def found(stacks, *arguments):
    return [
        id_ for hit in stacks("search", *arguments, "--json").json for id_ in hit["message_ids"]
    ]


def test_words_identifiers_names_and_any_script_are_found(chat, stacks):
    first = {
        "upgrading postgres": "db",
        "ERR-4012": "code",
        "https://wiki.example.com/runbook/77": "url",
        "сервер Львові": "uk",
        "数据库": "zh",
        "🥖": "sign",
        '"to be or not"': "sign",
        "bob ray": "db2",
    }
    assert {query: found(stacks, query)[0] for query in first} == first
    for nonsense in ("xyzzy plugh", "'; DROP TABLE messages; --", "%"):
        assert found(stacks, nonsense) == []
    assert found(stacks, "pictures") == (["photo"] if chat.settings.engine == "local" else [])
    printed = stacks("search", "zebra").out
    assert "zebra" in printed and "\x1b" not in printed


@without_a_model
def test_filters_narrow_the_messages(chat, stacks):
    for filters, expected in [
        (["--person", "ann lee"], {"db", "db3"}),
        (["--person", "@Bob"], {"db2"}),
        (["--conversation", "#OPS"], {"db2", "db3"}),
        (["--since", "2026-03-03", "--until", "2026-03-03"], {"db2"}),
        (["--person", "Lee", "--conversation", "ops"], {"db3"}),
        (["--until", "2020-01-01"], set()),
    ]:
        assert set(found(stacks, "postgres", *filters)) == expected
    assert found(stacks, "🥖", "--person", "Bob") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "empty"),
        (["x" * 3000], "limit is 2,000"),
        (["x", "--limit", "0"], "1 to 100"),
        (["x", "--person", "Zed"], "no person named 'Zed'"),
        (["x", "--conversation", "void"], "no conversation named 'void'"),
        (["x", "--since", "soon"], "'soon'"),
        (["x", "--since", "2026-02-02", "--until", "2026-01-01"], "before it begins"),
    ],
)
def test_bad_input_is_refused_in_one_line(stacks, arguments, cause):
    outcome = stacks("search", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


@without_a_model
def test_text_with_no_words_is_looked_for_in_the_latest_messages(chat, stacks, monkeypatch):
    monkeypatch.setattr("stack_pipeline.store.queries.search.MOST_MESSAGES_READ", 2)
    assert found(stacks, "the") == ["photo"]
    assert found(stacks, "the", "--until", "2026-03-03") == ["db2", "db"]


def test_an_empty_workspace_says_what_to_do(stacks):
    outcome = stacks("search", "anything", "--json")
    assert outcome.json == []
    assert "stacks run" in outcome.err


@without_a_model
def test_corrections_show_at_once(chat, stacks):
    def hit(query):
        return stacks("search", query, "--json").json[0]

    photos, chinese = hit("wedding")["stack_id"], hit("数据库")["stack_id"]
    assert stacks("correct", "rename", photos, "Nuptial album").status == 0
    assert hit("wedding")["title"] == "Nuptial album"
    assert hit("nuptial album")["stack_id"] == photos
    assert stacks("correct", "merge", chinese, photos).status == 0
    assert hit("数据库")["stack_id"] == photos
    (unit,) = (row["unit_id"] for row in stacks("export", "messages").rows if row["id"] == "uk")
    assert stacks("correct", "move", unit, photos).status == 0
    assert hit("Львові")["stack_id"] == photos


@without_a_model
def test_a_process_that_stays_up_sees_new_and_edited_messages(chat):
    assert not search(chat, "aardvark")
    edit = CHAT[-1] | {"content": "aardvark", "edited_at": "2026-06-01T00:00:00Z"}
    analyse(chat, [edit, record("new", 30 * DAY, "another aardvark")])
    assert {m.id for hit in search(chat, "aardvark") for m in hit.messages} == {"sign", "new"}
    assert not search(chat, "zebra")


@without_a_model
def test_an_index_past_the_bound_gives_the_same_results(chat, monkeypatch):
    expected = search(chat, "postgres")
    monkeypatch.setattr(index_cache, "SHARD_BYTES", 1)
    monkeypatch.setattr(index_cache, "MOST_BYTES", 500)
    assert search(chat, "postgres") == expected
    assert 0 < sum(shard.size for shard in index_cache._kept.values()) <= 500
