import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.names import match_person

ANN = {"Ann Ash", "ann", "Ann Ash (admin, she/her)", "ann.ash", "Ann Ash | Acme"}
AUTHORS = [*ANN, "José Ruiz", "Søren", "Bo Berg", "Bo Lund", "bo", "Anna", "(╯°□°)╯", "李雷"]


@pytest.mark.parametrize("name", [*sorted(ANN), "@ANN", "ash"])
def test_one_person_is_found_under_all_their_names(name):
    person = match_person(AUTHORS, name)
    assert (person.name, set(person.authors)) == ("Ann Ash", ANN)
    assert person.is_named("Ann") and not person.is_named("Anna")


@pytest.mark.parametrize(
    ("name", "author"),
    [("jose", "José Ruiz"), ("soren", "Søren"), ("bo", "bo"), ("李雷", "李雷"), ("(╯°□°)╯",) * 2],
)
def test_accents_do_not_count_and_a_shared_first_name_joins_nobody(name, author):
    assert match_person(AUTHORS, name).authors == (author,)


def test_a_name_that_fits_two_or_none_is_said_to():
    with pytest.raises(InputError, match="Bo Berg or Bo Lund"):
        match_person(["Bo Berg", "Bo Lund"], "bo")
    assert not match_person(AUTHORS, "Bo Berg").is_named("Bo")
    stranger = match_person(AUTHORS, "Ruis")
    assert not stranger.authors and stranger.note.endswith("Did you mean José Ruiz?")
