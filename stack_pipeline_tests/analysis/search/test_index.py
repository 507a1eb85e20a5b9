from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack_pipeline.analysis.search import scanning
from stack_pipeline.analysis.search.excerpts import excerpt
from stack_pipeline.analysis.search.index import index_day, join_days
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.scanning import Scope, scan
from stack_pipeline.analysis.search.scoring import best_matches, shares
from stack_pipeline.analysis.search.terms import MOST_QUERY_WORDS, query_words, terms_of
from stack_pipeline_tests.chat import message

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
    assert all({word.stem, word.family} & terms_of(text) for word in words)


def test_a_version_is_more_than_its_digits():
    wanted = {word.stem for word in query_words("3.8.1")}
    assert wanted <= terms_of("3.8.1 is out")
    assert not wanted <= terms_of("1.8.3 is out")


@quick
@given(st.text())
def test_any_text_has_the_terms_of_its_own_words(text):
    words = query_words(text)
    assert len(words) <= MOST_QUERY_WORDS
    assert {word.stem for word in words} <= terms_of(text)


@quick
@given(st.lists(st.lists(texts, min_size=1, max_size=9), min_size=1, max_size=4), texts, st.data())
def test_a_scan_finds_just_the_messages_with_a_word_however_it_is_cut(days, query, data):
    indexed, holders, words = [], set(), query_words(query)
    for number, contents in enumerate(days):
        messages = [message(f"{number}.{at}", at, text) for at, text in enumerate(contents)]
        unit_of = {one.key: f"u{at % 2}" for at, one in enumerate(messages)}
        indexed.append(index_day(date(2026, 1, 1) + timedelta(number), messages, unit_of, None))
        holders |= {m.key for m in messages if {w.text for w in words} & set(m.content.split())}
    terms = {term for word in words for term in (word.stem, word.family)}

    def matches(shards):
        scanned = scan(shards, terms, None, Scope())
        return best_matches(scanned, shares(scanned, words), 100)

    whole = matches([join_days(indexed)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "_TERMS_AT_ONCE", data.draw(st.integers(1, 7)))
        assert matches([join_days([day]) for day in indexed]) == whole
    assert {match.key for match in whole if match.words} == holders


def test_days_indexed_with_and_without_a_model_are_still_searched_by_words():
    said = [message("1", 0, "apple")]
    days = [
        index_day(date(2026, 1, number), said, {said[0].key: "u"}, embed)
        for number, embed in ((1, None), (2, lambda texts: np.ones((len(texts), 4), np.float32)))
    ]
    (word,) = query_words("apple")
    scanned = scan([join_days(days)], {word.stem}, np.ones(4, np.float32), Scope())
    assert scanned.occurrences[word.stem].tolist() == [0, 1]


@pytest.mark.parametrize(
    "filler", ["Nothing here. ", "and on and on ", "x" * 500 + " ", "一二三四"]
)
def test_an_excerpt_is_a_quotation_that_shows_the_match(filler):
    (word,) = query_words("zeppelin")
    content = f"{filler * 40} the zeppelin landed {filler * 40}"
    shown = excerpt(content, Query("zeppelin", [word], {word.stem: 1}, None), 120)
    assert "zeppelin" in shown
    assert len(shown) <= 120
    assert shown.strip("…") in " ".join(content.split())
