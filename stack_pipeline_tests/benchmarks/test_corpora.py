from datetime import timedelta

from benchmarks.corpora import moved, pk, score
from benchmarks.grouping import cut_at
from stack_pipeline_tests.chat import record


def labelled(gold):
    return [record(str(n), n, gold=label) for n, label in enumerate(gold)]


def found(groups):
    return {str(n): group for n, group in enumerate(groups)}


def test_scores_of_a_case_worked_out_on_paper():
    assert score(labelled("aabbcc"), found("xxxxyy")) == {
        "vi": 74.2,  # 1 - (2/3 bit) / log2(6)
        "one_to_one": 66.7,
        "exact_f": 40.0,
        "bcubed_p": 66.7,
        "bcubed_r": 100.0,
        "bcubed_f": 80.0,
        "boundary_f": 66.7,
    }


def test_pk_counts_the_windows_that_miss_a_boundary():
    assert pk(labelled("aaaabbbb"), found("xxxxyyyy")) == 0
    assert pk(labelled("aaaabbbb"), found("xxxxxxxx")) == 33.3


def test_a_moved_topic_is_rejoined_only_across_its_channels():
    rows = moved([*labelled("a" * 10), record("10", 10, gold="b", conversation_name="other")])
    assert score(rows, {row["id"]: row["gold"] for row in rows})["rejoined"] == 100
    assert score(rows, cut_at(rows, timedelta(hours=1)))["rejoined"] == 0
