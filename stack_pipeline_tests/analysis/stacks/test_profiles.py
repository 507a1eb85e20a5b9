import pytest

from stack_pipeline.analysis.stacks.profiles import Profiler, read_profiles, terms_in
from stack_pipeline.core.records import Link, Unit, UnitsOfDay
from stack_pipeline_tests.chat import message


@pytest.fixture
def extended(extractor):
    def extend(previous, messages):
        unit = Unit("u", messages, [Link(one.key, None, "") for one in messages])
        return Profiler(UnitsOfDay([unit], [], {}, {}, dict), extractor)(previous, messages)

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


@pytest.mark.parametrize("is_bot", [False, True])
def test_only_peoples_messages_give_a_profile_its_vector(extended, is_bot):
    profile = extended(b"", [message("1", 0, "the oven is cold", is_bot=is_bot)])
    assert read_profiles([profile])["vector"].any() != is_bot
