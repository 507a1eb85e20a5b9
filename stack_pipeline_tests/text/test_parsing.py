import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack_pipeline.text.language import ENGLISH, UNKNOWN
from stack_pipeline.text.parsing import Mention, overall_language, parse
from stack_pipeline.text.words import stem, word_family

PIECES = [
    "@Ann",
    " Lee",
    ". ",
    "\n",
    "> ",
    "```",
    "https://b.io/x",
    "e.g.",
    "打印机",
    "？",
    "İ",
    " ",
]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("It broke. Why? See e.g. this one", ["It broke.", "Why?", "See e.g. this one"]),
        ("> they said\n- I say\n```\ncode. more\n```\nSo", ["I say", "So"]),
        ("坏了。谁修？", ["坏了。", "谁修？"]),
    ],
)
def test_sentences_are_the_authors_own(text, sentences):
    assert [sentence.text for sentence in parse(text).sentences] == sentences


@pytest.mark.parametrize(
    "text",
    [
        "Come to useR! in Lyon.",
        "Bring food, e.g. bread, or approx. ten euros.",
        "It starts on Jan. 5 at St. Anne's.",
        "Wir treffen uns am 15. Januar im Hof.",
        "Зустріч на вул. Франка о сьомій.",
    ],
)
def test_a_short_form_or_a_name_ends_no_sentence(text):
    assert [sentence.text for sentence in parse(f"{text} Next").sentences] == [text, "Next"]


def test_links_code_and_names_are_words_but_not_prose():
    parsed = parse("@Ann Lee the ovens failed, see https://b.io/log\n```\nsegfault\n```")
    assert parsed.prose_words == ("the", "ovens", "failed", "see")
    assert {"ann", "log", "segfault"} <= set(parsed.all_words)
    assert parsed.sentences[0].mentions == (Mention("Ann Lee", ""),)
    assert {"oven", "fail"} <= parsed.sentences[0].terms.keys()


@pytest.mark.parametrize("word", ["Please", "CI"])
def test_a_word_after_a_mention_is_no_surname(word):
    assert word.lower() in parse(f"@Ann {word} check it").prose_words


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The printer on the third floor is jammed again", ENGLISH),
        ("Der Drucker im dritten Stock druckt schon wieder nicht", "de"),
        ("Хто знає, коли полагодять ліфт у нашому будинку?", "uk"),
        ("iwlwifi gparted 4012", UNKNOWN),
    ],
)
def test_the_language_is_told(text, language):
    assert parse(text).language == language


def test_forms_share_a_stem_and_relatives_a_family():
    assert stem("deployed") == stem("deploying") and stem("sent") == stem("send")
    assert stem("config") != stem("configuration")
    assert word_family("config") == word_family("configuration")


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=12).map("".join))
def test_sentences_are_exact_pieces_of_the_text_in_order(text):
    end = 0
    for sentence in parse(text).sentences:
        assert end <= sentence.start < sentence.end
        assert text[sentence.start : (end := sentence.end)] == sentence.text


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["the oven is cold and I do not know why", "danke"], ENGLISH),
        (["wir haben keinen Ofen mehr und ich weiß nicht warum", "ok thanks"], "de"),
        (["und jetzt?", "passt", "danke", "nicht heute"], "de"),
        ([], UNKNOWN),
    ],
)
def test_several_texts_have_the_language_of_most_of_their_words(texts, language):
    assert overall_language([*map(parse, texts)]) == language
