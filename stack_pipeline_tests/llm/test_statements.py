"""The half of the check that is code, and how the judge's verdicts are read."""

import pytest

from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.statements import WrittenStatement, cite
from stack_pipeline.llm.tasks.check import Passage, check_passages
from stack_pipeline.text.cleaning import WEB_ADDRESS
from stack_pipeline_tests.chat import message
from stack_pipeline_tests.claude_answers import cases_of, statements_of
from stack_pipeline_tests.scribe import shown

LINK = "https://example.org/releases/4.2-notes"
CHAT = {
    1: message("1", 0, "The translation patch did **not** get in to this release."),
    2: message("2", 1, f"The notes for this release are at {LINK}."),
    3: message("3", 2, "Somebody should read the notes for this release."),
}


def cited(n, quote, text="It is so."):
    return cite(WrittenStatement(evidence=[{"n": n, "quote": quote}], text=text), CHAT)


@pytest.mark.parametrize(
    ("n", "quote", "ids"),
    [
        (1, "patch did not get in", ["1"]),
        (1, "THE  translation … this release", ["1"]),
        (3, "patch did not get in", ["1"]),  # Only the number is wrong.
        (1, "patch did get in", []),
        (1, "the notes for this release", []),  # Two others have it.
        (3, "patch", []),  # It is too short to tell where it belongs.
        (1, "", []),
        (1, "…", []),
    ],
)
def test_evidence_must_be_in_the_chat_word_for_word(n, quote, ids):
    statement = cited(n, quote)
    assert ([one.id for one in statement.messages], bool(statement.fault)) == (ids, not ids)


@pytest.mark.parametrize(
    ("link", "is_kept"),
    [
        (f"{LINK}.", True),
        (f"[the notes]({LINK})", True),
        ("https://example.org/releases/4", False),
        ("https://example.org/releases", False),
        (f"{LINK}/more", False),
        ("[the notes](https://evil.example/)", False),
    ],
)
def test_a_link_must_be_in_the_chat_whole_and_its_message_is_cited(link, is_kept):
    statement = cited(3, "read the notes", f"Read {link}")
    assert (not statement.fault, CHAT[2] in statement.messages) == (is_kept, is_kept)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("**The limit** is `2**10` [1].", "The limit is 2**10."),
        ("Use 2**10 or 2**12 files in src/**/a/**/*.py", None),
        ("See the matrix [4][5], row a[2].", None),
    ],
)
def test_markup_goes_and_what_only_looks_like_it_stays(written, text):
    chat = {1: message("1", 0, "The limit is in the matrix [4][5].")}
    statement = WrittenStatement(evidence=[{"n": 1, "quote": "The limit is"}], text=written)
    assert cite(statement, chat).text == (text or written)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://ex.example/Foo_(bar).", "https://ex.example/Foo_(bar)"),
        ("(see https://ex.example/a?b=1), then", "https://ex.example/a?b=1"),
        ("(https://ex.example/Foo_(bar))", "https://ex.example/Foo_(bar)"),
        ("见https://ex.example/中文\uff0c谢谢", "https://ex.example/中文"),
    ],
)
def test_an_address_ends_where_a_reader_sees_it_end(text, address):
    assert WEB_ADDRESS.findall(text) == [address]


def test_the_judge_sees_only_what_is_cited_and_only_what_it_lists_as_true_passes(writer, server):
    texts = ["True.", "False.", "Unlisted.", "Listed twice."]
    statements = [cited(1, "translation patch", text) for text in texts] + [cited(1, "invented")]
    false = [{"statement": 2, "why": "It did not."}, {"statement": 4, "why": ""}]
    server.answer = {"answers": [{"case": 1, "false": false, "true": [1, 4, 5]}]}
    (checked,) = check_passages(Judge(Gateway(writer)), [Passage(statements)])
    assert [one.text for one in checked if not one.fault] == ["True."]
    assert checked[1].fault == "It did not"
    (body,) = server.requests
    assert list(statements_of(cases_of(body)[1]).values()) == texts
    assert [line.text for line in shown(body)] == [CHAT[1].content]
