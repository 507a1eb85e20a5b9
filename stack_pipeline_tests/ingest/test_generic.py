import json

import pytest

from stack_pipeline_tests.ingest.exports import T, clocks, said

TABLE = "id,created_at,author,content\n0,2026-03-02 09:00,NA,Grüße\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        f"Chat of March\n\n{TABLE}\n,,,\n",
        "Message ID,Date,Time,Sender,Text\n0,2026-03-02,9:00 AM,NA,Grüße\n",
        [{"id": 0, "created_at": T, "author": {"display_name": "NA"}, "markdown_content": "Grüße"}],
        {"data": [{"id": 0, "timestamp": T * 1000, "user": "NA", "text": "Grüße"}]},
        "\n" + json.dumps({"id": "0", "created_at": f"{T}", "author": "NA", "content": "Grüße"}),
    ],
)
def test_one_message_however_it_was_saved(parse, content):
    messages = parse({"messages.txt": content})
    assert (said(messages), messages[0].id) == ([("NA", "Grüße")], "0")
    assert clocks(messages) == ["2026-03-02 09:00:00"]


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-14T10:00:00+01:00",
        "14.03.2026 10:00",
        "3/14/26 10:00 AM",
        "Sat, 14 Mar 2026 09:00 GMT",
    ],
)
def test_times_with_and_without_a_zone(parse, stamp):
    messages = parse({"a.json": [{"created_at": stamp, "content": "hi"}]}, "Europe/Berlin")
    assert clocks(messages) == ["2026-03-14 09:00:00"]


def test_long_cells_and_line_separators_stay_whole(read):
    text = "a\u2028b\x85c\n" + "x" * 200_000
    assert read({"a.csv": f'created_at,content\n{T},"{text}"\n'})[0].content == text


def test_a_root_gets_the_thread_that_its_reply_names(read):
    rows = f"id,created_at,content,thread_root_id\n2,{T + 1},reply,1\n1,{T},root,\n"
    assert [(m.content, m.thread_id) for m in read({"a.csv": rows})] == [
        ("root", "1"),
        ("reply", "1"),
    ]


def test_references_that_pandas_wrote_as_floats_find_their_message(read):
    root, reply = read({"a.csv": f"id,created_at,content,reply_to\n1,{T},a,\n2,{T + 1},b,1.0\n"})
    assert reply.reply_to == root.id


@pytest.mark.parametrize(
    "pasted", ["14/03/2026, 10:00 - Bo: a\n" * 3, "[10:00] <bo> a\n" * 3, "note: one: two"]
)
def test_a_log_pasted_into_a_cell_is_only_text(parse, pasted):
    table = f'created_at,author,content\n2026-03-02 09:00,Ann,"\n{pasted}"\n'
    assert said(parse({"a.csv": table})) == [("Ann", f"\n{pasted}")]


@pytest.mark.parametrize(
    "stamp", ["2026-03-02T09:00+99:00", "2 March 2026 9:00 CST", "03 04 2026 9:00", "9:00", "0"]
)
def test_a_time_that_cannot_be_trusted_is_set_aside(parse, stamp):
    assert parse({"a.json": [{"created_at": stamp, "content": "hi"}]}) == []


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("created_at", ["10:05 03/04/2026", "10:05 13/04/2026"]),
        ("created_at", ["Fri 03/04/2026 10:05", "Mon 13/04/2026 10:05"]),
        ("created_at", ["2026-04-03 12:05 CEST", "2026-04-13 06:05:00 -0400 EDT"]),
        ("date;time", ["03.04.2026;10.05", "13.04.2026;10.05"]),
        ("date;time", ["2026-04-03 00:00:00;10:05", "2026-04-13;2026-04-13T10:05Z"]),
    ],
)
def test_the_day_and_the_clock_wherever_they_stand(parse, header, rows):
    table = f"{header};content\n" + "".join(f"{row};hi\n" for row in rows)
    assert clocks(parse({"a.csv": table})) == ["2026-04-03 10:05:00", "2026-04-13 10:05:00"]


def test_quotation_marks_are_text_in_a_tsv_that_quotes_no_cell(parse):
    texts = ['"Rye" she said', '"never closed', "plain"]
    table = "created_at\tcontent\n" + "".join(f"{T}\t{text}\n" for text in texts)
    assert [message.content for message in parse({"a.tsv": table})] == texts


def test_ids_that_a_spreadsheet_rounded_count_as_none(parse):
    table = f"id,created_at,content\n1.23457E+18,{T},a\n1.23457E+18,{T},b\n"
    assert len({message.id for message in parse({"a.csv": table})}) == 2


def test_a_table_from_a_database_join(parse):
    table = f"id,created_at,content,thread_id,id,author.display_name\n1,{T},a,NULL,7,Ann\n"
    (message,) = parse({"a.csv": table})
    assert (message.id, message.author, hasattr(message, "thread_id")) == ("1", "Ann", False)


A, B = ({"id": text, "created_at": T, "content": text} for text in "ab")


@pytest.mark.parametrize(
    ("document", "names"),
    [
        ({"ovens": [A], "mill": [B]}, ["ovens", "mill"]),
        ({"data": {"users": [{"id": 1, "name": "Ann"}], "messages": [A, B]}}, ["chat", "chat"]),
        ({"name": "ovens", "messages": [A, B | {"channel": "mill"}]}, ["ovens", "mill"]),
        (
            {"chats": [{"name": n, "messages": m} for n, m in (("x", []), ("y", [A]), ("z", [B]))]},
            ["y", "z"],
        ),
        ([{"type": "message", "ts": T, "sender": "Ann", "text": t} for t in "ab"], ["chat"] * 2),
    ],
)
def test_messages_are_found_however_they_are_nested(parse, document, names):
    messages = parse({"a.json": document})
    assert [(m.content, m.conversation_name) for m in messages] == [*zip("ab", names, strict=True)]


def test_a_conversation_on_each_line(parse):
    lines = [json.dumps({"name": name, "messages": [A]}) for name in ("ovens", "mill")]
    assert [m.conversation_name for m in parse({"a.jsonl": "\n".join(lines)})] == ["ovens", "mill"]
