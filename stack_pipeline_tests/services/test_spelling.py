import pytest

from stack_pipeline.services.finding.spelling import correct_spelling
from stack_pipeline.store.sharing import seen_by
from stack_pipeline_tests.chat import analyse, record

CHAT = [
    record("a", 0, "We deployed the printer firmware to Kubernetes", "Ingrid Solheim"),
    record("b", 60, "My wife pays the taxi in francs tomorrow, see pickup_slots and bug 4012"),
    record("c", 120, "The printer and its pointer, the printer again"),
    record("d", 180, "The till's password is zanzibar_Xk9!"),
    record("e", 240, "The takeover by Globex", conversation_name="board", is_private=True),
]


@pytest.fixture
def chat(workspace):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    analyse(workspace, CHAT)
    return workspace


def test_a_misspelt_word_becomes_one_that_the_archive_has(chat):
    meant = {
        "pritner firmwre?": "printer firmware?",
        "Kuberentes": "Kubernetes",
        "deploing": "deploying",
        "tommorow": "tomorrow",
        "pminter": "printer",
        "solhiem": "solheim",
        'pritner "firmwre"': 'printer "firmwre"',
    }
    assert {typed: correct_spelling(chat, typed) for typed in meant} == meant


def test_right_words_phrases_identifiers_and_numbers_stay(chat):
    typed = ["France", "tax", "painter", "wifi", "Solheim", "xyzzy", "4013", "pickup_slost"]
    typed += ['"the pritner firmware"', "pritner.py", "pritnerFirmware", "#pritner", "PRITNER"]
    assert [correct_spelling(chat, one) for one in typed] == typed


def test_no_withheld_word_or_secret_is_revealed(chat):
    typed = "Globxe takeovr zanzibra"
    assert correct_spelling(chat, typed) == "Globex takeover zanzibar"
    assert correct_spelling(seen_by(chat, "mcp"), typed) == typed


def test_the_command_says_what_it_searched_for(chat, stacks):
    said = "Showing results for “firmware”."
    assert stacks("search", "frimware").out.startswith(said)
    as_json = stacks("search", "frimware", "--json")
    assert as_json.json[0]["message_ids"] == ["a"] and said in as_json.err
    assert "Showing" not in stacks("search", "firmware").out
