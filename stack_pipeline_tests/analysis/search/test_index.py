from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.search import scanning
from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.index import index_day, join_days, passage_vector
from stack_pipeline.analysis.search.literals import matching_spans
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.scanning import Scope, scan
from stack_pipeline.analysis.search.scoring import Scores, shares
from stack_pipeline.analysis.search.terms import MOST_QUERY_WORDS, query_words, term_set
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline_tests.chat import message

ENCODE = MemoryEncodings().of_texts
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
WORDS = ["apple", "brick", "cloud", "drum", "eagle", "flute", "the"]
texts = st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("deploying", "We deployed it"),
        ("config", "the configuration is wrong"),
        ("slots", "test_pickup_slots failed"),
        ("cafe", "Meet at the Café"),
        ("ＡＢＣ", "abc"),
        ("сервера", "Перезапустили сервер"),
        ("数据库", "我们明天升级数据库服务器"),
        ("猫", "我的猫病了"),
        ("データベース", "明日データベースを更新します"),
        ("ฐานข้อมูล", "พรุ่งนี้อัปเกรดฐานข้อมูลใหม่"),
        ("서버", "서버를 재시작했습니다"),
        ("सर्वर", "कल सर्वर बंद रहेगा"),
    ],
)
def test_a_word_finds_its_other_forms(query, text):
    words = query_words(query)
    assert words
    assert all({word.stem, word.family} & term_set(text) for word in words)


def test_a_version_is_more_than_its_digits():
    wanted = {word.stem for word in query_words("3.8.1")}
    assert wanted <= term_set("3.8.1 is out")
    assert not wanted <= term_set("1.8.3 is out")


@quick
@given(st.text())
def test_any_text_has_the_terms_of_its_own_words(text):
    words = query_words(text)
    assert len(words) <= MOST_QUERY_WORDS
    assert {word.stem for word in words} <= term_set(text)


@quick
@given(st.lists(st.lists(texts, min_size=1, max_size=9), min_size=1, max_size=4), texts, st.data())
def test_a_scan_finds_just_the_messages_with_a_word_however_it_is_cut(days, query, data):
    indexed, holders, words = [], set(), query_words(query)
    for number, contents in enumerate(days):
        messages = [message(f"{number}.{at}", at, text) for at, text in enumerate(contents)]
        unit_of = {one.key: f"u{at % 2}" for at, one in enumerate(messages)}
        indexed.append(
            index_day(date(2026, 1, 1) + timedelta(number), messages, unit_of, None, ENCODE)
        )
        holders |= {m.key for m in messages if {w.text for w in words} & set(m.content.split())}
    terms = {term for word in words for term in (word.stem, word.family)}

    def matches(shards):
        scanned = scan(shards, terms, None, Scope())
        return Scores(scanned, shares(scanned, words)).of_best_passages(100)

    whole = matches([join_days(indexed)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "_TERMS_AT_ONCE", data.draw(st.integers(1, 7)))
        assert matches([join_days([day]) for day in indexed]) == whole
    assert {match.key for match in whole if match.words} == holders


def test_a_passage_is_found_in_other_words_and_its_vector_is_its_own():
    embedder = load_embedder(EmbeddingSettings())
    said = [
        "Pest control came and set traps, the mice were getting in round the waste pipe",
        "The pub quiz moves to Thursday at the Red Lion, teams of four, winner buys",
        "ok thanks",
        "Принтер на третьому поверсі знову не друкує наліпки для доставки",
    ]
    passages = [[message(str(at), at, text)] for at, text in enumerate(said)]
    vectors = np.array([passage_vector(own, embedder, ENCODE) for own in passages])
    asked = ("How did rodents enter the building?", "trivia night")
    assert [(vectors @ embedder.query_vector(one)).argmax() for one in asked] == [0, 1]
    assert np.array_equal(
        vectors[1], passage_vector(passages[1], embedder, MemoryEncodings().of_texts)
    )
    assert not vectors[3].any()


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("C++", "C, C# and c++17 can compile", ["c++"]),
        ("bug #4012", "Bugs 40120 and /4012.", ["Bugs", "4012"]),
        ("contract", "In contrast, the contracts", ["contracts"]),
        ("deploying config", "Deployed the_configuration", ["Deployed", "configuration"]),
        ("cat cafe", "A category of Café", ["Café"]),
        ('"blank labels"', "labels: blank  labels", ["blank  labels"]),
        ("数据库", "我们升级数据库服务器", ["数据库"]),
    ],
)
def test_only_real_matches_are_marked(query, text, marked):
    assert [text[start:end] for start, end in matching_spans(text, query)] == marked


@quick
@given(st.text(), st.text())
def test_marks_are_in_order_and_apart_for_any_query(text, query):
    cuts = [place for span in matching_spans(text + query, query) for place in span]
    assert cuts == sorted(set(cuts))


def test_days_indexed_with_and_without_a_model_are_still_searched_by_words():
    said = [message("1", 0, "apple")]
    days = [
        index_day(date(2026, 1, number), said, {said[0].key: "u"}, embedder, ENCODE)
        for number, embedder in ((1, None), (2, load_embedder(EmbeddingSettings())))
    ]
    (word,) = query_words("apple")
    scanned = scan([join_days(days)], {word.stem}, np.ones(384, np.float32), Scope())
    assert scanned.occurrences[word.stem].tolist() == [0, 1]


@pytest.mark.parametrize(
    "filler", ["Nothing here. ", "and on and on ", "x" * 500 + " ", "一二三四"]
)
def test_an_excerpt_is_a_quotation_that_shows_the_match(filler):
    (word,) = query_words("zeppelin")
    content = f"{filler * 40} the zeppelin landed {filler * 40}"
    shown = matching_excerpt(content, Query("zeppelin", [word], {word.stem: 1}, None), 120)
    assert "zeppelin" in shown
    assert len(shown) <= 120
    assert shown.strip("…") in " ".join(content.split())
