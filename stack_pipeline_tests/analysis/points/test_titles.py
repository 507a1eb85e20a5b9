import pytest

from benchmarks.topics import summary_of
from stack_pipeline.models.headlines import as_title
from stack_pipeline.text.language import ENGLISH, detect_language
from stack_pipeline.text.words import words
from stack_pipeline_tests.analysis.points.chats import chat, summary

OPENING = "Ana: The invoice export is broken"
KAFKA = ["Bo: The Kafka consumers are lagging", "Cy: Kafka consumers lag here too"]


def test_a_title_follows_a_stack_that_has_moved_on():
    found = summary(OPENING, KAFKA * 5, KAFKA * 5)
    assert "Kafka consumers" in found.title
    assert "Kafka" in found.summary


def test_a_title_stays_while_its_subject_is_spoken_of():
    later = ["Bo: The export of the invoices fails on Kafka", "Cy: Which invoice export?"] * 5
    assert summary(OPENING, later, later).title == summary(OPENING).title


def test_a_title_from_the_source_outlasts_a_change_of_subject():
    first = chat(0, [OPENING], thread_title="Billing, week 12")
    later = chat(1, KAFKA * 10, thread_title="Kafka consumers")
    assert summary_of([first, later]).title == "Billing, week 12"


def test_the_subject_may_come_after_small_talk():
    lines = [
        "Ana: arriving today",
        "Bo: The boiler thermostat has failed in the annexe",
        "Cy: Is the boiler thermostat under warranty?",
        "Ana: I'll ring the boiler people about the thermostat",
    ]
    assert "boiler thermostat" in summary(lines).title.lower()


@pytest.mark.parametrize(
    "lines", ["Ana: ana.lind@example.com", "Ana: Marek!|Marek: hi", "Ana: https://example.com/a"]
)
def test_an_address_or_a_name_is_no_subject(lines):
    found = summary(lines)
    assert (found.title, found.keywords) == ("Message from Ana", ())


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("Creo que todavía tenemos el ascensor averiado", {"ascensor", "averiado"}),
        ("Vielleicht müssen wir eigentlich die Pumpe tauschen", {"pumpe", "tauschen"}),
        ("Тоді теж треба зараз купити генератор", {"купити", "генератор"}),
        ("Varbūt tomēr laikam vajag kadastra datus", {"kadastra", "datus"}),
    ],
)
def test_everyday_words_of_other_languages_are_not_keywords(text, keywords):
    assert set(summary([f"Ana: {text}"]).keywords) == keywords


@pytest.mark.parametrize("text", ["#layoffs has the new hiring plan", "El plan está en #layoffs"])
def test_a_channels_name_keeps_the_sign_that_it_is_masked_by(text):
    assert as_title(f"**{text}**.") == text


def test_english_keeps_the_words_that_are_everyday_elsewhere():
    assert detect_language(words("My hat and the die are in the van")) == ENGLISH
    assert "van" in summary("Ana: The van has a flat tyre").keywords
