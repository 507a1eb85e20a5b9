"""The shipped encoder on plain cases. `benchmarks.catch_up` measures it."""

import pytest

from stack_pipeline.analysis.points import classifying
from stack_pipeline.core.errors import StacksError
from stack_pipeline_tests.analysis.points.chats import points, summary

RAISED = "Ana: The projector in the small hall is dead, what do we do for Thursday's talk?"


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("decision", "Ok, we're moving Thursday's talk to the library."),
        ("action", "I'll borrow one from the school tomorrow."),
        ("action", "I'll lend you mine and drop it off tomorrow."),
        ("outcome", "Fixed it, the fuse had blown. It works again now."),
    ],
)
def test_a_reply_is_read_by_its_meaning(kind, reply):
    assert [point.text for point in points(kind, [RAISED, f"Bo: {reply}"])] == [reply]


def test_news_with_no_reply_is_an_announcement_that_outweighs_chatter():
    news = "Version 4.2 is released with a security fix, so please upgrade before Friday."
    found = summary([f"Ana: Hi all! {news}"])
    assert [point.text for point in found.points if point.kind == "announcement"] == [news]
    assert found.importance > 0.4 > 0.2 > summary("Ana: lol|Bo: haha yes|Cy: brb").importance


@pytest.mark.parametrize("text", ["We're just parking up", "I'll be late, sorry", "we'll see"])
def test_a_look_alike_binds_nobody(text):
    kinds = {point.kind for point in summary(["Ana: where is everyone", f"Bo: {text}"]).points}
    assert kinds.isdisjoint({"decision", "action"})


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Ana: ¿Alguien sabe cuándo arreglan el ascensor del edificio?",
            "Bo: Decidido: lo cambiamos",
        ],
        ["Ana: Хто знає, коли полагодять ліфт у нашому будинку?", "Bo: Вирішили: міняємо його"],
    ],
)
def test_another_language_is_told_from_its_structure_and_decides_nothing(lines):
    found = summary(lines)
    assert {point.kind for point in found.points} <= {"key_point", "open_question", "answer"}
    assert found.points[0].text == lines[0].removeprefix("Ana: ")
    assert found.importance > 0.2


def test_a_file_name_is_never_quoted():
    found = summary(["Ana: IMG_2041.jpg\nThe boiler room has flooded and the pump is off."])
    assert [point.text for point in found.points][:1] == [
        "The boiler room has flooded and the pump is off."
    ]


def test_features_that_the_weights_do_not_know_are_refused(monkeypatch):
    monkeypatch.setattr(classifying, "FEATURES", classifying.FEATURES[::-1])
    with pytest.raises(StacksError, match="trained on other features"):
        summary([RAISED])


def test_a_request_is_quoted_with_the_sentence_that_asks():
    asking = "The boiler in the east wing loses pressure every night. Has anyone seen this?"
    found = summary([f"Ana: {asking} {'I have looked all over and am out of ideas. ' * 4}"])
    assert found.points[0].text.startswith(asking)


def test_the_marks_of_a_heading_are_not_quoted():
    assert summary(["Ana: ### The pool closes in May"]).points[0].text == "The pool closes in May"
