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
    record("tada", 18 * DAY, "We shipped it 🎉"),
    record("cpp", 19 * DAY, "The parser is in C++ now", "Zoë Núñez"),
    record("c", 21 * DAY, "Plan C is to port it to C#, see bug 40120"),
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
        ":tada:": "tada",
        '"to be or not"': "sign",
        "bob ray": "db2",
    }
    assert {query: found(stacks, query)[0] for query in first} == first
    only = {"C++": ["cpp"], "c#": ["c"], "ERR-4012": ["code"], "bug #40120": ["c"], "#4013": []}
    assert {query: found(stacks, query) for query in only} == only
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
    assert found(stacks, "--person", "zoe nunez") == ["cpp"]
    assert set(found(stacks, "--conversation", "ops")) == {"db2", "db3"}
    assert "Did you mean Zoë Núñez?" in stacks("search", "--person", "Nunes").err


def test_all_matches_are_counted_and_paged_through(workspace, stacks, monkeypatch):
    monkeypatch.setattr("stack_pipeline.services.finding.search.PASSAGES", 2)
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    said = [record(f"m{n}", n, f"kiwi number {n}", conversation_name=f"c{n}") for n in range(7)]
    analyse(workspace, [*said, record("other", 9, "mango")])
    pages = [found(stacks, "kiwi", "--limit", 3, "--page", page) for page in (1, 2, 3, 4)]
    assert list(map(len, pages)) == [3, 3, 1, 0]
    assert {id_ for page in pages for id_ in page} == {one["id"] for one in said}
    assert "7 messages in 7 stacks. For the next" in stacks("search", "kiwi", "--limit", 3).out
    monkeypatch.setattr("stack_pipeline.services.finding.search.MOST_MATCHES", 5)
    assert search(workspace, "kiwi").tally.startswith("At least")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "empty"),
        (["x" * 3000], "limit is 2,000"),
        (["x", "--limit", "0"], "1 to 100"),
        (["x", "--since", "20260-01-01"], "a year has four digits"),
        (["x", "--person", "Zed"], "Nobody named Zed"),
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
    assert found(stacks, "the") == ["cpp"]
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
    assert not search(chat, "aardvark").hits
    edit = CHAT[-4] | {"content": "aardvark", "edited_at": "2026-06-01T00:00:00Z"}
    analyse(chat, [edit, record("new", 30 * DAY, "another aardvark")])
    assert {m.id for hit in search(chat, "aardvark").hits for m in hit.messages} == {"sign", "new"}
    assert not search(chat, "zebra").hits


@without_a_model
def test_an_index_past_the_bound_gives_the_same_results(chat, monkeypatch):
    expected = search(chat, "postgres")
    monkeypatch.setattr(index_cache, "SHARD_BYTES", 1)
    monkeypatch.setattr(index_cache, "MOST_BYTES", 500)
    assert search(chat, "postgres") == expected
    assert 0 < sum(shard.size for shard in index_cache._cached.values()) <= 500
