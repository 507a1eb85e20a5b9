import pytest

from stack_pipeline.core.text import prose, shorten, words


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
