"""People and rooms keep one name, across the files of an export and across imports."""

import pytest

from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.ingest import exports as x


def member(number, name, user="@ann:x.org", **more):
    return x.matrix_event(number, {"displayname": name}, "m.room.member", state_key=user, **more)


def room_name(number, name, **more):
    return x.matrix_event(number, {"name": name}, "m.room.name", state_key="", **more)


def record(number, content, **more):
    return {"ts": x.T + number, "content": content} | more


def named(messages):
    return [(one.conversation_name, one.author, one.content) for one in messages]


@pytest.fixture
def bring(workspace, tmp_path_factory):
    def run(files):
        run.report = import_paths(workspace, [x.write(tmp_path_factory.mktemp("export"), files)])
        return x.archived(workspace)

    return run


def test_matrix_gathers_names_from_all_files(parse):
    other = {"room_id": "!s:x.org"}
    posts = parse(
        {
            "r/2.json": [x.matrix_event(5, "b"), x.matrix_event(6, "c", **other)],
            "r/1.json": [member(2, "Ann"), room_name(3, "Oven"), room_name(4, "Mill", **other)],
            "r/0.json": [x.matrix_event(1, "a")],
            "r/3.json": [member(7, "Annie"), room_name(8, "Ovens")],
            "elsewhere/4.json": [x.matrix_event(9, "d")],
            "r/files/upload.json": [member(4, "Forged"), room_name(20, "Forged")],
            "r/metadata.json": {"next_token": "t1"},
        }
    )
    assert sorted(named(posts), key=lambda one: one[2]) == [
        ("Ovens", "Ann", "a"),
        ("Ovens", "Ann", "b"),
        ("Mill", "Ann", "c"),
        ("Ovens", "Annie", "d"),
    ]


def test_the_archive_names_a_later_file_and_a_later_file_the_archive(bring):
    first, second = [x.matrix_event(3, "a")], [x.matrix_event(4, "b")]
    [nameless] = bring({"1.json": first})
    [renamed] = bring({"0.json": [member(1, "Ann"), room_name(2, "Ovens")], "1.json": first})
    assert (renamed.key, bring.report.edited) == (nameless.key, 1)
    assert named(bring({"2.json": second})) == [("Ovens", "Ann", "a"), ("Ovens", "Ann", "b")]


def test_names_reach_the_messages_of_earlier_imports(bring):
    bring({"2.json": [x.matrix_event(4, "b")]})
    messages = bring({"1.json": [member(1, "Ann"), room_name(2, "Ovens"), x.matrix_event(3, "a")]})
    assert named(messages) == [("Ovens", "Ann", "a"), ("Ovens", "Ann", "b")]


USERS = {"8": {"name": "ann_a", "nickname": "Ann"}, "9": {"name": "Bo"}}
LIST = [{"id": 8, "name": "Ann"}, {"id": 9, "name": "Bo"}]


@pytest.mark.parametrize("field", ["uid", "user_id", "user", "author"])
@pytest.mark.parametrize(
    "shape",
    [
        lambda messages: {"a.json": {"users": USERS, "messages": messages}},
        lambda messages: {"a.json": {"data": {"messages": messages, "members": LIST}}},
        lambda messages: {"a.json": [{"authors": {"8": "Ann", "9": "Bo"}, "messages": messages}]},
        lambda messages: {"a.json": messages, "users.json": LIST},
    ],
)
def test_a_table_of_users_names_the_authors(parse, field, shape):
    posts = parse(shape([record(1, "a", **{field: "8"}), record(2, "b", **{field: 9})]))
    assert [(post.author, post.author_id) for post in posts] == [("Ann", "8"), ("Bo", "9")]


def test_each_conversation_has_its_own_table(parse):
    chats = [
        {"name": name, "users": {"1": name}, "messages": [record(1, "a", uid="1")]} for name in "AB"
    ]
    assert named(parse({"a.json": chats})) == [("A", "A", "a"), ("B", "B", "a")]


def test_a_table_yields_to_a_records_own_name_and_gives_replies(parse):
    messages = [
        record(1, "a", id="m1", user_id="8", author="Annie"),
        record(2, "b", id="m2", uid="7", ref="m1"),
    ]
    own, unlisted = parse({"a.json": {"users": USERS, "messages": messages}})
    assert (own.author, unlisted.author, unlisted.reply_to) == ("Annie", "7", "m1")


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_table_names_what_was_stored_without_it(workspace, bring, has_ids):
    messages = [record(n, f"text {n}", uid="8", **({"id": n} if has_ids else {})) for n in (1, 2)]
    kept, secret = bring({"a.json": {"messages": messages}})
    forget(workspace, find_subject(workspace, message=secret.id)[0])
    [after] = bring({"a.json": {"users": USERS, "messages": messages}})
    assert (kept.author, after.author, after.key) == (
        "8" if has_ids else "unknown",
        "Ann",
        kept.key,
    )
