import pytest

from stack_pipeline.analysis.networks.speakers import NOBODY, Speakers

AUTHORS = ["Ada Okonkwo", "zorblax_", "Олена", "will", "asker"]


@pytest.mark.parametrize(
    ("text", "called"),
    [
        ("@Ada Okonkwo could you look?", "Ada Okonkwo"),
        ("ada: could you look?", "Ada Okonkwo"),
        ("thanks zorblax", "zorblax_"),
        ("zorb, try again", "zorblax_"),
        ("Олено, подивись будь ласка", "Олена"),
        ("@will any news?", "will"),
        ("it will be fine", None),
        ("asker: a note to myself", None),
        ("> @Ada Okonkwo wrote this\nand I disagree", None),
    ],
)
def test_whom_a_message_names(extractor, text, called):
    texts = ["hello"] * (len(AUTHORS) - 1) + [text]
    people = Speakers(AUTHORS, [extractor.of_text(one) for one in texts], extractor.common_words)
    assert people.target[-1] == (AUTHORS.index(called) if called else NOBODY)


def test_a_name_is_not_part_of_the_subject(extractor):
    plain = extractor.of_text("the printer jams")
    for text in ("@Ada Okonkwo the printer jams", "zorblax: the printer jams"):
        assert extractor.of_text(text).terms.tolist() == plain.terms.tolist()
