import json

import pytest

from stack_pipeline_tests.sources.exports import T, clocks, said

TABLE = "id,created_at,author,content\n0,2026-03-02 09:00,NA,Grüße\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.replace("\n", "\r\n").encode("utf-16"),
        TABLE.encode("cp1252"),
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


@pytest.mark.parametrize("stamp", ["2026-03-02T09:00+99:00", "2 March 2026 9:00 CST", "9:00", "0"])
def test_a_time_that_cannot_be_trusted_is_set_aside(parse, stamp):
    assert parse({"a.json": [{"created_at": stamp, "content": "hi"}]}) == []
