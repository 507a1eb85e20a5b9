import pytest

from stack_pipeline_tests.chat import message


@pytest.mark.parametrize(
    ("text", "has_vector"),
    [
        ("the printer on the third floor is jammed again", True),
        ("kubectl rollout failed", True),
        ("der Drucker im dritten Stock ist schon wieder kaputt und ich weiß nicht warum", False),
        ("принтер на третьому поверсі знову не працює", False),
    ],
)
def test_the_english_model_gives_no_meaning_to_other_languages(extractor, text, has_vector):
    [features] = extractor.of_messages([message("1", 0, text)])
    assert features.vector.any() == has_vector
    assert len(features.terms) >= 3
