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
def test_one_message_however_it_was_saved(read, content):
    messages = read({"messages.txt": content})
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
def test_times_with_and_without_a_zone(read, stamp):
    messages = read({"a.json": [{"created_at": stamp, "content": "hi"}]}, "Europe/Berlin")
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
