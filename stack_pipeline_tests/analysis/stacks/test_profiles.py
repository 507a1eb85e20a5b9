from stack_pipeline.analysis.stacks.profiles import extended, read_profiles, terms_in
from stack_pipeline_tests.chat import message


def test_a_profile_stays_under_a_kilobyte_and_holds_no_text(extractor):
    profile = b""
    for day in range(30):
        transcript = [
            message(f"{day}.{n}", n, f"zeppelin{day}x{n} hangar", f"pilot{n}") for n in range(20)
        ]
        profile = extended(profile, transcript, extractor)
    assert len(profile) < 1024
    assert b"hangar" not in profile and b"pilot" not in profile


def test_a_profile_keeps_the_word_that_recurs(extractor):
    transcript = [message(str(n), n, f"the zeppelin and thing{n}") for n in range(300)]
    terms, weights = terms_in(read_profiles([extended(b"", transcript, extractor)]))
    assert terms[0, weights[0].argmax()] == extractor.traits("zeppelin").terms[0]


def test_a_bots_notices_leave_no_mark_beside_peoples_messages(extractor):
    notice = message("1", 0, "Build 17 passed on main", "ci", is_bot=True)
    remark = message("2", 9, "the zeppelin is ready")
    assert extended(b"", [notice, remark], extractor) == extended(b"", [remark], extractor)
    assert read_profiles([extended(b"", [notice], extractor)])["terms"].any()
