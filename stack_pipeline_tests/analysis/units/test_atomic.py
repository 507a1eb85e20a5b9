from dataclasses import replace

import pytest

from stack_pipeline.analysis.units.atomic import AtomicUnits
from stack_pipeline.analysis.units.source_links import source_links
from stack_pipeline.core.records import Transcript
from stack_pipeline.core.settings.rules import AtomicSettings
from stack_pipeline_tests.chat import analyse, exports, message, record

OPENER = "Our deploy broke overnight"
UNRELATED = "Anyone fancy lunch at a noodle bar later?"
HOUR = 3600


def placed(*messages, settings=AtomicSettings()):  # noqa: B008
    fixed = {link.key: link for link in source_links(messages)}
    return [
        (u, rule) for _, u, rule in AtomicUnits(settings).place(Transcript([], messages, fixed))
    ]


@pytest.mark.parametrize(
    ("seconds", "author", "text", "rule"),
    [
        (59, "bob", UNRELATED, "closeness"),
        (60, "bob", UNRELATED, "start"),
        (119, "ann", UNRELATED, "closeness"),
        (120, "ann", UNRELATED, "start"),
        (179, "bob", "0123456789", "acknowledgement"),
        (179, "bob", " Definitely ", "acknowledgement"),
        (180, "bob", "lol", "late_reply"),
        (HOUR, "bob", "makes sense, I guess", "late_reply"),
        (HOUR, "bob", "No, we rolled back well before anyone had gone home", "late_reply"),
        (HOUR, "bob", "Nothing we rolled back was out before anyone went home", "start"),
        (HOUR, "bob", "We saw the same on Friday, well before anyone went home", "late_reply"),
        (HOUR, "bob", "Which deploy do you mean, roughly?", "late_reply"),
        (HOUR, "bob", "Where will our lunch be, roughly?", "start"),
        (HOUR, "bob", "ugh, really?", "late_reply"),
        (24 * HOUR - 1, "bob", "thanks", "late_reply"),
        (24 * HOUR, "bob", "thanks", "start"),
    ],
)
def test_the_first_rule_that_fires_decides(seconds, author, text, rule):
    first, second = placed(message("1", 0, OPENER), message("2", seconds, text, author))
    assert second[1] == rule
    assert (first[0] == second[0]) == (rule != "start")


def test_a_late_reply_may_answer_the_first_message_of_the_unit():
    later = message("3", HOUR, "Which deploy do you mean, roughly?", "cy")
    assert placed(message("1", 0, OPENER), message("2", 5, UNRELATED), later)[2][1] == "late_reply"


def test_a_thread_reopens_its_unit_however_old():
    root = message("1", 0, OPENER, thread_id="1")
    other = message("2", 50 * HOUR, UNRELATED)
    units = placed(root, other, message("3", 900 * HOUR, UNRELATED, thread_id="1"))
    assert units[2] == (units[0][0], "thread") and units[1][0] != units[0][0]


def test_two_threads_never_share_a_unit():
    one = message("1", 0, OPENER, thread_id="1")
    units = placed(one, message("2", 1, "ok"), message("3", 2, "ok", thread_id="3"))
    assert units[0][0] == units[1][0] != units[2][0]


def test_the_limits_are_settings():
    first = message("1", 0, OPENER)
    second = replace(message("2", 90, UNRELATED), author="bob")
    assert placed(first, second, settings=AtomicSettings(close_seconds=91))[1][1] == "closeness"


def test_talk_elsewhere_does_not_cut_a_unit(workspace):
    workspace.change_settings({"engine": "rules"})
    elsewhere = record("2", 10, UNRELATED, conversation_name="random")
    analyse(workspace, [record("1", 0, OPENER), elsewhere, record("3", 20, "again")])
    unit, _ = exports(workspace)["atomic-units"]
    assert (unit["index"], unit["message_ids"]) == (0, ["1", "3"])
    assert (unit["rules"], unit["text"]) == (["start", "closeness"], f"{OPENER}\nagain")
