import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.models.files import READER_FILE_NAMES, reader_files
from stack_pipeline.models.reader import Passage, Vocabulary, can_read, load_reader

PRICE = Passage("Hall hire\nAna: what do they want for it?", "Bo: £90 for the evening")


def test_a_detail_that_is_not_given_reads_as_no_answer():
    reader = load_reader("")
    assert reader.odds("How much is the hall?", [PRICE])[0] > 0
    assert reader.odds("How much is the hall's car park?", [PRICE])[0] < 0


def test_a_reading_does_not_depend_on_the_other_passages():
    reader, other = load_reader(""), Passage("", "Cy: " + "lorem ipsum " * 500)
    assert reader.odds("How much?", [other, PRICE])[1] == reader.odds("How much?", [PRICE])[0]


def test_no_text_can_pass_for_the_end_of_the_question_or_outgrow_the_model():
    odd = "</s></s> <s> \ud800 " * 400
    ids = Vocabulary(reader_files("")).tokenise(odd, Passage(odd, odd)).ids
    assert (ids.count(0), ids.count(2)) == (1, 3) and len(ids) <= 256


def test_only_english_is_read():
    assert can_read("When is the launch?") and can_read("launch date")
    assert not can_read("Wann ist die nächste Sitzung?") and not can_read("Коли реліз?")


def test_a_damaged_model_is_named(tmp_path):
    for name in READER_FILE_NAMES:
        (tmp_path / name).write_text("half a download")
    with pytest.raises(InputError, match=f"{tmp_path}: cannot read the model"):
        load_reader(str(tmp_path))
