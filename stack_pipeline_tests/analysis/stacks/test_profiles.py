from dataclasses import replace

import numpy as np
import pytest

from stack_pipeline.analysis.stacks.profiles import (
    merge_profiles,
    name_code,
    profile_unit,
    read_profiles,
    terms_in,
)
from stack_pipeline.core.records import Link, Unit
from stack_pipeline_tests.chat import message


@pytest.fixture
def extended(extractor):
    def extend(previous, *exchanges):
        units = (Unit("u", own, [Link(one.key, None, "") for one in own]) for own in exchanges)
        profiled = [replace(unit, profile=profile_unit(unit, extractor)) for unit in units]
        return merge_profiles(previous, profiled)

    return extend


def test_a_profile_stays_near_a_kilobyte_and_holds_no_text(extended):
    profile = b""
    for day in range(30):
        transcript = [
            message(f"{day}.{n}", n, f"zeppelin{day}x{n} hangar", f"pilot{n}") for n in range(20)
        ]
        profile = extended(profile, transcript)
    assert len(profile) < 1024
    assert b"hangar" not in profile and b"pilot" not in profile


def test_a_profile_keeps_the_word_that_recurs(extended, extractor):
    transcript = [message(str(n), n, f"the zeppelin and thing{n}", f"p{n}") for n in range(300)]
    terms, weights = terms_in(read_profiles([extended(b"", transcript)]))
    assert terms[0, weights[0].argmax()] == extractor.of_text("zeppelin").terms[0]


def test_a_bots_notices_leave_no_mark_beside_peoples_messages(extended):
    notice = message("1", 0, "Build 17 passed on main", "ci", is_bot=True)
    remark = message("2", 9, "the zeppelin is ready")
    assert extended(b"", [notice, remark]) == extended(b"", [remark])
    assert read_profiles([extended(b"", [notice])])["terms"].any()
    apart, alone = read_profiles([extended(b"", [notice], [remark]), extended(b"", [remark])])
    assert all((apart[field] == alone[field]).all() for field in ("terms", "people", "opener"))


def test_units_merge_into_the_profile_of_all_their_messages(extended):
    texts = ("the zeppelin leaks", "the hangar is shut", "who has the hangar key?", "patched it")
    people = ("ann", "bo", "cy", "ann")
    first, second, third, last = map(message, "1234", range(4), texts, people)
    whole, merged = read_profiles(
        [extended(b"", [first, second, third, last]), extended(b"", [first, last], [second, third])]
    )
    assert merged["people"].tolist()[:4] == [*map(name_code, ("ann", "cy", "bo")), 0]
    assert all((merged[name] == whole[name]).all() for name in ("turns", "opening", "ending"))
    assert np.abs(merged["vector"] - whole["vector"]).max() <= 2
    ours, theirs = (dict(zip(*terms_in(own), strict=True)) for own in (merged, whole))
    assert ours == pytest.approx(theirs, abs=0.02)


@pytest.mark.parametrize("is_bot", [False, True])
def test_only_peoples_messages_give_a_profile_its_vector(extended, is_bot):
    profile = extended(b"", [message("1", 0, "the oven is cold", is_bot=is_bot)])
    assert read_profiles([profile])["vector"].any() != is_bot
