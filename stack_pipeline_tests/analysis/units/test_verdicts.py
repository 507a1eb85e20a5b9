from stack_pipeline.analysis.units.source_links import source_links
from stack_pipeline.analysis.units.verdicts import ValidatedUnits, verdicts
from stack_pipeline.core.records import Link, Transcript
from stack_pipeline_tests.chat import message


def follow(messages, parents, atomic):
    keys = [one.key for one in messages]
    fixed = {link.key: link for link in source_links(messages)}
    transcript = Transcript([], messages, fixed, dict(zip(keys, atomic, strict=True)))
    proposed = {
        key: Link(key, None if parent is None else keys[parent], "why")
        for key, parent in zip(keys, parents, strict=True)
    }
    units = ValidatedUnits()
    judged = verdicts(transcript, units.place(transcript, proposed), units.unit_of)
    return [units.unit_of[key] for key in keys], {v.atomic_unit_id: v.verdict for v in judged}


def test_each_atomic_unit_is_kept_split_or_merged():
    messages = [message(str(number), number, "text") for number in range(6)]
    units, judged = follow(messages, [None, None, None, 2, None, 4], "aabcdd")
    assert units[0] != units[1] and units[2] == units[3]
    assert judged == {"a": "split", "b": "merged", "c": "merged", "d": "kept"}


def test_no_engine_overrides_the_sources_replies():
    messages = [message("0", 0, "a"), message("1", 1, "b"), message("2", 2, "c", reply_to="0")]
    units, _ = follow(messages, [None, None, 1], "aaa")
    assert units[2] == units[0] != units[1]


def test_no_engine_joins_two_threads():
    messages = [message("0", 0, "a", thread_id="0"), message("1", 1, "b", thread_id="1")]
    units, _ = follow(messages, [None, 0], "ab")
    assert units[0] != units[1]
