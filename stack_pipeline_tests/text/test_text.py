import pytest

from stack_pipeline.core.formatting import dollars, duration
from stack_pipeline.text.cleaning import prose, shorten
from stack_pipeline.text.words import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It’s NOT my_var!", ("it's", "not", "my_var")),
        ("До речі, п'ять", ("до", "речі", "п'ять")),
        ("打印机 ok", ("打印", "印机", "ok")),
        ("नमस्ते दुनिया", ("नमस्ते", "दुनिया")),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_prose_leaves_out_code_and_quotations():
    assert prose("> they said\nI say\n```\nunclosed code") == "I say"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("two\nlines", "two lines"),
        ("cut between, words", "cut between…"),
        ("x" * 20, "x" * 13 + "…"),
    ],
)
def test_shorten(text, expected):
    assert shorten(text, 14) == expected


def test_amounts():
    assert [duration(n) for n in (0.2, 119, 150.1)] == ["0 s", "119 s", "3 min"]
    assert [dollars(n) for n in (0, 0.004, 1234.5)] == ["$0.00", "under $0.01", "$1,234.50"]
