from dataclasses import replace

from stack_pipeline.pipeline.sharding import split_evenly
from stack_pipeline_tests.chat import message


def groups(*conversations):
    said = (replace(message("m", 0, "hello"), conversation_id=name) for name in conversations)
    return list(enumerate(said))


def test_groups_stay_with_their_conversation():
    assert split_evenly(groups(*"abab"), 2) == [[0, 2], [1, 3]]


def test_one_conversation_is_still_divided():
    first, second = split_evenly(groups(*"a" * 10), 2)
    assert len(first) == len(second) and sorted(first + second) == list(range(10))
