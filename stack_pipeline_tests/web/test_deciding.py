import re

from stack_pipeline_tests.web.serving import TOKEN, client_of, guest_of, words_of


def say(client, page, text):
    """Type into the page's form, and send it with its hidden fields as a browser does."""
    form = re.search(r'<form id="turn".*?</form>', page.text, re.S)[0]
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', form))
    return client.post("/decide", data=hidden | {"text": text})


def test_the_form_takes_thanks_undo_and_summarise_as_the_command_does(client):
    page = say(client, client.get("/decide"), "Should we move billing to Postgres?")
    assert "nothing to sum up yet" in words_of(say(client, page, "summarise"))
    page = say(client, page, "Thanks to Bob, I would keep the old server")
    advised = words_of(page)
    page = say(client, page, "The budget is halved")
    assert words_of(say(client, page, "Undo.")) == advised
    assert "Question: Should we move billing" in words_of(say(client, page, "summarise"))
    assert "Reopen this decision" in words_of(say(client, page, "thanks"))


def test_the_form_for_a_new_question_leaves_other_dialogues_alone(client):
    first = say(client, client.get("/decide"), "Should we move billing to Postgres?")
    say(client, first, "I would keep the old server")
    for number, text in enumerate(("Buy or lease the van. Thanks!", "undo"), 2):
        assert say(client, client.get("/decide"), text).url.params["id"] == f"d{number}"
    assert "A new condition" in words_of(client.get(first.url))


def test_the_owner_keeps_their_dialogues_under_a_name_and_in_the_terminal(threads, stacks):
    with client_of(threads) as client:
        begun = say(client, client.get("/decide"), "Should we buy a second oven?")
        client.post("/reader", data={"name": "ann"})
        assert "second oven" in client.get("/decide").text
        assert "A new condition" in words_of(say(client, client.get(begun.url), "I would wait"))
        assert "Reopen" in words_of(client.post("/decide/close", data={"to": "d1"}))
    assert [one["state"] for one in stacks("decide", "--json").json] == ["closed"]


def test_a_guest_takes_their_dialogues_to_their_name_and_nobody_elses(threads):
    with client_of(threads) as owner, guest_of(threads) as guest, guest_of(threads) as other:
        readers = {"oven": owner, "kiln": guest, "vans": other}
        for thing, client in readers.items():
            say(client, client.get("/decide"), f"Should we buy the {thing}?")
        for client in (guest, owner):
            client.post("/reader", data={"name": "ann"})
        guest.post("/sign-out")
        guest.post("/sign-in", data={"token": TOKEN, "name": "ann"})
        for number, (thing, client) in enumerate(readers.items(), 1):
            assert re.findall(r"buy the (\w+)", client.get("/decide").text) == [thing]
            opened = [n for n in (1, 2, 3) if client.get(f"/decide?id=d{n}").is_success]
            assert opened == [number]
